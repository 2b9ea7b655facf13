"""The CPU's forms of keyed draws."""

import jax
import numpy as np
import pytest

import tfgrads
from tests.ops.cpu_forms.support import assert_same, needs_kernels
from tests.support import normal
from tfgrads import nn

pytestmark = needs_kernels


@pytest.mark.parametrize("is_partitionable", [True, False])
def test_keyed_draws_are_jaxs_own(is_partitionable):
    key, logits, random = jax.random.key(7), normal(33, 150), tfgrads.random
    with jax.threefry_partitionable(is_partitionable):
        assert_same(lambda key: random.uniform((3, 41, 19), key=key), key)
        assert_same(lambda key: random.shuffle(np.arange(3000), key=key), key)
        assert_same(lambda key: random.categorical(logits, 2, key=key), key)
        keys = jax.random.split(key, 2)
        assert_same(jax.vmap(lambda key: nn.dropout(logits, 0.5, key=key)), keys)
