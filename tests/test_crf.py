"""The example defines an op, which is taken out of the registry again for the other tests."""

import functools
import importlib
import sys
from unittest import mock

import jax
import numpy as np
import pytest

import tfgrads
from tests.support import assert_close, normal
from tfgrads._core import registry

NAMES = ("examples.crf", "examples.high_dim_filter")


@pytest.fixture(scope="module")
def example():
    with (
        mock.patch.dict(registry.OPS),
        mock.patch.dict(registry.DEFINITIONS),
        mock.patch.dict(registry._gradients),
    ):
        yield [importlib.import_module(name) for name in NAMES]
    for name in NAMES:
        del sys.modules[name]


def test_the_filters_are_near_the_dense_ones(example):
    crf, _ = example
    logits, rgb, _ = crf.scene(0)
    values, places = np.exp(logits), np.indices(rgb.shape[:2]).reshape(2, -1).T
    values /= values.sum(-1, keepdims=True)
    found = jax.jit(lambda *args: [blur(*args) for blur in crf.FILTERS])(values, rgb)
    every_features = places / 2, np.hstack([places / 8, rgb.reshape(-1, 3) / 20])
    for got, features, least in zip(found, every_features, (0.9, 0.6)):
        dense = np.exp(-np.sum((features[:, None] - features) ** 2, -1) / 2)
        got, want = np.reshape(got, (-1, 4)), dense @ values.reshape(-1, 4)
        totals = [y.sum(-1, keepdims=True) for y in (got, want)]
        np.testing.assert_allclose(got / totals[0], want / totals[1], atol=0.02)
        assert least < np.min(totals[0] / totals[1]) < np.max(totals[0] / totals[1]) < 1.02


def test_the_gradient_is_the_transpose(example, x64):
    blur = functools.partial(example[1].high_dim_filter, rgb=normal(3, 4, 1), bilateral=True)
    values = normal(3, 4, 1, seed=1, dtype=np.float64)
    (theoretical,), (numerical,) = tfgrads.test.compute_gradient(blur, [values])
    assert_close(theoretical, numerical, 1e-9)
    assert np.abs(numerical - numerical.T).max() > 1e-3  # So the filter itself would not do.


@pytest.mark.optimised
def test_the_cost_is_linear_in_the_pixels(example):
    crf, filters = example

    def cost(side):
        image = jax.ShapeDtypeStruct((side, side, 3), np.float32)
        compiled = jax.jit(crf.FILTERS[1]).lower(image, image).compile()
        return [compiled.cost_analysis()["flops"], compiled.memory_analysis().temp_size_in_bytes]

    np.testing.assert_array_less(cost(1000), 1.1 * 100 * np.array(cost(100)))

    # That counts a loop's body once, so the rounds of hashing are counted here, at their worst.
    rounds, hashed = [], filters._hashed

    def counted(rows, salt):
        jax.debug.callback(rounds.append, salt)
        return hashed(rows, salt)

    distinct = np.indices((12,) * 5, np.int32).reshape(5, -1).T
    with mock.patch.object(filters, "_hashed", counted):
        assert_close(jax.jit(filters._first_equal)(distinct), np.arange(len(distinct)))
        jax.effects_barrier()
    assert 1 < len(rounds) <= 6


def test_the_trained_crf_cleans_a_segmentation(example):
    before, after = example[0].main()
    assert before < 0.6 and after > 0.98


def test_bad_arguments_are_refused(example):
    blur, image = example[1].high_dim_filter, normal(3, 4, 1)
    with pytest.raises(ValueError, match="images of one size"):
        blur(image, image[1:], bilateral=True)
    with pytest.raises(ValueError, match="must be positive"):
        blur(image, image, bilateral=False, theta_gamma=0)
