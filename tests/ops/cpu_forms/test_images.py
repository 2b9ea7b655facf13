"""The CPU's forms of suppression, crops and resizing."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.ops.cpu_forms.support import (
    RNG,
    assert_same,
    both_ways,
    needs_kernels,
)
from tests.support import assert_close, normal, value_and_vjp
from tfgrads import image, raw_ops

pytestmark = needs_kernels


@pytest.mark.parametrize("sigma", [0.0, 0.5])
@pytest.mark.parametrize(("spread", "least"), [(1, -np.inf), (1, 0.97), (1e-3, -np.inf)])
def test_suppression_looks_past_its_shortlist_if_it_must(sigma, spread, least):
    corners = spread * RNG(0).random((300, 2), np.float32)
    boxes = np.concatenate([corners, corners + 0.3], 1)
    boxes[-1] += 5
    scores = np.round(RNG(1).random(300, np.float32), 2)
    scores[-1], scores[5] = 0.01, np.nan
    suppress = image.non_max_suppression_with_scores
    assert_same(lambda *x: suppress(*x, 8, 0.5, least, sigma, size=8)[0], boxes, scores)
    if not sigma:
        overlaps = np.abs(corners[:, :1] - corners[:, 0]) < 0.02
        by_table = functools.partial(image.non_max_suppression_overlaps, size=8)
        assert_same(lambda *x: by_table(*x, 8, 0.5, least), np.float32(overlaps), scores)


@pytest.mark.parametrize("last_image", [1, 2])
def test_crops_send_their_gradient_back_box_by_box(last_image):
    boxes, images = 1.2 * RNG(0).random((64, 4), np.float32), np.int32([0] * 63 + [last_image])

    def gradient(grads, images):
        return raw_ops.CropAndResizeGradImage(grads, boxes, images, (2, 9, 9, 64), T=np.float32)

    assert_close(*both_ways(gradient, normal(64, 8, 8, 64), images))


@pytest.mark.parametrize("shift", [0, 0.5])
def test_a_kernels_taps_serve_only_a_whole_resize(shift):
    x, scale = normal(2, 64, 64, 8), np.float32([25, 130]) / np.float32(64)
    x[0, 5, 5, 0] = np.inf

    def resize(x, scale):
        return raw_ops.ScaleAndTranslate(x, (25, 130), scale, np.float32([0, shift]))

    assert_close(*both_ways(lambda x, s: value_and_vjp(lambda x: resize(x, s), x), x, scale))


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
@pytest.mark.parametrize(("down", "across"), [(2, 2), (1, 3), (4, 3)])
def test_nearest_neighbours_by_whole_factors_are_repeats(down, across, dtype):
    x = jnp.round(normal(3, 17, 19, 24) * 4).astype(dtype)
    resize = functools.partial(image.resize, size=(17 * down, 19 * across), method="nearest")
    assert_same(resize, x)
    resized, pull_back = jax.vjp(resize, x)
    assert_array_equal(resized, x.repeat(down, 1).repeat(across, 2))
    assert_array_equal(pull_back(resized)[0], x * down * across)


@pytest.mark.parametrize(("overlap", "least"), [(0.5, 0.0), (0.0, -np.inf), (0.5, 0.999)])
def test_combined_suppression_keeps_to_the_best_scores_while_they_suffice(overlap, least):
    corners = RNG(0).random((2, 300, 1, 2), np.float32) / 4
    boxes = np.concatenate([corners, corners + 0.1 + 0.6 * (overlap == 0)], -1)
    scores = np.round(RNG(1).random((2, 300, 4), np.float32), 3)
    scores[0, :9] = np.nan

    def run(*arrays):
        return image.combined_non_max_suppression(*arrays, 6, 10, overlap, least)

    assert_same(run, boxes, scores)
