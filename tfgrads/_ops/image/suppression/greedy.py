"""The greedy choice. It takes a pass over the boxes for each chosen one, and no table of pairs."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._ops._common.loops import varying_like
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.image.pixels import product


def overlaps_with(boxes: jax.Array, box: jax.Array) -> jax.Array:
    """Each box's intersection with `box` over their union; 0 if either has no area."""

    def area(sides: jax.Array) -> jax.Array:
        return product(sides[..., 0], sides[..., 1])

    (lows, highs), (low, high) = (
        (jnp.minimum(x[..., :2], x[..., 2:]), jnp.maximum(x[..., :2], x[..., 2:]))
        for x in (boxes, box)
    )
    shared = area(jnp.maximum(jnp.minimum(highs, high) - jnp.maximum(lows, low), 0))
    return shared / jnp.where(shared > 0, area(highs - lows) + area(high - low) - shared, 1)


def scalars(like: jax.Array, **values: Any) -> list[jax.Array]:
    arrays = [jnp.asarray(value) for value in values.values()]
    for argument, x in zip(values, arrays):
        checks.real(argument, x)
        checks.rank(argument, x, 0)
    return [x.astype(like.dtype) for x in arrays]


def _fading(overlaps: jax.Array, sigma: jax.Array) -> jax.Array:
    """The log of soft suppression's weight (Bodla et al., 2017, with twice `sigma` for theirs)."""
    return jnp.where(sigma > 0, -0.5 / jnp.where(sigma > 0, sigma, 1) * overlaps**2, 0)


def _greedy(
    overlaps_of: Callable[[jax.Array], jax.Array],
    scores: jax.Array,
    most: int,
    limit: jax.Array,
    least: jax.Array,
    sigma: Any = 0.0,
) -> jax.Array:
    """The positions of up to `most` boxes, best first, and then -1s."""
    places = jnp.arange(scores.shape[0], dtype=np.int32)

    def choose(state: tuple) -> tuple:
        count, chosen, faded, is_left = state
        # Fading raises a negative score, but not its place in TensorFlow's queue.
        best = jnp.argmax(jnp.where(is_left, jnp.minimum(faded, scores), -jnp.inf)).astype(np.int32)
        overlaps = overlaps_of(best)
        faded *= jnp.exp(_fading(overlaps, sigma)).astype(faded.dtype)
        is_left &= (places != best) & (faded > least) & ((sigma > 0) | ~(overlaps > limit))
        return count + 1, chosen.at[count].set(best), faded, is_left

    start = (jnp.int32(0), jnp.full(most, -1, np.int32), scores, scores > least)
    if 0 in (most, scores.shape[0]):
        return start[1]
    start = varying_like(start, overlaps_of(start[0]), limit, sigma)
    return jax.lax.while_loop(lambda state: (state[0] < most) & state[3].any(), choose, start)[1]


@functools.partial(jax.jit, static_argnums=0)
def by_boxes(
    most: int,
    boxes: jax.Array,
    scores: jax.Array,
    iou_threshold: Any,
    score_threshold: Any = -np.inf,
    soft_nms_sigma: Any = 0.0,
) -> jax.Array:
    checks.floating("boxes", boxes)
    checks.floating("scores", scores)
    checks.rank("scores", scores, 1)
    checks.shape("boxes", boxes, (scores.shape[0], 4), "a row for each score")
    boxes, scores = widened(boxes), widened(scores)
    limit, sigma = scalars(boxes, iou_threshold=iou_threshold, soft_nms_sigma=soft_nms_sigma)
    (least,) = scalars(scores, score_threshold=score_threshold)
    boxes, scores, *numbers = jax.lax.stop_gradient((boxes, scores, limit, least, sigma))
    return _greedy(lambda best: overlaps_with(boxes, boxes[best]), scores, most, *numbers)


@functools.partial(jax.jit, static_argnums=0)
def by_overlaps(
    most: int, overlaps: jax.Array, scores: jax.Array, overlap_threshold: Any, score_threshold: Any
) -> jax.Array:
    checks.floating("overlaps", overlaps)
    checks.floating("scores", scores)
    checks.rank("scores", scores, 1)
    checks.shape("overlaps", overlaps, scores.shape * 2, "a row and a column for each score")
    overlaps, scores = widened(overlaps), widened(scores)
    (limit,) = scalars(overlaps, overlap_threshold=overlap_threshold)
    (least,) = scalars(scores, score_threshold=score_threshold)
    return _greedy(lambda best: overlaps[:, best], scores, most, limit, least)


@jax.jit
def faded_scores(
    boxes: jax.Array, scores: jax.Array, chosen: jax.Array, sigma: jax.Array
) -> jax.Array:
    """Each chosen box's score, times its weight from each one before it. Spare places get 0."""
    if chosen.size == 0:
        return jnp.zeros(0, scores.dtype)
    places, boxes = jnp.arange(chosen.size), widened(boxes)
    boxes = jnp.where((chosen >= 0)[:, None] & (sigma > 0), boxes[chosen], 0)

    @jax.checkpoint
    def log_weight(place: jax.Array) -> jax.Array:
        fading = _fading(overlaps_with(boxes, boxes[place]), sigma.astype(boxes.dtype))
        return jnp.where(places < place, fading, 0).sum()

    faded = widened(scores)[chosen] * jnp.exp(jax.lax.map(log_weight, places))
    return jnp.where(chosen >= 0, faded, 0).astype(scores.dtype)
