"""The sum over alignments, by the forward-backward algorithm of Graves et al. (2006), section 4.

An alignment walks along blank 0, label 0, blank 1, ..., label n - 1, blank n. From one frame to the
next it stays, moves on by one, or skips the blank between two labels that differ.

That reads the same backwards. So the first half of the frames and the mirrored second half go
through one loop side by side, and meet in the middle. A second loop carries each state's
probability from there back out to the ends. A loss and its gradient take as many steps as there
are frames, and a loss alone takes half of that.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._jax.tracing import vary_together
from tfgrads._ops._common.shapes import padded
from tfgrads._ops.nn.ctc.scaled import LOG_ZERO, Scaled


def sum_over_alignments(
    blanks: jax.Array, labels: jax.Array, lengths: jax.Array, differs: jax.Array | None
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The log of the total weight, and the probability of a blank and of each label at each frame.

    Args:
        blanks: The blank's log weight, [time, batch, 1].
        labels: Each label's log weight, [time, batch, width]. It is `LOG_ZERO` for padding.
        lengths: How many labels each example has.
        differs: Whether each label differs from the next, [batch, width - 1]. None if repeats are
            not merged, so that a label lasts one frame and needs no blank after it.
    """
    time, _, width = labels.shape
    may_skip = None if differs is None else padded(_with_mirror(differs), [(1, 0)], False)
    ends = jnp.stack([jnp.zeros_like(lengths), width - lengths])
    first = jnp.where(jnp.arange(width + 1) == ends[..., None], 0, LOG_ZERO).astype(labels.dtype)
    first, _ = vary_together([first, labels], [True, False])
    start = Scaled.exp(first), Scaled.exp(jnp.full_like(first[..., 1:], LOG_ZERO))
    frames = _folded(blanks, 0), _folded(labels, LOG_ZERO)
    middle, shares = jax.lax.scan(functools.partial(_inward, may_skip), start, frames)
    total, probabilities = _meet(*middle)
    _, visits = jax.lax.scan(
        functools.partial(_outward, may_skip), probabilities, shares, reverse=True
    )
    visits = jnp.concatenate([visits[:-1, 0], jnp.flip(visits[:, 1], (0, 2))])[:time]
    return total.log(), 1 - visits.sum(-1, keepdims=True), visits


def _with_mirror(x: jax.Array) -> jax.Array:
    return jnp.stack([x, jnp.flip(x, -1)])


def _folded(x: jax.Array, after_the_end: float) -> jax.Array:
    """[steps, 2, ...]. Both halves end at the middle frame, whose weights only the second has."""
    half = x.shape[0] // 2
    first = padded(x[:half], [(0, 1), (0, 0), (0, 0)])
    second = padded(x[half:], [(0, 2 * half + 1 - x.shape[0]), (0, 0), (0, 0)], after_the_end)
    return jnp.stack([first, jnp.flip(second, (0, 2))], 1)


def _inward(may_skip: Any, state: tuple[Scaled, Scaled], frame: tuple) -> tuple[tuple, tuple]:
    """One frame more. It also gives the share of each state's weight that came from a label."""
    blank, label = state
    before = Scaled(padded(label.fraction, [(1, 0)], 1), padded(label.exponent, [(1, 0)], LOG_ZERO))
    into_blank, left = before.plus(blank)
    into_label, stayed = jax.tree.map(lambda x: x[..., :-1], into_blank), None
    if may_skip is not None:
        entering = jax.tree.map(lambda a, b: jnp.where(may_skip, a, b[..., :-1]), into_label, blank)
        into_label, stayed = label.plus(entering)
    blank, label = into_blank.times(Scaled.exp(frame[0])), into_label.times(Scaled.exp(frame[1]))
    return (blank, label), (left, stayed)


def _meet(blank: Scaled, label: Scaled) -> tuple[Scaled, tuple[jax.Array, jax.Array]]:
    """The total weight, and each state's probability at the middle frame, for both halves."""
    paths = [
        Scaled(x.fraction[0], x.exponent[0]).times(Scaled(*(jnp.flip(p[1], 1) for p in x)))
        for x in (blank, label)
    ]
    exponent = jnp.concatenate([x.exponent for x in paths], -1).max(-1)
    blanks, labels = (x.in_units_of(exponent[:, None]) for x in paths)
    total = blanks.sum(-1) + labels.sum(-1)
    probabilities = _with_mirror(blanks / total[:, None]), _with_mirror(labels / total[:, None])
    return Scaled(total, exponent), probabilities


def _outward(may_skip: Any, state: tuple, shares: tuple) -> tuple[tuple, jax.Array]:
    """Hands each state's probability to those that its weight came from, a frame earlier."""
    (blank, label), (left, stayed) = state, shares
    kept = 0 if may_skip is None else label * stayed
    entered = label - kept
    by_either = entered if may_skip is None else jnp.where(may_skip, entered, 0)
    shared = blank + padded(by_either, [(0, 1)])
    from_label = shared * left
    blank = (shared - from_label) + padded(entered - by_either, [(0, 1)])
    return (blank, kept + from_label[..., 1:]), label
