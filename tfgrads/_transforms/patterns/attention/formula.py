"""One attention in a standard layout, and its weights at any place among the scores.

Its arrays are the queries, the keys and the values, shaped [groups, length, depth], and then the
formula's other inputs, shaped [groups, queries, keys] as far as they vary along those. A group is a
head of an example.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._ops._common import threefry
from tfgrads._transforms.terms import Term, evaluated


class Place(NamedTuple):
    """The numbers of a tile's groups, queries and keys."""

    groups: Any
    rows: Any
    keys: Any


@dataclasses.dataclass(frozen=True, eq=False)
class Formula:
    """`weights` as a function of the scores, over the labels of `groups`, `row` and `key`."""

    weights: Term
    sizes: dict[int, int]
    groups: tuple[int, ...]
    row: int
    key: int

    @functools.cached_property
    def product(self) -> Term:
        return self.weights.find("dot_general")[0]

    @functools.cached_property
    def sides(self) -> list[Term]:
        return [x for x in self.weights.find("input") if x not in self.product.operands]

    @property
    def shape(self) -> tuple[int, int, int]:
        count = math.prod(self.sizes[label] for label in self.groups)
        return count, self.sizes[self.row], self.sizes[self.key]

    @property
    def everywhere(self) -> Place:
        return Place(*(jnp.arange(size, dtype=np.int32) for size in self.shape))

    def position(self, labels: Sequence[int], place: Place) -> Any:
        """Each entry's number in an array whose axes have these labels."""
        position: Any = np.uint32(0)
        for label in labels:
            if label in self.groups:
                inner = math.prod(
                    self.sizes[x] for x in self.groups[self.groups.index(label) + 1 :]
                )
                along = (place.groups // inner % self.sizes[label])[:, None, None]
            else:
                along = place.rows[None, :, None] if label == self.row else place.keys[None, None]
            position = position * np.uint32(self.sizes[label]) + along.astype(np.uint32)
        return position

    def groups_in(self, side: Term, place: Place) -> Any:
        """Where the place's groups lie along the first axis of that input."""
        own = [label for label in self.groups if label in side.labels]
        return self.position(own, place).ravel().astype(np.int32) if own else slice(None)

    def at(
        self,
        term: Term,
        place: Place,
        scores: Any,
        sides: Sequence[jax.Array],
        softmax: Callable[[jax.Array], jax.Array] = jax.nn.softmax,
    ) -> Any:
        """A term's value, given the scores and the other inputs at that place."""

        def special(part: Term, *operands: Any) -> Any:
            labels = [label for axis in part.axes for label in axis]
            if part.kind == "input":
                return sides[self.sides.index(part)]
            if part.kind == "dot_general":
                return scores
            if part.kind == "iota":
                return self.position(labels, place).astype(part.dtype)
            if part.kind == "random_bits":
                return threefry.bits_at(operands[0], self.position(labels, place))
            reduce: Any = {"reduce_sum": jnp.sum, "reduce_max": jnp.max}.get(part.kind)
            return reduce(operands[0], -1, keepdims=True) if reduce else softmax(operands[0])

        return evaluated(term, special)

    def whole_sides(self, sides: Sequence[jax.Array]) -> list[jax.Array]:
        return [x[self.groups_in(side, self.everywhere)] for side, x in zip(self.sides, sides)]

    def reference(self, queries: jax.Array, keys: jax.Array, values: jax.Array, *sides: Any) -> Any:
        scores = jnp.einsum("gqd,gkd->gqk", queries, keys)
        return self.at(self.weights, self.everywhere, scores, self.whole_sides(sides)) @ values
