"""Compiles a part of a graph once, for all its eager calls."""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import jax
import numpy as np

from tfgrads._core.arguments import as_array
from tfgrads._importer.graph.graphs import Graph
from tfgrads._importer.run import folding


def compiled_once(
    graph: Graph, function: Callable[[Graph, Any, Any], Any], static: Hashable, operands: Any
) -> Any:
    """`function(graph, static, operands)`. Small constants stay concrete, to serve as shapes."""
    if function not in graph.compiled:
        run = functools.partial(_run, functools.partial(function, graph))
        graph.compiled[function] = jax.jit(run, static_argnums=(0, 1, 2))
    leaves, tree = jax.tree.flatten(operands)
    constants = tuple(map(_frozen, leaves))
    arrays = [as_array("a constant", x) for x, kept in zip(leaves, constants) if kept is None]
    return graph.compiled[function](static, tree, constants, *arrays)


def _run(function: Callable[..., Any], static: Any, tree: Any, constants: Any, *arrays: Any) -> Any:
    rest = iter(arrays)
    leaves = [next(rest) if kept is None else _thawed(*kept) for kept in constants]
    return function(static, jax.tree.unflatten(tree, leaves))


def _frozen(x: Any) -> tuple[Any, ...] | None:
    if not isinstance(x, np.ndarray) or not (x.dtype == object or folding.is_small(x)):
        return None
    return (*x.flat,) if x.dtype == object else x.tobytes(), x.dtype, x.shape


def _thawed(data: Any, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    values = np.array(data, object) if dtype == np.object_ else np.frombuffer(data, dtype)
    return values.reshape(shape)
