"""Runs attention a tile of its scores at a time, by the user's own formula for the weights."""

from tfgrads._transforms.patterns.attention.of_ops import tiled_ops as tiled_ops
from tfgrads._transforms.patterns.attention.reading import tiled as tiled
