"""Softmax and log-softmax, spelt for accelerators.

"long_rows" finds a few numbers for each row, in as few passes as can be, and computes the
exponentials again wherever they are needed. "short_rows" is a chain of single reductions, which
XLA makes into one GPU kernel if a row fits on the chip.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._forms import GPU, TPU, Form
from tfgrads._ops._common.numerics import exp_difference, widened
from tfgrads._ops.nn.softmax.reference import DOMINANT, probabilities, row_max, row_sum

_LONGEST_SHORT_ROW = 16384

# What comes out is new to XLA, which would otherwise store the exponentials for their next use.
_anew = jax.lax.optimization_barrier


def _forms(short: Callable[..., jax.Array], long: Callable[..., jax.Array]) -> list[Form]:
    def has_classes(x: jax.Array, *_: jax.Array) -> bool:
        return isinstance(x.shape[-1], int) and x.shape[-1] > 0

    def is_short(x: jax.Array, *_: jax.Array) -> bool:
        return has_classes(x) and x.shape[-1] <= _LONGEST_SHORT_ROW

    return [
        Form("short_rows", [GPU], short, serves=is_short),
        Form("long_rows", [GPU, TPU], long, serves=has_classes),
    ]


def _classes(x: jax.Array) -> jax.Array:
    return jax.lax.broadcasted_iota(np.int32, x.shape, x.ndim - 1)


def _leader_and_excess(logits: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The largest logit, its first class, and Σ exp(logit - largest) over the other classes."""
    largest = row_max(widened(logits))
    leader = jax.lax.argmax(logits, logits.ndim - 1, np.int32)[..., None]
    terms = exp_difference(widened(logits), largest)
    excess = row_sum(jnp.where(_classes(logits) == leader, 0, terms))
    return largest, leader, jnp.where(jnp.isfinite(largest), excess, jnp.nan)


def _row_sums(*terms: jax.Array) -> list[jax.Array]:
    """As one reduction, which XLA cannot split into several passes."""
    zeros, axes = [np.zeros((), term.dtype) for term in terms], [terms[0].ndim - 1]
    totals = jax.lax.reduce([*terms], zeros, lambda a, b: [*map(jax.lax.add, a, b)], axes)
    return [total[..., None] for total in totals]


def _long_softmax(logits: jax.Array) -> jax.Array:
    largest, _, excess = _leader_and_excess(logits)
    return (exp_difference(widened(logits), _anew(largest)) / (1 + excess)).astype(logits.dtype)


def _long_softmax_backward(grad: jax.Array, p: jax.Array, logits: jax.Array) -> jax.Array:
    """The reference's sums, multiplied out so that neither waits for the other."""
    if logits.dtype == p.dtype:
        others = jnp.where(p > DOMINANT, 0, p)
        own, rest, dot = _row_sums(jnp.where(p > DOMINANT, grad, 0), others, others * grad)
    else:  # Rather than store p unrounded.
        largest, leader, excess = _anew(_leader_and_excess(logits))
        is_dominant = _classes(logits) == jnp.where(1 / (1 + excess) > DOMINANT, leader, -1)
        pull = jnp.where(is_dominant, 0, exp_difference(widened(logits), largest) * grad)
        own, dot = _row_sums(jnp.where(is_dominant, grad, 0), pull)
        rest, dot = excess / (1 + excess), dot / (1 + excess)
        largest, own = _anew((largest, own))
        p = exp_difference(widened(logits), largest) / (1 + excess)
    return p * ((grad - own) - (dot - own * rest))


def _short_softmax_backward(grad: jax.Array, p: jax.Array, logits: jax.Array) -> jax.Array:
    if logits.dtype != p.dtype:
        p = probabilities(widened(_anew(logits)))
    own = jnp.where(p > DOMINANT, grad, 0)
    pull = p * ((own - row_sum(own)) + (1 - _is_dominant(p)) * grad)
    return pull - p * row_sum(pull)


def _is_dominant(p: jax.Array) -> jax.Array:
    """As 0 or 1. XLA would store a mask that is used on both sides of a reduction."""
    return jnp.ceil(p - DOMINANT)


def _long_log_softmax(logits: jax.Array) -> jax.Array:
    largest, leader, excess = _anew(_leader_and_excess(logits))
    shifted = jnp.where(_classes(logits) == leader, 0, widened(logits) - largest)
    return (shifted - jnp.log1p(excess)).astype(logits.dtype)


def _long_log_softmax_backward(grad: jax.Array, logits: jax.Array) -> jax.Array:
    largest, leader, excess = _anew(_anew(_leader_and_excess(logits)))
    g, is_leader = widened(grad), _classes(logits) == leader
    own, rest = _row_sums(jnp.where(is_leader, g, 0), jnp.where(is_leader, 0, g))
    others = g - exp_difference(widened(logits), largest) * ((own + rest) / (1 + excess))
    return jnp.where(is_leader, (own * excess - rest) / (1 + excess), others).astype(logits.dtype)


def _short_log_softmax(logits: jax.Array) -> jax.Array:
    x = widened(logits)
    largest = row_max(x)
    # Selected, since x - largest need not be 0 there once it is fused with a multiplication.
    shifted = jnp.where(x == largest, 0 * x, x - largest)
    rank = jnp.where(shifted == 0, _classes(x).astype(x.dtype), -1)
    others = jnp.where(rank - row_max(rank) == 0, 0 * jnp.exp(shifted), exp_difference(x, largest))
    return (shifted - jnp.log1p(row_sum(others))).astype(logits.dtype)


def _short_log_softmax_backward(grad: jax.Array, logits: jax.Array) -> jax.Array:
    g, p = widened(grad), probabilities(widened(_anew(logits)))
    others = jnp.where(p > DOMINANT, 0, g - p * row_sum(g))
    return (others - _is_dominant(p) * row_sum(others)).astype(logits.dtype)


SOFTMAX = _forms(probabilities, _long_softmax)
SOFTMAX_BACKWARD = _forms(_short_softmax_backward, _long_softmax_backward)
LOG_SOFTMAX = _forms(_short_log_softmax, _long_log_softmax)
LOG_SOFTMAX_BACKWARD = _forms(_short_log_softmax_backward, _long_log_softmax_backward)
