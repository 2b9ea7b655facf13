"""Runs the ops that are not functions of arrays alone. Importing this registers them."""

from tfgrads._importer.handlers import control_flow, random_draws, state, tensor_lists  # noqa: F401
