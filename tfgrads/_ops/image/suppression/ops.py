"""The ops. Unless they pad, their data decide their length, which is `size` if those are traced."""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import builtin_op
from tfgrads._core.arguments import as_array, checks, is_typed, shape_of
from tfgrads._ops._common.data_sizes import counted, settled_size
from tfgrads._ops._common.ranking import stable_order
from tfgrads._ops._common.shapes import integer, padded
from tfgrads._ops.image.suppression import greedy

_Arrays = tuple[jax.Array, ...]
_NUMBERS = ("iou_threshold", "overlap_threshold", "score_threshold", "soft_nms_sigma")


def check_numbers(arguments: dict[str, Any]) -> None:
    """Also makes lists float32, even of integers."""
    for argument in ("boxes", "overlaps", "scores"):
        if argument in arguments and not is_typed(arguments[argument]):
            arguments[argument] = as_array(argument, arguments[argument], np.float32)
    for argument, most in (("iou_threshold", 1), ("soft_nms_sigma", np.inf)):
        value = checks.concrete(arguments.get(argument, 0))
        if value is None or value.dtype.kind not in "iufV" or value.ndim:
            continue
        if not 0 <= value <= most:
            raise checks.BadValue(f"{argument} must be in [0, {most}], got {value}.")


def _at_most(most: Any, boxes: Any) -> Any:
    """No more can be chosen than there are, though graphs ask for 2³¹ - 1 to mean all."""
    return min(most, boxes) if isinstance(most, int) and isinstance(boxes, int) else most


def _settle_size(arguments: dict[str, Any]) -> None:
    check_numbers(arguments)
    most = integer("max_output_size", arguments["max_output_size"], least=0)
    arguments["max_output_size"] = most
    if arguments.get("pad_to_max_output_size"):
        if arguments["size"] is not None:
            raise checks.BadValue("give size or pad_to_max_output_size, not both.")
        arguments["size"] = most
        return
    choose = greedy.by_boxes if "boxes" in arguments else greedy.by_overlaps
    names = [name for name in ("boxes", "overlaps", "scores", *_NUMBERS) if name in arguments]
    most = _at_most(most, (*shape_of(arguments["scores"]), 0)[0])

    def count(*values: Any) -> Any:
        return np.count_nonzero(np.asarray(choose(most, *map(as_array, names, values))) >= 0)

    found = counted(count, *(arguments[name] for name in names))
    arguments["size"] = settled_size(arguments["size"], found, f"{names[0]} and scores")


def _op(op_type: str, *own_dtype: str, **facts: Any) -> Any:
    return builtin_op(
        op_type,
        static_inputs=("max_output_size",),
        own_dtype=("scores", *own_dtype),
        prepare=_settle_size,
        sized_by="size",
        **facts or {"gradient": "none"},
    )


def _chosen(choose: Any, most: int, size: int, table: Any, scores: Any, *numbers: Any) -> jax.Array:
    most = _at_most(_at_most(size, most), (*scores.shape, 0)[0])
    return choose(most, table, scores, *numbers)


def _filled(x: jax.Array, size: int, value: int = -1) -> jax.Array:
    return padded(x, [(0, size - x.size)], value)


def with_count(chosen: jax.Array, size: int, pads: bool) -> _Arrays:
    checks.flags(pad_to_max_output_size=pads)
    indices = _filled(chosen, size)
    return jnp.maximum(indices, 0) if pads else indices, (chosen >= 0).sum(dtype=np.int32)


_of_boxes = functools.partial(_chosen, greedy.by_boxes)


@_op("NonMaxSuppression")
def _v1(
    boxes: jax.Array,
    scores: jax.Array,
    max_output_size: int,
    *,
    iou_threshold: float = 0.5,
    size: Any = None,
) -> jax.Array:
    """As NonMaxSuppressionV2, with the threshold as an attribute."""
    return _filled(_of_boxes(max_output_size, size, boxes, scores, iou_threshold), size)


@_op("NonMaxSuppressionV2", "iou_threshold")
def _v2(
    boxes: jax.Array,
    scores: jax.Array,
    max_output_size: int,
    iou_threshold: jax.Array,
    *,
    size: Any = None,
) -> jax.Array:
    """As NonMaxSuppressionV3, with no threshold for the scores."""
    return _filled(_of_boxes(max_output_size, size, boxes, scores, iou_threshold), size)


@_op("NonMaxSuppressionV3", "iou_threshold", "score_threshold")
def v3(
    boxes: jax.Array,
    scores: jax.Array,
    max_output_size: int,
    iou_threshold: jax.Array,
    score_threshold: jax.Array,
    *,
    size: Any = None,
) -> jax.Array:
    """The positions of the best boxes that overlap little; see `image.non_max_suppression`."""
    chosen = _of_boxes(max_output_size, size, boxes, scores, iou_threshold, score_threshold)
    return _filled(chosen, size)


