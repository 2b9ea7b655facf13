"""The loops over tiles. A tile has whole rows of scores, so the backward pass can remake it."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.reverse_mode import Arrays, Results, differentiable
from tfgrads._forms import guarded, in_best_form, quick_if
from tfgrads._jax import tracing
from tfgrads._ops.nn.softmax.ops import softmax_op
from tfgrads._transforms.matrices import FIRST_TURNED, PLAIN, SECOND_TURNED, product_of_each
from tfgrads._transforms.offering import on_one_cpu
from tfgrads._transforms.patterns.attention.formula import Formula, Place
from tfgrads._transforms.patterns.attention.masks import Mask, are_finite

TILE = 2**21  # Scores. A smaller tile's steps are too short to share between threads.
LEAST_ROWS = 128  # Fewer would not repay packing the keys for a product.
_MOST_BANDS = 4  # Each is compiled apart.


class Band(NamedTuple):
    """Some queries, and the keys that they may see."""

    rows: range
    keys: range


def bands_of(mask: Mask) -> list[Band]:
    """No bands at all, unless they would save a fifth of the work."""
    _, length, keys = mask.formula.shape
    count = min(length // LEAST_ROWS, _MOST_BANDS)
    edges = [length * i // count for i in range(count + 1)] if count else []
    bands = [Band(range(a, b), mask.seen_keys(a, b)) for a, b in itertools.pairwise(edges)]
    work = sum(len(band.rows) * len(band.keys) for band in bands)
    return bands if work <= 0.8 * length * keys else []


class _Tile:
    """The `block`th rows of a band, in some groups. The last block moves back so that it fits."""

    def __init__(self, group: Any, groups: int, band: Band, block: Any, blocks: int) -> None:
        height = -(-len(band.rows) // blocks)
        first = band.rows.start + block * height
        row = jnp.minimum(first, band.rows.stop - height)
        self.starts: list[Any] = [group, row, np.int32(band.keys.start)]
        self.sizes = groups, height, len(band.keys)
        self.place = Place(
            *(start + jnp.arange(n, dtype=np.int32) for start, n in zip(self.starts, self.sizes))
        )
        self.is_new = None if height * blocks == len(band.rows) else self.place.rows >= first

    def _window(self, x: jax.Array, roles: Sequence[int | None]) -> tuple[list[Any], list[int]]:
        """A role says which of the groups, queries and keys an axis has, if it varies along one."""
        cuts = [None if n == 1 else role for role, n in zip(roles, x.shape)]
        starts = [np.int32(0) if role is None else self.starts[role] for role in cuts]
        return starts, [n if role is None else self.sizes[role] for role, n in zip(cuts, x.shape)]

    def of(self, x: jax.Array, roles: Sequence[int | None]) -> jax.Array:
        return jax.lax.dynamic_slice(x, *self._window(x, roles), allow_negative_indices=False)

    def put(self, x: jax.Array, roles: Sequence[int | None], part: jax.Array) -> jax.Array:
        starts = self._window(x, roles)[0]
        return jax.lax.dynamic_update_slice(x, part, starts, allow_negative_indices=False)

    def added(self, x: jax.Array, roles: Sequence[int | None], part: jax.Array) -> jax.Array:
        return self.put(x, roles, self.of(x, roles) + part)

    def only_new(self, x: jax.Array) -> jax.Array:
        return x if self.is_new is None else jnp.where(self.is_new[:, None], x, 0)


_BY_QUERY, _BY_KEY, _BY_BOTH = (0, 1, None), (0, 2, None), (None, 1, 2)


def _fold(formula: Formula, bands: Sequence[Band], step: Callable[..., Any], state: Any) -> Any:
    count, length, keys = formula.shape
    bands = bands or [Band(range(length), range(keys))]
    height, width = (max(len(part) for part in parts) for parts in zip(*bands))
    blocks = max(height // max(TILE // width, LEAST_ROWS), 1)
    most = max(TILE * blocks // (height * width), 1)
    groups = max(n for n in range(1, most + 1) if count % n == 0)

    def body(state: Any, i: jax.Array) -> tuple[Any, None]:
        for band in bands:
            state = step(state, _Tile(i // blocks * groups, groups, band, i % blocks, blocks))
        return state, None

    return jax.lax.scan(body, state, jnp.arange(count // groups * blocks, dtype=np.int32))[0]


def _read(formula: Formula, tile: _Tile, arrays: Sequence[jax.Array]) -> list[jax.Array]:
    """The tile's part of each array, and then its scores."""
    parts = [tile.of(x, roles) for x, roles in zip(arrays, (_BY_QUERY, _BY_KEY, _BY_KEY))]
    for side, x in zip(formula.sides, arrays[3:]):
        parts.append(
            tile.of(x, _BY_BOTH)[formula.groups_in(side, tile.place)] if x.ndim == 3 else x
        )
    return [*parts, product_of_each(SECOND_TURNED, *parts[:2])]


