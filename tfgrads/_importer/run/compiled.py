"""Compiles a part of a graph once, for all its eager calls."""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import numpy as np

from tfgrads._core.arguments import check_fits
from tfgrads._importer.graph.graphs import Graph
from tfgrads._importer.run import folding


def compiled_once(
    graph: Graph, function: Callable[[Graph, Any, Any], Any], static: Hashable, operands: Any
) -> Any:
    """`function(graph, static, operands)`. Small constants stay concrete, to serve as shapes."""
    if function not in graph.compiled:
        run = functools.partial(_run, functools.partial(function, graph))
        graph.compiled[function] = jax.jit(run, static_argnums=(0, 1, 2))
    tree, constants, arrays = _split(operands)
    recipe, made = graph.compiled[function](static, tree, constants, *arrays)
    return recipe.results([*arrays, *made])


def traced_once(function: Callable[[Any], None], operands: Any) -> None:
    """Calls `function` with what `compiled_once` would give it."""
    tree, constants, arrays = _split(operands)
    jax.eval_shape(lambda *arrays: function(_joined(tree, constants, arrays)), *arrays)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class _Recipe:
    """Results that are constants or operands need not pass through the program."""

    tree: Any
    constants: Sequence[Any]
    places: Sequence[int | None]

    def results(self, arrays: Sequence[jax.Array]) -> Any:
        pairs = zip(self.constants, self.places)
        return self.tree.unflatten([x if i is None else arrays[i] for x, i in pairs])


def _run(function: Callable[..., Any], static: Any, tree: Any, constants: Any, *arrays: Any) -> Any:
    leaves, tree = jax.tree.flatten(function(static, _joined(tree, constants, arrays)))
    every = {id(x): x for x in (*arrays, *leaves) if isinstance(x, jax.Array)}
    place = {name: i for i, name in enumerate(every)}
    others = [None if id(x) in every else x for x in leaves]
    return _Recipe(tree, others, [place.get(id(x)) for x in leaves]), [*every.values()][
        len(arrays) :
    ]


def _split(operands: Any) -> tuple[Any, tuple[Any, ...], list[Any]]:
    leaves, tree = jax.tree.flatten(operands)
    constants = tuple(map(_frozen, leaves))
    arrays = [x for x, kept in zip(leaves, constants) if kept is None]
    for x in arrays:
        check_fits("a constant", x)
    return tree, constants, arrays


def _joined(tree: Any, constants: Sequence[Any], arrays: Sequence[Any]) -> Any:
    rest = iter(arrays)
    return tree.unflatten([next(rest) if kept is None else _thawed(*kept) for kept in constants])


def _frozen(x: Any) -> tuple[Any, ...] | None:
    if not isinstance(x, np.ndarray) or not (x.dtype == object or folding.is_small(x)):
        return None
    return (*x.flat,) if x.dtype == object else x.tobytes(), x.dtype, x.shape


def _thawed(data: Any, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    values = np.array(data, object) if dtype == np.object_ else np.frombuffer(data, dtype)
    return values.reshape(shape)
