"""The CPU's forms of 3-D pools."""

import jax
import numpy as np
import pytest

from tests.ops.cpu_forms.support import (
    assert_same,
    both_ways,
    needs_kernels,
    with_gradient,
    with_ties,
)
from tests.support import assert_close, normal
from tfgrads import nn
from tfgrads._forms.inspection import chosen

pytestmark = needs_kernels


@pytest.mark.parametrize("data_format", ["NDHWC", "NCDHW"])
@pytest.mark.parametrize("window", [(3, 2, "SAME"), (2, 2, "VALID"), ((5, 1, 2), 1, "SAME")])
def test_a_volume_is_pooled_plane_by_plane(window, data_format):
    x = with_ties(4, 7, 6, 5, 8)
    x[3] = -np.inf
    assert_same(with_gradient(lambda x: nn.max_pool3d(x, *window, data_format)), x)


@pytest.mark.parametrize("data_format", ["NDHWC", "NCDHW"])
@pytest.mark.parametrize("window", [(3, 2, "SAME"), (3, 2, "VALID"), ((5, 1, 2), 1, "SAME")])
def test_overlapping_windows_are_averaged_plane_by_plane(window, data_format):
    average = with_gradient(lambda x: nn.avg_pool3d(x, *window, data_format))
    assert_close(*both_ways(average, normal(4, 7, 6, 5, 8)))


@pytest.mark.parametrize(
    "pool, stride", [(nn.avg_pool3d, 2), (nn.avg_pool3d, 1), (nn.max_pool3d, 1)]
)
def test_a_volume_is_left_to_xla_where_one_pass_is_quicker(pool, stride):
    step = jax.jit(with_gradient(lambda x: pool(x, 2, stride, "VALID")))
    assert not chosen(step.lower(normal(4, 7, 6, 5, 8)))
