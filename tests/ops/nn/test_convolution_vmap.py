import jax
import pytest

from tests.acceleration.support import kernels, left_to_xla, needs_kernels, with_gradients
from tests.support import assert_close, normal
from tfgrads import nn


@pytest.mark.optimised
@pytest.mark.parametrize("levels", [1, 2])
def test_a_filter_shared_under_vmap_gets_one_gradient(levels):
    x, w = normal(64, 2, 2, 64), normal(3, 3, 64, 64)
    whole = lambda x, w: nn.conv2d(x, w, 1, "SAME")

    def by_example(x, w):
        one = lambda image: whole(image[None], w)[0]
        if levels == 1:
            return jax.vmap(one)(x)
        return jax.vmap(jax.vmap(one))(x.reshape(8, 8, *x.shape[1:])).reshape(x.shape)

    steps = [
        jax.jit(jax.grad(lambda *a, f=f: (f(*a) ** 2).sum(), (0, 1))) for f in (by_example, whole)
    ]
    assert_close(*(step(x, w) for step in steps))
    assert steps[0].lower(x, w).compile().memory_analysis().temp_size_in_bytes < 8 * w.nbytes


@needs_kernels
@pytest.mark.parametrize("data_format", ["NHWC", "NCHW"])
@pytest.mark.parametrize("function, outputs", [(nn.conv2d, 16), (nn.depthwise_conv2d, 1)])
def test_the_same_kernels_run_under_vmap(function, outputs, data_format):
    x, w = normal(3, 16, 16, 16), normal(3, 3, 16, outputs)
    whole = lambda x, w: function(x, w, [1] * 4, "SAME", data_format)
    by_example = jax.vmap(lambda image, w: whole(image[None], w)[0], (0, None))
    plain, mapped = (jax.jit(with_gradients(f)).lower(x, w) for f in (whole, by_example))
    assert set(kernels(mapped)) == set(kernels(plain)) and not left_to_xla(mapped)
    assert ("transpose" in kernels(plain)) == (data_format == "NCHW")
    assert_close(mapped.compile()(x, w), plain.compile()(x, w))