@_op(
    "NonMaxSuppressionV4",
    "iou_threshold",
    "score_threshold",
    outputs=("selected_indices", "valid_outputs"),
    gradient="none",
)
def _v4(
    boxes: jax.Array,
    scores: jax.Array,
    max_output_size: int,
    iou_threshold: jax.Array,
    score_threshold: jax.Array,
    *,
    pad_to_max_output_size: bool = False,
    size: Any = None,
) -> _Arrays:
    """As NonMaxSuppressionV3, and how many were chosen. Padded with zeros, it needs no `size`."""
    chosen = _of_boxes(max_output_size, size, boxes, scores, iou_threshold, score_threshold)
    return with_count(chosen, size, pad_to_max_output_size)


@_op(
    "NonMaxSuppressionV5",
    "iou_threshold",
    "score_threshold",
    "soft_nms_sigma",
    outputs=("selected_indices", "selected_scores", "valid_outputs"),
    gradient="derived",
)
def v5(
    boxes: jax.Array,
    scores: jax.Array,
    max_output_size: int,
    iou_threshold: jax.Array,
    score_threshold: jax.Array,
    soft_nms_sigma: jax.Array,
    *,
    pad_to_max_output_size: bool = False,
    size: Any = None,
) -> _Arrays:
    """As NonMaxSuppressionV4, with soft suppression and the scores that it leaves."""
    numbers = iou_threshold, score_threshold, soft_nms_sigma
    chosen = _of_boxes(max_output_size, size, boxes, scores, *numbers)
    indices, count = with_count(chosen, size, pad_to_max_output_size)
    faded = greedy.faded_scores(boxes, scores, chosen, soft_nms_sigma)
    return indices, _filled(faded, size, 0), count


@_op("NonMaxSuppressionWithOverlaps", "overlap_threshold", "score_threshold")
def with_overlaps(
    overlaps: jax.Array,
    scores: jax.Array,
    max_output_size: int,
    overlap_threshold: jax.Array,
    score_threshold: jax.Array,
    *,
    size: Any = None,
) -> jax.Array:
    """As NonMaxSuppressionV3, where box j suppresses box i by `overlaps[i, j]`."""
    arrays = overlaps, scores, overlap_threshold, score_threshold
    return _filled(_chosen(greedy.by_overlaps, max_output_size, size, *arrays), size)


@builtin_op(
    "CombinedNonMaxSuppression",
    outputs=("nmsed_boxes", "nmsed_scores", "nmsed_classes", "valid_detections"),
    static_inputs=("max_output_size_per_class", "max_total_size"),
    own_dtype=("scores", "iou_threshold", "score_threshold"),
    prepare=check_numbers,
    gradient="derived",
)
def combined(
    boxes: jax.Array,
    scores: jax.Array,
    max_output_size_per_class: int,
    max_total_size: int,
    iou_threshold: jax.Array,
    score_threshold: jax.Array,
    *,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
) -> _Arrays:
    """Suppression within each image and class; see `image.combined_non_max_suppression`."""
    checks.flags(pad_per_class=pad_per_class, clip_boxes=clip_boxes)
    checks.rank("scores", scores, 3)
    batch, count, classes = scores.shape
    if boxes.shape not in ((batch, count, 1, 4), (batch, count, classes, 4)):
        raise checks.BadValue(
            f"boxes must have shape {(batch, count, 1, 4)} or {(batch, count, classes, 4)}, "
            f"to suit scores, got {boxes.shape}."
        )
    each = integer("max_output_size_per_class", max_output_size_per_class, least=1)
    size = integer("max_total_size", max_total_size, least=1)
    size = min(size, each * classes) if pad_per_class else size
    each = _at_most(min(each, size), count)

    def in_image(boxes: jax.Array, scores: jax.Array) -> _Arrays:
        chosen = greedy.in_each_class(each, size, boxes, scores, iou_threshold, score_threshold)
        boxes = jnp.broadcast_to(boxes, (count, classes, 4))
        labels = jnp.arange(classes, dtype=np.int32)[:, None]
        places = jnp.where(chosen >= 0, chosen * classes + labels, -1).ravel()
        # A last row of zeros is what the spare places read.
        boxes = padded(boxes.reshape(count * classes, 4), [(0, 1), (0, 0)])
        scores = padded(scores.ravel(), [(0, 1)])
        order = stable_order(jnp.where(places >= 0, -scores[places], jnp.inf))
        places = _filled(places[order[:size]], size)
        boxes = boxes[places]
        if clip_boxes:
            boxes = jnp.where(boxes < 0, 0, jnp.where(boxes > 1, 1, boxes))
        labels = jnp.maximum(places, 0) % max(classes, 1)
        return boxes, scores[places], labels.astype(np.float32), (places >= 0).sum(dtype=np.int32)

    return jax.vmap(in_image)(boxes, scores)
