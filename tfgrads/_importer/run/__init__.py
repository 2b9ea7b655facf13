"""Runs a graph in JAX."""

from tfgrads._importer.run import handlers as handlers
