"""Past a limit a call is refused; below it, memory follows the work and not an attribute."""

import jax
import numpy as np
import pytest

import tfgrads
from tests.support import assert_close, normal, value_and_vjp
from tfgrads import image, nn, raw_ops
from tfgrads._forms import TPU
from tfgrads._forms.form import REFERENCE
from tfgrads._ops.image import resampling, scale_and_translate

X, W = normal(2, 8, 8, 16), normal(3, 3, 16, 16)
HUGE = [1, 10**6, 10**6, 10**6, 1]


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: nn.conv2d(X, W, [10**9, 1], "SAME"), "conv2d: strides .* 1048584"),
        (lambda: nn.conv2d(X, W, 1, "SAME", dilations=[2**60, 1]), "conv2d: dilations.* 1048584"),
        (lambda: nn.conv2d(X, W, 1, [[0, 0], [0, 10**9], [0, 0], [0, 0]]), "conv2d: padding"),
        (lambda: nn.max_pool2d(X, 10**9, 1, "SAME"), "MaxPool: ksize .* 1048584"),
        (lambda: tfgrads.math.segment_sum([1.0], [2**61]), "SegmentSum: num_segments .* limit"),
        (lambda: image.resize(X, (2**30, 1)), ": size must be at most 16777216"),
        (lambda: tfgrads.tile(X, [2**15] * 4), "Tile: .* multiples, must be at most 1099511627776"),
        (lambda: raw_ops.LinSpace(0.0, 1.0, 2**60), "LinSpace: one of num is too large"),
        (
            lambda: tfgrads.extract_volume_patches(X[None], HUGE, [1] * 5, "SAME"),
            "ExtractVolumePatches: .*ksizes.* limit",
        ),
        (lambda: tfgrads.one_hot(np.array([2**32 + 1]), 3), "OneHot: indices must fit in int32"),
        (lambda: tfgrads.recompute_grad(tfgrads.abs)(np.int64(2**32)), "must fit in int32"),
        (
            lambda: tfgrads.recompute_grad(lambda x, is_recomputing: x)(np.int64(2**32)),
            "must fit in int32",
        ),
    ],
)
def test_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_wrapped_function_gets_a_long_integer_whole():
    assert tfgrads.recompute_grad(abs)(np.int64(-(2**32))) == 2**32


def test_a_long_segment_id_is_refused_with_x64(x64):
    with pytest.raises(ValueError, match=r"SegmentSum: num_segments .* limit"):
        tfgrads.math.segment_sum([1.0], np.array([2**61]))


@pytest.mark.parametrize("pool, reduce", [(nn.max_pool2d, "max"), (nn.avg_pool2d, "mean")])
def test_a_window_far_larger_than_the_image(pool, reduce, path):
    plain = lambda x: 0 * x + getattr(x, reduce)((1, 2), keepdims=True)
    assert_close(value_and_vjp(lambda x: pool(x, 10**6, 1, "SAME"), X), value_and_vjp(plain, X))


@pytest.mark.parametrize("path", ["cpu", REFERENCE], indirect=True)
def test_strides_and_dilations_far_larger_than_the_image(path):
    dilated = lambda x, w: nn.conv2d(x, w, 1, "SAME", dilations=10**5)
    assert_close(value_and_vjp(dilated, X, W), value_and_vjp(lambda x, w: x @ w[1, 1], X, W))
    strided = lambda stride: lambda x, w: nn.conv2d(x, w, [stride, 1], "SAME")
    assert_close(value_and_vjp(strided(10**6), X, W), value_and_vjp(strided(8), X, W))


@pytest.mark.optimised
@pytest.mark.slow
@pytest.mark.parametrize(
    "method, ratio", [("lanczos3", 0.5), ("gaussian", 3), ("area", 0.04), ("bilinear", 12)]
)
@pytest.mark.parametrize("path", [REFERENCE, TPU], indirect=True)
def test_resizing_needs_memory_in_proportion(method, ratio, path):
    def memory(width):
        resize = lambda x: image.resize(x, (4, int(width * ratio)), method, antialias=ratio < 1)
        step = jax.jit(lambda x: jax.vjp(resize, x)[1](resize(x)))
        x = jax.ShapeDtypeStruct((1, 4, width, 3), np.float32)
        return step.lower(x).compile().memory_analysis().temp_size_in_bytes

    assert memory(300_000) < 11 * memory(30_000)


@pytest.mark.slow
@pytest.mark.parametrize("scale, shift", [(0.5, 0), (0.11, 7), (2.3, -400), (-1, 0)])
def test_tiles_and_gathers_match_the_dense_matrix(scale, shift, monkeypatch):
    x, grad = normal(2, 3, 700, 2), normal(2, 3, 300, 2)
    x[0, 0, 350, 0], x[1, 1, 10, 1] = np.nan, np.inf

    def run(scale):
        placement = jax.numpy.stack([1, scale]), np.float32([0, shift])
        return (
            value_and_vjp(
                lambda x: raw_ops.ScaleAndTranslate(x, (3, 300), *placement), x, grad=grad
            ),
            value_and_vjp(lambda x: image.resize(x, (3, 30), "area"), x),
        )

    want = jax.jit(lambda scale: run(scale))(np.float32(scale))
    for module in (resampling, scale_and_translate):
        monkeypatch.setattr(module, "MOST_DENSE", 100)
    jax.clear_caches()
    try:
        lowered = jax.jit(lambda scale: run(scale)).lower(np.float32(scale))
        assert "300x700" not in lowered.as_text()
        assert_close(lowered.compile()(np.float32(scale)), want)
    finally:
        jax.clear_caches()
