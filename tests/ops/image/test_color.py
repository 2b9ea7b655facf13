import itertools

import numpy as np
import pytest

from tests.ops.image.support import assert_all_match, assert_same_values, random_bytes
from tests.support import assert_close, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import image, raw_ops

TIES = np.float32(list(itertools.product([0, 0.25, 0.625, 1], repeat=3)))


def test_functions_and_gradients_match_tensorflow(tf):
    x = normal(2, 4, 5, 3)
    calls = [
        (lambda library, x: library.image.rgb_to_hsv(x), TIES),
        (lambda library, x: library.image.rgb_to_grayscale(x), x),
        (lambda library, x, factor: library.image.adjust_contrast(x, factor), x[0], np.float32(-2)),
        (lambda library, x, delta: library.image.adjust_brightness(x, delta), x, x[0, 0, 0]),
        (lambda library, x: library.image.per_image_standardization(x), x),
        (lambda library, x: library.image.per_image_standardization(x), x[0] / 100),
        (lambda library, x: library.image.flip_left_right(x), x),
        (lambda library, x: library.image.flip_up_down(x), x[0]),
    ]
    assert_all_match(tf, calls)


@pytest.mark.optimised
def test_colors_out_of_range(tf):
    function = lambda library, x: [library.image.rgb_to_hsv(x), library.image.hsv_to_rgb(x)]
    assert_same_values(tf, function, np.vstack([normal(100, 3), TIES]))


@pytest.mark.parametrize("dtype", [np.uint8, pytest.param(np.int16, marks=pytest.mark.slow)])
def test_integer_images(tf, dtype):
    def function(library, x):
        return [
            library.image.adjust_brightness(x, 0.3),
            library.image.adjust_brightness(x, -0.2),
            library.image.adjust_contrast(x, 2.5),
            library.image.rgb_to_grayscale(x),
            library.image.per_image_standardization(x),
        ]

    assert_same_values(tf, function, random_bytes(2, 6, 5, 6).view(dtype)[..., :3])


def test_hsv_round_trip_has_the_identity_as_its_derivative(tf):
    colors = TIES[(TIES.min(axis=1) > 0) & (np.diff(np.sort(TIES)).min(axis=1) > 0)]
    grad = normal(*colors.shape)
    got = value_and_vjp(lambda x: image.hsv_to_rgb(image.rgb_to_hsv(x)), colors, grad=grad)
    assert_close(got, (colors, grad))
    assert not tf_value_and_vjp(tf, tf.image.hsv_to_rgb, colors, grad=grad)[1][0].any()


def test_the_ends_of_the_hue_have_a_slope():
    _, (gradient,) = value_and_vjp(image.hsv_to_rgb, np.float32([[0, 1, 1], [1, 1, 1]]))
    assert gradient[:, 0].tolist() == [6, -6]


@pytest.mark.optimised
def test_hsv_gradient_of_dark_negative_and_nan_colors(tf):
    x = np.float32([[4e-25, 2e-25, 1e-25], [1, 0.5, -1], [0.5, np.nan, 0.25]])
    grad = np.float32([[0, 1, 0]] * 3)
    y, (gradient,) = value_and_vjp(image.rgb_to_hsv, x, grad=grad)
    np.testing.assert_allclose(gradient[:2], [[6.25e23, 0, -2.5e24], [-1, 0, -1]], rtol=1e-6)
    assert np.isnan(y[2]).all()
    assert np.isnan(gradient[2, 1])
    _, (theirs,) = tf_value_and_vjp(tf, tf.image.rgb_to_hsv, x, grad=grad)
    assert theirs[0, 0] == theirs[1, 2] == 0


@pytest.mark.optimised
def test_standardization_survives_offsets_and_huge_values(tf):
    x = np.float32([[1e7, 1e7 + 1, 1e7 + 3], [0, 1e30, 3e30]]).reshape(2, 1, 3, 1)
    want = (np.array([0, 1, 3]) - 4 / 3) / np.std([0, 1, 3])
    assert_close(image.per_image_standardization(x).reshape(2, 3), np.stack([want, want]), 1e-6)
    assert not tf.image.per_image_standardization(x).numpy()[1].any()


@pytest.mark.optimised
def test_flat_images_stay_flat():
    x = np.full((64, 64, 1), 1000.1, np.float32)
    y, (gradient,) = value_and_vjp(image.per_image_standardization, x, grad=normal(64, 64, 1))
    assert not y.any()
    assert_close(gradient, 64 * (normal(64, 64, 1) - normal(64, 64, 1).mean()))
    assert (image.adjust_contrast(x, 100) == x).all()


@pytest.mark.optimised
def test_float64_keeps_its_digits(tf, x64):
    x = np.full((1, 1, 3), 1 + 1e-12)
    assert tf.image.adjust_brightness(x, 0).numpy().max() == 1
    for y in (image.adjust_brightness(x, 0), image.adjust_contrast(x, 2)):
        np.testing.assert_array_equal(y, x)
    assert image.per_image_standardization(x).dtype == np.float64


X = np.ones((2, 2, 4), np.float32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: image.rgb_to_hsv(X), r"last axis of size 3, got shape \(2, 2, 4\)"),
        (lambda: image.hsv_to_rgb([1, 2, 3]), "images must have a floating-point dtype"),
        (lambda: image.rgb_to_grayscale(X), "rgb_to_grayscale: images must have a last axis"),
        (lambda: image.adjust_contrast(X[0], 2), "images must have rank 3 or more"),
        (lambda: raw_ops.AdjustContrastv2(X, [2, 2]), "contrast_factor must have rank 0"),
        (lambda: image.adjust_brightness(X, [1, 2]), "must broadcast together"),
        (lambda: image.adjust_brightness(X > 0, 1), "image must have a floating-point or integer"),
        (lambda: image.per_image_standardization(X[0]), "image must have rank 3 or more"),
        (lambda: image.flip_up_down(X[0]), "image must have rank 3 or 4"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
