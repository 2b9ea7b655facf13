"""Combining the rows that share a segment id, for the sorted, unsorted and sparse segment ops."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks, limits
from tfgrads._forms import CPU, Form, guarded, in_best_form
from tfgrads._jax.tracing import has_gradient, spec_of
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.rows import scattered, take_rows
from tfgrads._ops._common.shapes import integer, leading
from tfgrads._ops._common.sharding import left_to_xla
from tfgrads._ops.math.reductions import integer_mean
from tfgrads._ops.math.scans import shifted


def checked_count(argument: str, value: Any) -> Any:
    count = integer(argument, value, 0)
    limits.check(argument, [count], limits.ELEMENTS)
    return count


def _host_ids(arguments: dict[str, Any]) -> np.ndarray | None:
    """Concrete ids, or None if they are traced."""
    try:
        ids = checks.concrete(arguments["segment_ids"])
    except ValueError:
        raise checks.BadType("segment_ids must be an array of integers.") from None
    if ids is not None and ids.size:
        checks.integer("segment_ids", ids)
    return ids


def check_unsorted_ids(arguments: dict[str, Any]) -> None:
    ids = _host_ids(arguments)
    count = arguments["num_segments"] = checked_count("num_segments", arguments["num_segments"])
    if ids is not None and ids.max(initial=0) >= (count if isinstance(count, int) else np.inf):
        kept = np.maximum(ids, 0) if count else ids[ids >= 0]
        checks.indices_in_range("segment_ids", kept, count)


def count_sorted_ids(arguments: dict[str, Any]) -> None:
    """Checks concrete ids, and finds `num_segments` from them if it was not given."""
    ids = _host_ids(arguments)
    if arguments["num_segments"] is None:
        if ids is None:
            raise checks.BadType(
                "segment_ids is traced, so the size of the result is unknown. Pass num_segments=."
            )
        arguments["num_segments"] = int(ids.max(initial=0)) + 1 if ids.size else 0
    count = arguments["num_segments"] = checked_count("num_segments", arguments["num_segments"])
    checks.indices_in_range("segment_ids", ids, count)
    if ids is not None and ids.ndim == 1 and (falls := ids[1:] < ids[:-1]).any():
        at = falls.argmax() + 1
        raise checks.BadValue(
            f"segment_ids must be sorted, got {ids[at]} after {ids[at - 1]} at position {at}."
        )


@dataclasses.dataclass(frozen=True)
class Segments:
    """Assigns rows to `count` segments.

    A negative id drops its row. One of `count` or more is a mistake, and makes all results NaN.
    """

    ids: jax.Array
    count: int

    @classmethod
    def without_drops(cls, argument: str, ids: jax.Array, count: int) -> "Segments":
        """For a vector of ids in which a negative one is a mistake too."""
        checks.rank(argument, ids, 1)
        ids = as_indices(argument, ids)
        return cls(jnp.where(ids < 0, count, ids), count)

    def is_inside(self) -> jax.Array:
        return self.ids < self.count

    def has_mistake(self) -> jax.Array:
        return jnp.any(self.ids >= self.count)

    def combined(self, how: str, rows: jax.Array, start: Any) -> jax.Array:
        """Folds each segment's rows into `start`; `how` is add, multiply, min or max."""
        shape = (self.count, *rows.shape[self.ids.ndim :])
        start = leading(jnp.asarray(start, rows.dtype), len(shape))
        if has_gradient(rows):
            start = jnp.where(self.has_mistake(), jnp.nan, start)
        table = jnp.broadcast_to(start, shape)
        if self.count == 0:
            return table
        spec = jax.P(None, *spec_of(rows)[self.ids.ndim :])  # Segments may span devices.
        return left_to_xla(spec, functools.partial(scattered, how=how), table, self.ids, rows)

    def total(self, rows: jax.Array) -> jax.Array:
        return self.combined("add", widened(rows), 0)

    def sizes(self) -> jax.Array:
        return self.total(jnp.ones_like(self.ids, np.int32))

    def divided(self, table: jax.Array, root: bool = False) -> jax.Array:
        """Divides each segment's entry by its number of rows, or by the square root of that."""
        table = widened(table)
        sizes = leading(jnp.maximum(self.sizes(), 1), table.ndim).astype(table.real.dtype)
        return table / (jnp.sqrt(sizes) if root else sizes)

    def mean(self, rows: jax.Array) -> jax.Array:
        if has_gradient(rows):
            return self.divided(self.total(rows))
        return integer_mean(rows, self.total, leading(jnp.maximum(self.sizes(), 1), rows.ndim))

    def spread(self, table: jax.Array) -> jax.Array:
        """Gives each row its segment's entry, and a dropped row zeros."""
        rows = take_rows(table, jnp.maximum(self.ids, 0))
        return widened(jnp.where(leading(self.ids < 0, rows.ndim), 0, rows))

    def product_of_others(self, rows: jax.Array) -> jax.Array:
        """For each row, the product of the rest of its segment."""

        def by_scans(rows: jax.Array, ids: jax.Array) -> jax.Array:
            return Segments(ids, self.count)._before_times_after(rows)

        def by_dividing(rows: jax.Array, ids: jax.Array) -> jax.Array:
            segments = Segments(ids, self.count)
            products = segments.combined("multiply", rows, 1)
            quick = jnp.where(leading(ids < 0, rows.ndim), 0, segments.spread(products) / rows)
            return guarded((products != 0) & jnp.isfinite(products), quick, by_scans, rows, ids)

        form = Form("dividing", [CPU], by_dividing, lambda *_: self.count != 0, least_size=2048)
        return in_best_form(by_scans, rows, self.ids, forms=[form])

    def _before_times_after(self, rows: jax.Array) -> jax.Array:
        """Unlike dividing the whole product, this is right at zeros."""
        order = jnp.argsort(self.ids.ravel())
        ordered = take_rows(rows.reshape(self.ids.size, *rows.shape[self.ids.ndim :]), order)
        ids = leading(take_rows(self.ids.ravel(), order), ordered.ndim)

        def combine(before: Any, after: Any) -> tuple[jax.Array, jax.Array]:
            return jnp.where(before[1] == after[1], before[0], 1) * after[0], after[1]

        def product_so_far(reverse: bool) -> jax.Array:
            continues = shifted(ids, 0, 0, reverse) == ids
            earlier = jnp.where(continues, shifted(ordered, 0, 1, reverse), 1)
            return jax.lax.associative_scan(combine, (earlier, ids), reverse)[0]

        others = product_so_far(False) * product_so_far(True)
        # A dropped row's gradient is zero, whatever the other dropped rows hold.
        return take_rows(jnp.where(ids < 0, 0, others), jnp.argsort(order)).reshape(rows.shape)
