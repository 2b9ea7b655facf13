"""The CPU's forms of pointwise functions, summaries and scans."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tfgrads
from tests.ops.cpu_forms.support import SPECIAL, any_floats, both_ways, needs_kernels, with_gradient
from tests.support import assert_close, assert_ulps, normal
from tfgrads import image, nn
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.inspection import chosen
from tfgrads._forms.settings import forced

pytestmark = needs_kernels


@pytest.mark.optimised
@pytest.mark.parametrize("name", ["sin", "cos", "tan", "atan", "asin", "acos"])
def test_angles_are_rounded_well_at_any_size(name):
    near_zeros = np.float32(np.arange(1, 2000) * np.pi / 2)
    x = np.concatenate(
        [any_floats(20_000), normal(5000), near_zeros, np.float32([16367173 * 2.0**72])]
    )
    x = x[np.abs(x) <= 1] if name in ("asin", "acos") else x
    exact = getattr(np, name)(np.float64(x))
    assert_ulps(both_ways(getattr(tfgrads.math, name), x)[0], exact, 0.6)
    got, want = both_ways(getattr(tfgrads.math, name), np.tile(SPECIAL, 256))
    assert_close(got, want, 1e-7)
    assert_array_equal(np.signbit(got[2:4]), np.signbit(want[2:4]))


@pytest.mark.optimised
def test_atan2_in_every_quadrant_and_on_the_axes():
    y, x = (np.tile(side.ravel(), 16) for side in np.meshgrid(SPECIAL[:7], SPECIAL[:7]))
    y, x = np.concatenate([y, normal(4000)]), np.concatenate([x, normal(4000, seed=1)])
    got, exact = both_ways(tfgrads.atan2, y, x)[0], np.arctan2(np.float64(y), x)
    assert_ulps(got, exact, 0.6)
    assert_array_equal(np.signbit(got[exact == 0]), np.signbit(exact[exact == 0]))


SUMMARIES = {
    "norm": lambda x: tfgrads.norm(x, axis=1),
    "l2_normalize": lambda x: nn.l2_normalize(x, 1),
    "clip_by_norm": lambda x: tfgrads.clip_by_norm(x, 2.0),
    "logsumexp": lambda x: tfgrads.reduce_logsumexp(x, 1),
    "variance": lambda x: tfgrads.math.reduce_variance(x, 0),
    "mean": lambda x: nn.moments(x, [1])[0],
    "cumulative_logsumexp": lambda x: tfgrads.math.cumulative_logsumexp(x, 0, True, True),
    "standardization": lambda x: image.per_image_standardization(x.reshape(2, 16, 32, 4)),
    "contrast": lambda x: image.adjust_contrast(x.reshape(2, 16, 32, 4), 3.0),
}


@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.parametrize("name", SUMMARIES)
def test_a_quick_summary_gives_way_on_extreme_input(name):
    x, f = normal(8, 512), jax.jit(with_gradient(SUMMARIES[name]))
    holed, spoiled = x.copy(), x.copy()
    holed[0], holed[1, ::2], spoiled[2, 3] = 0, -np.inf, np.nan
    assert chosen(f.lower(x))
    for given in (x, 1e30 * x, 1e-30 * x, 1e4 + x, 40 * x, x - 6.7, holed, spoiled):
        with forced(REFERENCE):
            want = f(given)
        assert_close(f(given), want, 2e-6)


@pytest.mark.parametrize("scan", [tfgrads.cumsum, tfgrads.math.cumprod])
def test_scans_by_pairs(scan):
    x = 1 + normal(9, 500) / 8
    assert_close(*both_ways(with_gradient(lambda x: scan(x, 0, True, True)), x))


@pytest.mark.parametrize("hole", [1, 0, np.inf])
def test_a_segments_product_is_divided_only_if_it_can_be(hole):
    x, ids = 1 + normal(16, 200) / 8, np.int32([0, 3, -1, 3] * 4)
    x[1, 0] = hole
    assert_close(
        *both_ways(with_gradient(lambda x: tfgrads.math.unsorted_segment_prod(x, ids, 4)), x)
    )


def test_an_inverse_transform_of_several_axes_at_once():
    spectrum = normal(3, 6, 5) + 1j * normal(3, 6, 5, seed=1)
    assert_close(*both_ways(tfgrads.signal.irfft2d, spectrum))


@pytest.mark.optimised
def test_inverse_roots_keep_their_signs_and_digits():
    x = np.abs(any_floats(5000))
    assert_ulps(jax.jit(tfgrads.math.rsqrt)(x), np.float64(x) ** -0.5, 1.5)
    want = np.float32([np.nan, np.nan, -np.inf, np.inf, 1, 0, np.nan, np.nan])
    assert_array_equal(jax.jit(tfgrads.math.rsqrt)(SPECIAL), want)
