"""Cross-entropy with label smoothing and a z-loss, from a few sums over each row of logits.

The sums can be taken a part of the classes at a time, and then combined.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks, freeze
from tfgrads._core.debugging import show_indices
from tfgrads._ops._common.indexing import spoiled
from tfgrads._ops._common.numerics import exp_difference
from tfgrads._ops._common.shapes import leading
from tfgrads._ops.nn.sparse_cross_entropy.reference import narrowed


class Sums(NamedTuple):
    """For each row, over some of its classes.

    Attributes:
        largest: The largest logit. It is a constant to derivatives, since no result depends on it.
        others: Σ exp(logit - largest), without the label's term.
        own: The label's logit, or 0 if that is not among them.
        drop: Σ (largest - logit).
        classes: How many they are.
    """

    largest: jax.Array
    others: jax.Array
    own: jax.Array
    drop: jax.Array
    classes: jax.Array

    @classmethod
    def of(
        cls, logits: jax.Array, is_own: jax.Array, counts: Any = True, guess: Any = None
    ) -> "Sums":
        """Over the last axis, where `counts` holds.

        Given another logit of each row as a `guess`, the sums need not wait for the maximum. They
        overflow if it is too far below that.
        """
        lowest = jnp.finfo(logits.dtype).min  # Not -inf, so that masked classes alone add nothing.
        largest = jnp.where(counts, jax.lax.stop_gradient(logits), lowest).max(-1, initial=lowest)
        level = (largest if guess is None else guess)[..., None]
        terms = exp_difference(jnp.where(counts & ~is_own, logits, -jnp.inf), level)
        own = jnp.where(counts & is_own, logits, 0).sum(-1)
        drop = jnp.where(counts, level - logits, 0).sum(-1)
        count = jnp.sum(counts & jnp.ones(logits.shape[-1:], bool), -1, logits.dtype)
        sums = cls(level[..., 0], terms.sum(-1), own, drop, count + jnp.zeros_like(own))
        return sums if guess is None else sums.combined(lambda x: jnp.maximum(x, largest), tuple)

    def combined(self, greatest: Callable[..., Any], total: Callable[..., Any]) -> "Sums":
        """Those of several parts together, given a maximum and a sum that run over the parts."""
        largest = greatest(jax.lax.stop_gradient(self.largest))
        others = self.others * exp_difference(self.largest, largest)
        drop = self.drop + jnp.where(self.classes > 0, self.classes * (largest - self.largest), 0)
        return Sums(largest, *total((others, self.own, drop, self.classes)))

    def combined_along(self, axis: int) -> "Sums":
        kept = self.combined(
            lambda x: x.max(axis, keepdims=True),
            lambda parts: [x.sum(axis, keepdims=True) for x in parts],
        )
        return Sums(*(x.squeeze(axis) for x in kept))


class Labels(NamedTuple):
    """`is_live` holds where a label is a class, and is not ignored."""

    ids: jax.Array
    is_live: jax.Array
    is_ignored: jax.Array


class Slopes(NamedTuple):
    """A row's gradient: `factor * exp(logit - largest) + floor`, but `own` at the label."""

    largest: jax.Array
    factor: jax.Array
    floor: jax.Array
    own: jax.Array

    def at(self, logits: jax.Array, is_own: jax.Array) -> jax.Array:
        largest, factor, floor, own = (leading(x, logits.ndim) for x in self)
        return jnp.where(is_own, own, factor * exp_difference(logits, largest) + floor)


@dataclasses.dataclass(frozen=True)
class Objective:
    """(1 - ε) (lse - own logit) + ε (lse - mean logit) + ζ lse², where lse = log Σ exp(logits).

    Label smoothing, ε, is that of Szegedy et al. (2016). The z-loss, ζ, is PaLM's (2022).
    """

    ignore_index: int | None
    label_smoothing: float
    z_loss: float

    def __post_init__(self) -> None:
        if self.ignore_index is not None:
            checks.whole_number("ignore_index", self.ignore_index)
        checks.number("z_loss", self.z_loss, least=0)
        checks.number("label_smoothing", self.label_smoothing, least=0)
        if self.label_smoothing > 1:
            raise checks.BadValue(f"label_smoothing must be at most 1, got {self.label_smoothing}.")

    def labels(self, labels: jax.Array, classes: Any, rows: jax.Array) -> Labels:
        """They take the explicit sharding of `rows`, which has one more axis."""
        if (sharding := jax.typeof(rows).sharding).mesh.explicit_axes:
            labels = jax.sharding.reshard(labels, sharding.update(spec=jax.P(*sharding.spec[:-1])))
        ids, ignored = narrowed(labels, classes), is_ignored(labels, self.ignore_index)
        show_indices(jnp.where(ignored, 0, ids), classes)
        is_live = (ids >= 0) & (ids < classes) & ~ignored
        return Labels(jnp.where(is_live, ids, -1), is_live, ignored)

    def loss(self, sums: Sums, labels: Labels) -> jax.Array:
        gap, own = sums.largest - sums.own, exp_difference(sums.own, sums.largest)
        log_total = jnp.log1p(jnp.where(gap == 0, sums.others, (sums.others - 1) + own))
        loss = gap + log_total
        if share := self.label_smoothing:
            loss = (1 - share) * loss + share * (log_total + sums.drop / sums.classes)
        if self.z_loss:
            loss += self.z_loss * jnp.square(sums.largest + log_total)
        return jnp.where(labels.is_live, loss, jnp.where(labels.is_ignored, 0, jnp.nan))

    def slopes(self, sums: Sums, labels: Labels, grad: jax.Array) -> Slopes:
        """grad ((1 + 2ζ lse) softmax - ε / classes - (1 - ε) one_hot), without cancellation."""
        grad = spoiled(jnp.where(labels.is_ignored, 0, grad), labels.is_live)
        own = exp_difference(jnp.where(labels.is_live, sums.own, sums.largest), sums.largest)
        total, floor = sums.others + own, -self.label_smoothing / sums.classes
        pull = 2 * self.z_loss * (sums.largest + jnp.log(total)) if self.z_loss else 0
        at_label = (pull * own - sums.others) / total + (self.label_smoothing + floor)
        return Slopes(sums.largest, grad * ((1 + pull) / total), grad * floor, grad * at_label)


def check_concrete_labels(labels: Any, classes: Any, ignore_index: Any) -> None:
    known = checks.concrete(labels)
    if known is not None and classes != 0:
        if ignore_index is not None and known.dtype.kind in "iu":
            known = np.where(known == freeze("ignore_index", ignore_index), 0, known)
        checks.indices_in_range("labels", known, classes)


def is_ignored(labels: jax.Array, ignore_index: int | None) -> jax.Array:
    limits = jnp.iinfo(labels.dtype)
    if ignore_index is None or not limits.min <= ignore_index <= limits.max:
        return jnp.zeros_like(labels, bool)
    return labels == jnp.asarray(ignore_index, labels.dtype)
