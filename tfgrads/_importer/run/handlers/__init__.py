"""Runs the ops that are not functions of arrays alone. Importing this registers them."""

from tfgrads._importer.run.handlers import (  # noqa: F401
    branches,
    constraints,
    decoders,
    loops,
    random_draws,
    rewritten,
    state,
    tables,
    tensor_arrays,
    tensor_lists,
)
