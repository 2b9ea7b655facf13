"""Keeps a shape known while a list or an optional carries it to the graph's own backward pass."""

import dataclasses
from typing import Any

import jax
import numpy as np

from tfgrads._importer.run import folding
from tfgrads._importer.run.interpreter import Frame


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Known:
    """A small array of integers, which a loop or a branch passes on without tracing it."""

    entries: tuple[int, ...]
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def value(self) -> np.ndarray:
        return np.array(self.entries, self.dtype).reshape(self.shape)


def held(frame: Frame, x: Any) -> Any:
    """As it is kept. Lists and optionals may hold each other."""
    if isinstance(x, np.ndarray) and x.dtype.kind == "i" and folding.is_small(x):
        return Known((*x.ravel().tolist(),), x.shape, x.dtype)
    return frame.array("an item", x) if isinstance(x, np.ndarray) else x
