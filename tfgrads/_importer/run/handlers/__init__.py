"""Runs the ops that are not functions of arrays alone. Importing this registers them."""

from tfgrads._importer.run.handlers import (  # noqa: F401
    branches,
    compiled_modules,
    constraints,
    decoders,
    generators,
    loops,
    optionals,
    random_draws,
    rewritten,
    stacks,
    state,
    tables,
    tensor_arrays,
    tensor_lists,
)
