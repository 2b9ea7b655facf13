"""The greedy choice. It takes a pass over the boxes for each chosen one, and no table of pairs."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads import _native
from tfgrads._core.arguments import checks
from tfgrads._forms import guarded, in_best_form
from tfgrads._ops._common.loops import varying_like
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.ranking import first_extreme, largest_by_kernel
from tfgrads._ops.image.pixels import product

_Overlaps = Callable[[jax.Array], jax.Array]  # Of every box with the one at a position.


def overlaps_with(boxes: jax.Array, box: jax.Array) -> jax.Array:
    """Each box's intersection with `box` over their union; 0 if either has no area.

    The coordinates lie along the first axis, so that each is an array of its own.
    """

    def sides(x: jax.Array) -> list[tuple[jax.Array, jax.Array]]:
        return [(jnp.minimum(x[i], x[i + 2]), jnp.maximum(x[i], x[i + 2])) for i in (0, 1)]

    def area(sides: Any) -> jax.Array:
        return product(*(jnp.maximum(high - low, 0) for low, high in sides))

    each, one = sides(boxes), sides(box)
    shared = area((jnp.maximum(a[0], b[0]), jnp.minimum(a[1], b[1])) for a, b in zip(each, one))
    return shared / jnp.where(shared > 0, area(each) + area(one) - shared, 1)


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
    overlaps_of: _Overlaps,
    scores: jax.Array,
    most: int,
    limit: jax.Array,
    least: jax.Array,
    sigma: jax.Array,
) -> jax.Array:
    """The positions of up to `most` boxes, best first, and then -1s."""
    places = jnp.arange(scores.shape[0], dtype=np.int32)

    def choose(state: tuple) -> tuple:
        count, chosen, faded, is_left = state
        # Fading raises a negative score, but not its place in TensorFlow's queue.
        best = first_extreme(jnp.where(is_left, jnp.minimum(faded, scores), -jnp.inf), 0, True)
        overlaps = overlaps_of(best)
        faded *= jnp.exp(_fading(overlaps, sigma)).astype(faded.dtype)
        is_left &= (places != best) & (faded > least) & ((sigma > 0) | ~(overlaps > limit))
        return count + 1, chosen.at[count].set(best), faded, is_left

    start = (jnp.int32(0), jnp.full(most, -1, np.int32), scores, scores > least)
    if 0 in (most, scores.shape[0]):
        return start[1]
    start = varying_like(start, overlaps_of(start[0]), limit, sigma)
    return jax.lax.while_loop(lambda state: (state[0] < most) & state[3].any(), choose, start)[1]


def _of_boxes(boxes: jax.Array, some: jax.Array | None) -> _Overlaps:
    corners = (boxes if some is None else boxes[some]).T
    return lambda best: overlaps_with(corners, corners[:, best])


def _of_table(overlaps: jax.Array, some: jax.Array | None) -> _Overlaps:
    return lambda best: overlaps[:, best] if some is None else overlaps[some, some[best]]


def _best_first(overlaps_of: Callable[..., _Overlaps], most: int, *arrays: jax.Array) -> jax.Array:
    """The arrays are the boxes or their overlaps, the scores, and then `_greedy`'s numbers."""

    def among_all(table: jax.Array, scores: jax.Array, *numbers: jax.Array) -> jax.Array:
        return _greedy(overlaps_of(table, None), scores, most, *numbers)

    def among_the_best(instruction_set: str, *arrays: jax.Array) -> jax.Array:
        """The others cannot matter while a box that is left scores above them all."""
        table, scores, limit, least, sigma = arrays
        scores = jnp.where(scores > least, scores, -jnp.inf)
        best = largest_by_kernel(instruction_set, scores, shortlist)
        bar, some = jnp.maximum(scores[best[-1]], least), jnp.sort(best)
        chosen = _greedy(overlaps_of(table, some), scores[some], most, limit, bar, sigma)
        quick = jnp.where(chosen < 0, -1, some[chosen])
        return guarded((chosen[-1] >= 0) | (bar == least), quick, among_all, *arrays)

    count, shortlist = arrays[1].shape[0], 2 * most + 56
    is_long = isinstance(count + most, int) and count >= 3 * shortlist and most > 0
    is_long = is_long and arrays[1].dtype == np.float32
    forms = _native.forms_around_kernels(among_the_best) if is_long else []
    return in_best_form(among_all, *arrays, forms=forms)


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
    return _best_first(_of_boxes, most, boxes, scores, *numbers)


def in_each_class(
    each: int, total: int, boxes: jax.Array, scores: jax.Array, limit: Any, least: Any
) -> jax.Array:
    """`by_boxes` for each column of scores. It may leave out all but the best `total`."""

    def above(boxes: jax.Array, scores: jax.Array, limit: Any, least: Any) -> jax.Array:
        choose = jax.vmap(functools.partial(by_boxes, each), (1, 1, None, None))
        return choose(jnp.broadcast_to(boxes, (*scores.shape, 4)), scores, limit, least)

    def among_the_best(instruction_set: str, scores: jax.Array, *others: jax.Array) -> jax.Array:
        (boxes, limit, least), flat = others, scores.ravel()
        least = least.astype(flat.dtype)
        flat = jnp.where(flat > least, flat, least)
        bar = flat[largest_by_kernel(instruction_set, flat, shortlist)[-1]]
        quick = above(boxes, scores, limit, bar)
        is_enough = ((quick >= 0).sum() >= total) | (bar == least)
        return guarded(is_enough, quick, above, boxes, scores, limit, least)

    shortlist = 4 * total + 56
    is_long = isinstance(scores.size + total, int) and scores.size >= 3 * shortlist
    is_long = is_long and scores.dtype == np.float32
    arrays = jax.lax.stop_gradient((scores, boxes, jnp.asarray(limit), jnp.asarray(least)))
    return in_best_form(
        lambda scores, boxes, *numbers: above(boxes, scores, *numbers),
        *arrays,
        forms=_native.forms_around_kernels(among_the_best) if is_long else [],
    )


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
    arrays = jax.lax.stop_gradient((overlaps, scores, limit, least, jnp.zeros_like(limit)))
    return _best_first(_of_table, most, *arrays)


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
        fading = _fading(overlaps_with(boxes.T, boxes[place]), sigma.astype(boxes.dtype))
        return jnp.where(places < place, fading, 0).sum()

    faded = widened(scores)[chosen] * jnp.exp(jax.lax.map(log_weight, places))
    return jnp.where(chosen >= 0, faded, 0).astype(scores.dtype)
