import jax
import numpy as np
import pytest

import tfgrads
from tests.support import assert_close, cpu_mesh, normal
from tfgrads import image

# On a coarse grid, so that scores tie, some boxes have no area, and overlaps meet the thresholds.
_RNG = np.random.default_rng(0)
CORNERS = _RNG.integers(0, 4, (2, 40, 2))
BOXES = np.float32(np.concatenate([CORNERS, CORNERS + _RNG.integers(0, 5, (2, 40, 2))], -1))
SCORES = np.float32(_RNG.integers(-8, 8, (2, 40)) / 8)


def test_eager_calls_match_tensorflow(tf):
    boxes, scores = BOXES[0], SCORES[0]

    def calls(image, boxes):
        return [
            image.non_max_suppression(boxes[:, ::-1], scores, 2**31 - 1, 0.25),
            image.non_max_suppression(boxes[:0], scores[:0], 3),
            image.non_max_suppression_with_scores(boxes, scores, 40, 0.25, -0.6, 0.5),
            image.non_max_suppression_overlaps(normal(40, 40), scores, 40),
            image.non_max_suppression_padded(boxes, scores, 40, 0.25, 0.0),
        ]

    assert_close(calls(image, boxes), calls(tf.image, tf.constant(boxes)))


def test_padded_forms_match_tensorflow_under_jit(tf):
    def calls(image, boxes, scores, by_class):
        pads = {"pad_to_max_output_size": True}
        return [
            image.non_max_suppression_padded(boxes, scores, 50, 0.25, **pads),
            image.non_max_suppression_padded(boxes, scores, 5, sorted_input=True, **pads),
            image.combined_non_max_suppression(
                boxes.reshape(2, 20, 2, 4), by_class, 9, 30, 0.25, 0.0, True, False
            ),
        ]

    args = BOXES, SCORES, normal(2, 20, 2)
    assert_close(jax.jit(lambda *args: calls(image, *args))(*args), calls(tf.image, *args))


def test_size_fills_out_or_keeps_the_best_in_each_shard():
    def choose(boxes, scores):
        return [image.non_max_suppression(boxes[0], scores[0], 9, size=n)[None] for n in (1, 4)]

    mesh = cpu_mesh((2,), ("a",), (jax.sharding.AxisType.Auto,))
    sharded = jax.shard_map(choose, mesh=mesh, in_specs=jax.P("a"), out_specs=jax.P("a"))
    boxes = np.float32([[[0, 0, 1, 1], [0, 0, 1, 1], [2, 2, 3, 3]]] * 2)
    best, all_ = jax.jit(sharded)(boxes, np.float32([[1, 3, 2], [np.nan, 1, 2]]))
    assert best.tolist() == [[1], [2]] and all_.tolist() == [[1, 2, -1, -1], [2, 1, -1, -1]]


def test_the_returned_scores_and_boxes_have_gradients():
    def soft(boxes, scores):
        options = {"soft_nms_sigma": 0.5, "size": 3}
        return image.non_max_suppression_with_scores(boxes, scores, 3, **options)[1].sum()

    def combined(boxes, scores):
        found = image.combined_non_max_suppression(
            boxes[None, :, None], scores[None, :, None], 2, 3, 0.1, clip_boxes=False
        )
        return found.nmsed_boxes.sum() + 2 * found.nmsed_scores.sum()

    args = np.float32([[0, 0, 4, 4], [1, 1, 3, 3]]), np.float32([2, 1])
    got = jax.jit(lambda *args: [jax.grad(f, (0, 1))(*args) for f in (soft, combined)])(*args)
    weight = np.exp(-(0.25**2))  # The overlap is 1/4, and each side's slope is 1/16 or 1/8.
    slopes = -2 * 0.25 * weight * np.array([[1, 1, -1, -1], [-2, -2, 2, 2]]) / 16
    want = [slopes, np.array([1, weight]), np.array([[1.0] * 4, [0] * 4]), np.array([2.0, 0])]
    assert_close(got, want)


def test_the_padded_function_reads_each_box_for_itself(tf):
    args = np.float32([[0, 0, 2, 2], [2, 2, 0, 0], [-3, -3, -1, -1]]), np.float32([3, 2, 1]), 3
    assert image.non_max_suppression_padded(*args)[0].tolist() == [0, 2]
    assert tf.image.non_max_suppression_padded(*map(tf.constant, args))[0].numpy().tolist() == [
        0,
        1,
    ]


ERRORS = {
    "V3: .* of boxes and scores, which are traced. Pass size=": lambda: jax.jit(
        lambda boxes: image.non_max_suppression(boxes, SCORES[0], 3)
    )(BOXES[0]),
    "V3: iou_threshold must be in": lambda: image.non_max_suppression(BOXES[0], SCORES[0], 3, 2),
    "V3: boxes must have shape": lambda: image.non_max_suppression(BOXES, SCORES[0], 3),
    "V3: max_output_size must be at": lambda: image.non_max_suppression(BOXES[0], SCORES[0], -1),
    "V4: give size or pad": lambda: tfgrads.raw_ops.NonMaxSuppressionV4(
        BOXES[0], SCORES[0], 3, 0.5, 0.0, pad_to_max_output_size=True, size=3
    ),
    "padded: pad_to_max_output_size must be True": lambda: jax.eval_shape(
        lambda boxes: image.non_max_suppression_padded(boxes, SCORES[0], 3), BOXES[0]
    ),
    "CombinedNonMaxSuppression: boxes must have shape": lambda: image.combined_non_max_suppression(
        BOXES, SCORES[..., None], 1, 1
    ),
}


@pytest.mark.parametrize("message", ERRORS)
def test_errors(message):
    with pytest.raises((ValueError, TypeError), match=message):
        ERRORS[message]()
