import itertools

import jax
import numpy as np
import pytest

from tests.ops.image.support import assert_all_match, assert_same_values, random_bytes
from tests.support import normal, value_and_vjp
from tfgrads import image, raw_ops
from tfgrads.compat import v1

X = normal(2, 4, 4, 1)
WHOLE = np.float32([[0, 0, 1, 1]])


@pytest.fixture
def tf(tf):
    """On several threads, TensorFlow's image gradient loses updates where boxes overlap."""
    from tensorflow.python.framework import config

    config.enable_op_determinism()
    yield tf
    config.disable_op_determinism()


@pytest.mark.optimised
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((11, 8), (6, 24)),
        pytest.param((1, 6), (3, 1), marks=pytest.mark.slow),
    ],
)
def test_samples_on_pixels_and_edges_round_as_in_tensorflow(tf, shape, size):
    ends = list(itertools.product([-0.1, 0, 0.1, 0.3, 0.5, 0.6, 0.9, 1, 1.2], repeat=2))
    boxes = np.float32([[y1, x1, y2, x2] for y1, y2 in ends for x1, x2 in ((0, 1), (y2, y1))])
    indices = np.arange(len(boxes), dtype=np.int32) % 2

    def crop(method):
        return lambda library, x, boxes: library.image.crop_and_resize(
            x, boxes, indices, size, method, extrapolation_value=-3.0
        )

    x = normal(2, *shape, 2)
    assert_all_match(tf, [(crop(method), x, boxes) for method in ("bilinear", "nearest")])


def test_integers_lists_and_version_1(tf):
    def function(library, x):
        crop = library.compat.v1.image.crop_and_resize
        return [
            crop(x, [[0, 0, 1, 1]], [1], [3, 2], extrapolation_value=np.nan),
            crop(x, [[0, 0.5, 1, 2]], box_indices=[0], crop_size=[2, 2], method=b"nearest"),
            library.image.crop_and_resize(x, WHOLE[:0], np.int32([]), [2, 2]),
        ]

    assert_same_values(tf, function, random_bytes(2, 5, 4, 3))


def test_only_a_float64_image_gives_float64(x64):
    for dtype in (np.float32, np.float64):
        assert image.crop_and_resize(X.astype(dtype), [[0, 0, 1, 1]], [0], [2, 2]).dtype == dtype


def test_a_bad_traced_box_gives_nan_and_never_wraps():
    boxes = WHOLE.repeat(4, axis=0)
    boxes[3, 0] = np.inf

    @jax.jit
    def run(indices):
        return value_and_vjp(lambda x, b: image.crop_and_resize(x, b, indices, [3, 3]), X, boxes)

    crops, (image_grad, boxes_grad) = run(np.int32([1, -1, 2, 0]))
    for result in (crops, boxes_grad):
        assert np.isfinite(result[0]).all()
        assert np.isnan(result[1:]).all()
    assert np.isnan(image_grad).all()


def test_samples_outside_neither_read_nor_send_nan():
    x, grad = X.copy(), np.ones((1, 2, 2, 1), np.float32)
    x[0, 0], grad[0, 0] = np.nan, np.nan
    crop = lambda x, boxes: image.crop_and_resize(x, boxes, [0], [2, 2])
    results = value_and_vjp(crop, x, np.float32([[-1, 0.1, 0.9, 0.9]]), grad=grad)
    assert all(np.isfinite(y).all() for y in jax.tree.leaves(results))


@pytest.mark.optimised
def test_long_half_precision_sums_do_not_stall(tf):
    arguments = {"boxes": WHOLE, "box_ind": [0], "image_size": [1] * 4, "T": np.float16}
    arguments["grads"] = np.ones((1, 100, 100, 1), np.float32)
    assert tf.raw_ops.CropAndResizeGradImage(**arguments).numpy().item() == 2048
    assert raw_ops.CropAndResizeGradImage(**arguments).item() == 10_000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: image.crop_and_resize(X, WHOLE, [2], [2, 2]), r"box_ind must be in \[0, 2\), got"),
        (lambda: image.crop_and_resize(X, WHOLE, [0.0], [2, 2]), "box_ind must have an integer"),
        (lambda: image.crop_and_resize(X, WHOLE * np.nan, [0], [2, 2]), "boxes must be finite"),
        (lambda: image.crop_and_resize(X, WHOLE, [0, 0], [2, 2]), r"boxes must have shape \(2, 4"),
        (lambda: image.crop_and_resize(X[0], WHOLE, [0], [2, 2]), "image must have rank 4"),
        (
            lambda: image.crop_and_resize(X, WHOLE, [0], [2, 0]),
            "each entry of crop_size must be at least 1",
        ),
        (lambda: image.crop_and_resize(X, WHOLE, [0], [2, 2], "area"), "method must be one of"),
        (lambda: v1.image.crop_and_resize(X, WHOLE, [0], [2, 2], box_indices=[0]), "only one"),
        (lambda: raw_ops.CropAndResizeGradBoxes(X, X, WHOLE, [0]), "a crop for each box"),
        (lambda: raw_ops.CropAndResizeGradImage(X[:1], WHOLE, [0], [4, 4], T=float), "4 entries"),
        (lambda: raw_ops.CropAndResizeGradImage(X[:1], WHOLE, [0], X.shape, T=int), "T must be"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
