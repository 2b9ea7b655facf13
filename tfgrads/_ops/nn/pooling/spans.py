"""Pooling over windows given by their bounds, in pieces that accelerator forms put together.

`Spans` says where the windows lie along one axis. `Maximum` and `Mean` are the arithmetic, which
works alike on a whole image, a row or a pixel.
"""

import dataclasses
import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._ops._common.numerics import accumulator, widened

LONGEST_AXIS = 4096  # `Spans.covering` compares every position with every window.
WIDEST = 8

State = tuple[jax.Array, ...]


def beats(later: jax.Array, earlier: jax.Array) -> jax.Array:
    """Whether a later element takes over: the first maximum wins, and NaN is the largest."""
    return ~(later <= earlier) & (earlier == earlier)


def stored_order(shape: Sequence[int]) -> tuple[int, ...]:
    """The order in which a TPU stores NHWC images round a convolution: a pixel is a whole slab.

    The lanes hold the batch where that pads less.
    """
    batch, _, _, channels = shape
    is_static = isinstance(batch * channels, int)
    if is_static and padded_slab(channels, batch) < padded_slab(batch, channels):
        return 1, 2, 3, 0
    return 1, 2, 0, 3


def padded_slab(sublanes: int, lanes: int) -> int:
    return math.ceil(sublanes / 8) * 8 * math.ceil(lanes / 128) * 128


class Cover(NamedTuple):
    """For each position, a window over it: its index, its width, and the position's offset in it.

    The offset is negative where there is no such window.
    """

    window: jax.Array
    width: jax.Array
    offset: jax.Array


@dataclasses.dataclass(frozen=True)
class Spans:
    """Window i covers `starts[i]` up to `ends[i]`. Only the first may start in the padding.

    If they are `overlapping`, neighbours share one position.
    """

    starts: jax.Array
    ends: jax.Array
    size: int
    widest: int
    overlapping: bool

    @property
    def count(self) -> int:
        return len(self.starts)

    @property
    def widths(self) -> jax.Array:
        return self.ends - self.starts

    def taps(self) -> tuple[jax.Array, jax.Array]:
        """Positions and offsets, [widest, count]. A tap that is outside has a negative offset."""
        steps = jnp.arange(self.widest, dtype=np.int32)[:, None]
        wanted = jnp.maximum(self.starts, 0) + steps
        offsets = jnp.where(wanted < self.ends, wanted - self.starts, -1)
        return jnp.minimum(wanted, self.ends - 1), offsets

    def covering(self) -> list[Cover]:
        """The last window over each position, and the one before it if they overlap."""
        # Even small searches and gathers are loops on a TPU, so comparisons stand in for them.
        at, index = (jnp.arange(n, dtype=np.int32) for n in (self.size, self.count))
        last = jnp.sum(self.starts <= at[:, None], 1, np.int32) - 1
        covers = []
        for window in (last, last - 1)[: 1 + self.overlapping]:
            is_over = (index == window[:, None]) & (at[:, None] < self.ends)
            width = jnp.where(is_over, self.widths, 1).max(1)
            offset = jnp.where(is_over, at[:, None] - self.starts, -1).max(1)
            covers.append(Cover(jnp.maximum(window, 0), width, offset))
        return covers


@dataclasses.dataclass(frozen=True)
class Maximum:
    """Its state is the best value so far and that one's code, row * stride + column."""

    stride: int
    code_dtype: Any = np.uint8

    def nothing(self, shape: Any, dtype: Any) -> State:
        return jnp.full(shape, -np.inf, dtype), jnp.zeros(shape, self.code_dtype)

    def term(self, x: jax.Array, column: jax.Array) -> State:
        """A tap that is outside repeats an earlier one, so it cannot win."""
        return x, jnp.broadcast_to(column.astype(self.code_dtype), x.shape)

    def in_row(self, state: State, row: Any) -> State:
        return state[0], state[1] + jnp.asarray(row * self.stride).astype(self.code_dtype)

    def merged(self, earlier: State, later: State) -> State:
        return either(beats(later[0], earlier[0]), later, earlier)

    def results(self, state: State, area: jax.Array) -> State:
        return state

    def result_dtypes(self, dtype: Any) -> tuple[Any, ...]:
        return dtype, np.uint8

    def share(self, pooled: State, row: Any, column: Any, area: jax.Array) -> jax.Array:
        """What the element at these offsets gets of its window's gradient and winner."""
        code = jnp.where((row < 0) | (column < 0), 255, row * self.stride + column)
        return jnp.where(pooled[1] == code.astype(self.code_dtype), widened(pooled[0]), 0)


@dataclasses.dataclass(frozen=True)
class Mean:
    """Its state is a sum, shrunken by a power of two so that it cannot overflow."""

    shrink: float

    def nothing(self, shape: Any, dtype: Any) -> State:
        return (jnp.zeros(shape, accumulator(dtype)),)

    def term(self, x: jax.Array, column: jax.Array) -> State:
        return (jnp.where(column < 0, 0, widened(x) * self.shrink),)

    def in_row(self, state: State, row: Any) -> State:
        return state

    def merged(self, earlier: State, later: State) -> State:
        return (earlier[0] + later[0],)

    def results(self, state: State, area: jax.Array) -> State:
        return (state[0] / (area.astype(state[0].dtype) * self.shrink),)

    def result_dtypes(self, dtype: Any) -> tuple[Any, ...]:
        return (dtype,)

    def share(self, pooled: State, row: Any, column: Any, area: jax.Array) -> jax.Array:
        grad = widened(pooled[0])
        return jnp.where((row < 0) | (column < 0), 0, grad / area.astype(grad.dtype))


Pool = Maximum | Mean


def either(condition: jax.Array, first: State, second: State) -> State:
    return tuple(jnp.where(condition, a, b) for a, b in zip(first, second))


def folded(pool: Pool, terms: Iterable[State]) -> State:
    return functools.reduce(pool.merged, terms)


def row_step(
    pool: Pool, line: State, below: State, offset: Any, shared: Any
) -> tuple[State, State]:
    """Takes in one row of the input, from the last to the first, so a window ends at its top.

    Args:
        pool: The arithmetic.
        line: This row, pooled along its columns.
        below: The state of its window's later rows.
        offset: The row's offset in that window.
        shared: Its offset in the window above; negative if that does not reach it.

    Returns:
        The state of its window, and `below` for the row above.
    """
    state = pool.merged(pool.in_row(line, offset), below)
    nothing = pool.nothing(line[0].shape, line[0].dtype)
    return state, either(offset > 0, state, either(shared < 0, nothing, pool.in_row(line, shared)))


def shared_offsets(covers: list[Cover]) -> jax.Array:
    return covers[1].offset if len(covers) > 1 else jnp.full_like(covers[0].offset, -1)
