"""The functions of `tf.image` for non-maximum suppression."""

from __future__ import annotations

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import default_modes
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._ops._common.data_sizes import counted
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import integer
from tfgrads._ops.image.suppression import greedy, ops


def non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: int,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    name: str | None = None,
    *,
    size: int | None = None,
) -> jax.Array:
    """The positions of the best boxes, best first, without those that overlap a chosen one.

    Args:
        boxes: A row [y1, x1, y2, x2] of two opposite corners for each box.
        scores: One for each box. Of equal ones the first is the better.
        max_output_size: The most to choose, which must be concrete.
        iou_threshold: A box is dropped if its intersection with a chosen one, over their union, is
            above this.
        score_threshold: Only boxes that score above this are chosen.
        size: The length of the result, needed if an input is traced; `max_output_size` always
            serves. Spare places hold -1. Too few raise if the inputs are concrete; if they are
            traced, the best are kept.

    Returns:
        A vector of positions in `boxes`.
    """
    numbers = iou_threshold, score_threshold
    return ops.v3(boxes, scores, max_output_size, *numbers, size=size, name=name)


def non_max_suppression_with_scores(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: int,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    soft_nms_sigma: TensorLike = 0.0,
    name: str | None = None,
    *,
    size: int | None = None,
) -> tuple[jax.Array, jax.Array]:
    """As `non_max_suppression`, and the scores of the chosen boxes.

    Args:
        boxes, scores, max_output_size, iou_threshold, score_threshold, size: As for
            `non_max_suppression`.
        soft_nms_sigma: Above 0, `iou_threshold` is ignored. Instead each chosen box multiplies the
            others' scores by exp(-iou² / (2 soft_nms_sigma)).

    Returns:
        The positions of the chosen boxes, and their scores. A spare place has a score of 0.
    """
    numbers = iou_threshold, score_threshold, soft_nms_sigma
    return ops.v5(boxes, scores, max_output_size, *numbers, size=size, name=name)[:2]


def non_max_suppression_overlaps(
    overlaps: TensorLike,
    scores: TensorLike,
    max_output_size: int,
    overlap_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    name: str | None = None,
    *,
    size: int | None = None,
) -> jax.Array:
    """As `non_max_suppression`, where a chosen box j overlaps box i by `overlaps[i, j]`.

    Args:
        overlaps: A square matrix, with a row and a column for each box.
        scores, max_output_size, score_threshold, size: As for `non_max_suppression`.
        overlap_threshold: A box is dropped if a chosen one overlaps it by more than this.

    Returns:
        A vector of the chosen boxes' positions, best first.
    """
    numbers = overlap_threshold, score_threshold
    return ops.with_overlaps(overlaps, scores, max_output_size, *numbers, size=size, name=name)


@functools.partial(jax.jit, static_argnums=(0, 1))
@default_modes()
def _padded(
    most: int, is_sorted: bool, boxes: Any, scores: Any, iou_threshold: Any, score_threshold: Any
) -> tuple[jax.Array, jax.Array]:
    checks.floating("boxes", boxes)
    checks.floating("scores", scores)
    checks.min_rank("scores", scores, 1)
    checks.shape("boxes", boxes, (*scores.shape, 4), "a row for each score")
    (limit,) = greedy.scalars(widened(boxes), iou_threshold=iou_threshold)
    (least,) = greedy.scalars(widened(scores), score_threshold=score_threshold)
    # Unlike the ops, this function also drops a box at the threshold, and one that is padding.
    limit = jnp.nextafter(jax.lax.stop_gradient(limit), -1)
    is_eligible = (scores > least) & (boxes != 0).any(-1)
    ranks = -jnp.arange(scores.shape[-1], dtype=float) if is_sorted else scores

    def in_image(boxes: jax.Array, ranks: jax.Array) -> tuple[jax.Array, ...]:
        return ops.with_count(greedy.by_boxes(most, boxes, ranks, limit), most, pads=True)

    in_batch = jnp.vectorize(in_image, signature="(n,c),(n)->(m),()")
    return in_batch(boxes, jnp.where(is_eligible, ranks, -jnp.inf))


@checks.public
def non_max_suppression_padded(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: int,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
    sorted_input: bool = False,
    canonicalized_coordinates: bool = False,
    tile_size: int = 512,
) -> tuple[jax.Array, jax.Array]:
    """As `non_max_suppression`, and how many boxes were chosen.

    As in TensorFlow, a box of four zeros is padding, and an overlap of exactly `iou_threshold`
    drops a box.

    Args:
        boxes, scores, max_output_size, iou_threshold, score_threshold: As for
            `non_max_suppression`.
        pad_to_max_output_size: Fills out the positions with zeros. Then the inputs may be traced,
            and may have batch axes.
        sorted_input: Says that the best boxes come first.
        canonicalized_coordinates, tile_size: They are ignored.

    Returns:
        The positions of the chosen boxes, and how many there are.
    """
    checks.flags(pad_to_max_output_size=pad_to_max_output_size, sorted_input=sorted_input)
    given = {"boxes": boxes, "scores": scores}
    given |= {"iou_threshold": iou_threshold, "score_threshold": score_threshold}
    ops.check_numbers(given)
    most = integer("max_output_size", max_output_size, least=0)
    indices, count = _padded(most, sorted_input, *map(as_array, given, given.values()))
    if pad_to_max_output_size:
        return indices, count
    if count.ndim or (known := counted(np.asarray, count)) is None:
        raise checks.BadValue("pad_to_max_output_size must be True for a batch or traced inputs.")
    return indices[:known], count


def combined_non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size_per_class: int,
    max_total_size: int,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = -math.inf,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> tuple[jax.Array, ...]:
    """`non_max_suppression` within each image and class, and then each image's best of all classes.

    Args:
        boxes: Of shape [batch, boxes, classes, 4], or with 1 for classes that share their boxes.
        scores: Of shape [batch, boxes, classes].
        max_output_size_per_class: The most to choose of a class.
        max_total_size: The most to choose in an image, and the length of its results.
        iou_threshold: As for `non_max_suppression`.
        score_threshold: Likewise.
        pad_per_class: Cuts that length to the most that all the classes together can give.
        clip_boxes: Clips the returned coordinates to [0, 1].

    Returns:
        `nmsed_boxes`, `nmsed_scores` and `nmsed_classes`, filled out with zeros, and each image's
        number of `valid_detections`.
    """
    numbers = max_output_size_per_class, max_total_size, iou_threshold, score_threshold
    flags = {"pad_per_class": pad_per_class, "clip_boxes": clip_boxes}
    return ops.combined(boxes, scores, *numbers, **flags, name=name)
