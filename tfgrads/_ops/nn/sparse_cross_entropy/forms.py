"""Sparse cross-entropy, spelt for accelerators."""

import jax
import jax.numpy as jnp

from tfgrads._forms import guarded
from tfgrads._ops._common.numerics import exp_difference
from tfgrads._ops.nn.sparse_cross_entropy.reference import (
    has_valid_label,
    logit_at_label,
    loss_and_sums,
    sum_of_others,
)


def in_one_pass(logits: jax.Array, labels: jax.Array) -> tuple[jax.Array, ...]:
    """Measures from the label's logit, which needs no search. That overflows for a loss over 60."""
    at_label = logit_at_label(logits, labels)
    others = sum_of_others(logits, labels, at_label)
    loss = jnp.log1p(others)
    # The log-sum-exp stands in for the largest logit where the sums would dwarf a small gradient.
    largest = jnp.where(loss > 20, at_label + loss, at_label)
    own = exp_difference(at_label, largest)
    # Stacked, since XLA gathers one of a conditional's results from all GPUs if it has several.
    quick = jnp.stack([loss, largest, others * own, (others + 1) * own])
    is_safe = ((loss < 60) & jnp.isfinite(at_label)) | ~has_valid_label(logits, labels)
    return tuple(guarded(is_safe, quick, lambda *a: jnp.stack(loss_and_sums(*a)), logits, labels))
