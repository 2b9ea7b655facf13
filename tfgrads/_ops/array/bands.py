"""Where a band of diagonals lies in a matrix, and how it is packed into rows."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import checks, freeze
from tfgrads._jax.tracing import min_dim


def diagonal_range(k: Any) -> tuple[int, int]:
    """The lowest and highest diagonal that `k` names."""
    given = freeze("k", k)
    ends = given if isinstance(given, tuple) else (given,)
    for end in ends:
        checks.whole_number("k", end)
    if len(ends) not in (1, 2) or ends[0] > ends[-1]:
        raise checks.BadValue(f"k must be one diagonal, or a lowest and a highest, got {given}.")
    return ends[0], ends[-1]


@dataclasses.dataclass(frozen=True)
class Band:
    """Diagonals `low` to `high` of a matrix. Packed, each is a row, and the highest comes first."""

    low: int
    high: int
    rows: int
    columns: int
    align: str

    def __post_init__(self) -> None:
        checks.one_of("align", self.align, ("LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"))

    @property
    def length(self) -> int:
        """That of the longest diagonal."""
        return min_dim(self.rows + min(self.high, 0), self.columns - max(self.low, 0))

    @property
    def packed_shape(self) -> tuple[int, ...]:
        return (self.length,) if self.low == self.high else (self.high - self.low + 1, self.length)

    @property
    def is_inside(self) -> bool:
        return all(k == 0 or -self.rows < k < self.columns for k in (self.low, self.high))

    def _lengths(self, k: jax.Array) -> jax.Array:
        return jnp.minimum(self.rows + jnp.minimum(k, 0), self.columns - jnp.maximum(k, 0))

    def _starts(self, k: jax.Array) -> jax.Array:
        """How much padding comes before each diagonal in its packed row."""
        above, below = (side == "RIGHT" for side in self.align.split("_"))
        return jnp.where(jnp.where(k > 0, above, below), self.length - self._lengths(k), 0)

    def pack(self, matrices: jax.Array, padding: Any) -> jax.Array:
        """The band of each matrix."""
        if self.rows == 0 or self.columns == 0:
            return jnp.full((*matrices.shape[:-2], *self.packed_shape), padding, matrices.dtype)
        if self.low == self.high:
            return jnp.diagonal(matrices, self.low, -2, -1)
        k = jnp.arange(self.high, self.low - 1, -1)[:, None]
        along = jnp.arange(self.length) - self._starts(k)
        taken = _elements(matrices, along - jnp.minimum(k, 0), along + jnp.maximum(k, 0))
        return jnp.where((along >= 0) & (along < self._lengths(k)), taken, padding)

    def unpack(self, packed: jax.Array, background: Any) -> jax.Array:
        """Matrices that hold `packed` in the band, and `background` elsewhere."""
        row, column = jnp.arange(self.rows)[:, None], jnp.arange(self.columns)
        k = column - row
        if self.low == self.high:  # A broadcast serves, with no gather.
            size, across = (self.rows, -1) if self.low >= 0 else (self.columns, -2)
            widths = [(0, 0)] * (packed.ndim - 1) + [(0, size - self.length)]
            spread = jnp.expand_dims(jnp.pad(packed, widths), across)
        elif self.length == 0:
            spread = jnp.zeros((*packed.shape[:-2], 1, 1), packed.dtype)
        else:
            spread = _elements(packed, self.high - k, jnp.minimum(row, column) + self._starts(k))
        return jnp.where((k >= self.low) & (k <= self.high), spread, background)


def _elements(matrices: jax.Array, row: jax.Array, column: jax.Array) -> jax.Array:
    return matrices.at[..., row, column].get(mode="clip", wrap_negative_indices=False)
