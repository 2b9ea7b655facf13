"""Hue, saturation and projective warps."""

import itertools

import jax
import numpy as np
import pytest

import tfgrads
from tests.support import assert_close, normal

# Greys, black, negative colours and ties among the channels.
COLOURS = np.float32([[*itertools.product([-0.5, 0, 0.3, 1], repeat=3)]])
WARPS = np.float32([[1.5, 0.25, -9.5, -0.5, 2.25, -3, 0, 0], [3, 1, 0.5, 0, -2, 1, -0.25, 0]])


def warp(m, images, transforms, size, interpolation="BILINEAR", fill_mode="CONSTANT"):
    return m.raw_ops.ImageProjectiveTransformV3(
        images=images,
        transforms=transforms,
        output_shape=size,
        fill_value=7.0,
        interpolation=interpolation,
        fill_mode=fill_mode,
    )


@pytest.mark.optimised
def test_hue_and_saturation_match_tensorflow(tf):
    def calls(image, x):
        hues = [image.adjust_hue(x, delta) for delta in (-1.0, 0.4)]
        return hues + [image.adjust_saturation(x, factor) for factor in (-1.0, 0.5, 3.0)]

    pixels = np.uint8(np.abs(COLOURS) * 200)
    run = jax.jit(lambda *images: [calls(tfgrads.image, x) for x in images])
    floats, integers = run(COLOURS, pixels)
    assert_close(floats, calls(tf.image, COLOURS))
    assert all(x.dtype == np.uint8 for x in integers)
    np.testing.assert_allclose(np.int32(integers), np.int32(calls(tf.image, pixels)), atol=1)


def test_every_fill_mode_matches_tensorflow(tf):
    def calls(m, floats, integers):
        modes = ("CONSTANT", "NEAREST", "REFLECT", "WRAP")
        return [
            *(warp(m, floats, WARPS, [9, 14], fill_mode=mode) for mode in modes),
            warp(m, integers, WARPS, [9, 14], "NEAREST", "WRAP"),
            warp(m, integers, WARPS[:1], [9, 14]),
        ]

    images = normal(2, 3, 4, 1), np.uint8(np.abs(normal(2, 3, 4, 1)) * 60)
    assert_close(jax.jit(lambda *x: calls(tfgrads, *x))(*images), calls(tf, *images))


def test_the_true_gradient_of_a_warp():
    def total(images, transforms):
        return warp(tfgrads, images, transforms, [1, 2]).sum()

    # Both pixels of the result lie between the first two of the image, at 1/4 and 3/4.
    args = np.float32([1, 5, 9]).reshape(1, 1, 3, 1), np.float32([[0.5, 0, 0.25, 0, 1, 0, 0, 0]])
    rule = {"ImageProjectiveTransformV3": tfgrads.rules.true_projective_transform}
    with tfgrads.gradient_override_map(rule):
        images_grad, transforms_grad = jax.jit(jax.grad(total, (0, 1)))(*args)
    assert images_grad.ravel().tolist() == [1, 1, 0]
    assert transforms_grad[0, [0, 2, 6]].tolist() == [4, 8, -3]


def test_a_hue_wraps_round():
    turned = jax.jit(jax.vmap(lambda delta: tfgrads.image.adjust_hue(COLOURS, delta)))
    assert_close(*turned(np.float32([2.25, 0.25])))


def test_errors():
    with pytest.raises(ValueError, match=r"V3: transforms must have shape \(3, 8\)"):
        warp(tfgrads, normal(3, 2, 2, 1), WARPS, [2, 2])
    with pytest.raises(ValueError, match="AdjustHue: images must have a last axis of size 3"):
        tfgrads.image.adjust_hue(normal(2, 2, 4), 0.1)