def _forward(formula: Formula, bands: Sequence[Band], *arrays: jax.Array) -> tuple[jax.Array, ...]:
    """The result, and with bands the lowest of the rows' largest scores."""

    def step(state: Any, tile: _Tile) -> Any:
        (result, lowest), (_, _, values, *sides, scores) = state, _read(formula, tile, arrays)
        maxima = [lowest]

        def softmax(logits: jax.Array) -> jax.Array:
            maxima.extend([logits.max(-1).min()] if bands else [])
            return softmax_op(logits)

        weights = formula.at(formula.weights, tile.place, scores, sides, softmax)
        return tile.put(
            result, _BY_QUERY, product_of_each(PLAIN, weights, values)
        ), functools.reduce(jnp.minimum, maxima)

    blank = jnp.zeros((*formula.shape[:2], arrays[2].shape[-1]), np.float32)
    return _fold(formula, bands, step, (blank, np.float32(np.inf)))


def _backward(formula: Formula, bands: Sequence[Band], grad: jax.Array, *arrays: Any) -> list[Any]:
    """The gradients of the float arrays."""
    floats = [i for i, x in enumerate(arrays[3:]) if tracing.has_gradient(x)]

    def step(totals: Any, tile: _Tile) -> Any:
        queries, keys, values, *sides, scores = _read(formula, tile, arrays)
        weights, pullback = tracing.vjp_of_floats(
            lambda scores, *sides: formula.at(
                formula.weights, tile.place, scores, sides, softmax_op
            ),
            scores,
            *sides,
        )
        part = tile.only_new(tile.of(grad, _BY_QUERY))
        pull, *side_pulls = pullback(product_of_each(SECOND_TURNED, part, values))
        new = [
            tile.added(totals[0], _BY_QUERY, product_of_each(PLAIN, pull, keys)),
            tile.added(totals[1], _BY_KEY, product_of_each(FIRST_TURNED, pull, queries)),
            tile.added(totals[2], _BY_KEY, product_of_each(FIRST_TURNED, weights, part)),
        ]
        for i, total in zip(floats, totals[3:]):
            own = tile.of(total, _BY_BOTH).at[formula.groups_in(formula.sides[i], tile.place)]
            new.append(tile.put(total, _BY_BOTH, own.add(side_pulls[i].astype(np.float32))))
        return new

    shaped = [*arrays[:3], *(arrays[3 + i] for i in floats)]
    totals = _fold(formula, bands, step, [jnp.zeros(x.shape, np.float32) for x in shaped])
    return [total.astype(x.dtype) for x, total in zip(shaped, totals)]


def attention(mask: Mask, bands: Sequence[Band], *arrays: jax.Array) -> jax.Array:
    """The formula's result. Its reference gives every derivative after the first."""
    formula = mask.formula
    floats = [i for i, x in enumerate(arrays) if tracing.has_gradient(x)]

    def whole(*arrays: jax.Array) -> jax.Array:
        return _forward(formula, [], *arrays)[0]

    def by_tiles(*arrays: jax.Array) -> tuple[jax.Array, Any]:
        if not bands:
            return whole(*arrays), np.False_
        result, lowest = _forward(formula, bands, *arrays)
        may_skip = mask.allows(lowest, arrays) & are_finite(result)
        return guarded(may_skip, result, whole, *arrays), may_skip

    def forward(*arrays: jax.Array) -> Results:
        def reference(*arrays: jax.Array) -> tuple[jax.Array, jax.Array]:
            result = formula.reference(*arrays)
            return result, jnp.zeros_like(result, bool, shape=())

        form = on_one_cpu("tiles", by_tiles)
        result, may_skip = in_best_form(reference, *arrays, forms=[form], op="Attention")
        return (result,), (may_skip,)

    def pulled(grad: jax.Array, *arrays: jax.Array) -> list[jax.Array]:
        grads = tracing.vjp_of_floats(formula.reference, *arrays[:-1])[1](grad)
        return [grads[i] for i in floats]

    def pulled_by_tiles(*given: jax.Array) -> list[jax.Array]:
        (*given_arrays, may_skip), careful = given, functools.partial(_backward, formula, [])
        if not bands:
            return careful(*given_arrays)
        quick = functools.partial(_backward, formula, bands)
        return quick_if(may_skip & are_finite(given[0]), quick, careful, *given_arrays)

    def backward(arrays: Arrays, results: Results, grads: Sequence[Any]) -> list[Any]:
        form, given = on_one_cpu("tiles", pulled_by_tiles), (grads[0], *arrays, *results[1])
        found = in_best_form(pulled, *given, forms=[form], op="Attention gradient")
        return tracing.replaced([None] * len(arrays), floats, found)

    arrays = (*tracing.vary_together(arrays, [True] * len(arrays)),)
    return differentiable("Attention", forward, backward)(*arrays)[0][0]
