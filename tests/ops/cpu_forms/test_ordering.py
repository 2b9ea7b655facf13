"""The CPU's forms of sorting and selecting."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.ops.cpu_forms.support import (
    RNG,
    any_floats,
    assert_same,
    needs_kernels,
    with_ties,
)
from tests.support import assert_close, normal, value_and_vjp
from tfgrads import nn, raw_ops
from tfgrads._forms.inspection import chosen

pytestmark = needs_kernels


@pytest.mark.parametrize("direction", ["ASCENDING", "DESCENDING"])
@pytest.mark.parametrize(("axis", "dtype"), [(0, np.float32), (1, jnp.bfloat16)])
def test_sorting_keeps_ties_in_order(direction, axis, dtype):
    x = with_ties(30, 140).astype(dtype)
    assert_same(lambda x: tfgrads.argsort(x, axis, direction), x)
    sort = functools.partial(tfgrads.sort, axis=axis, direction=direction)
    assert_same(lambda x: jax.tree.map(jnp.float32, (sort(x), value_and_vjp(sort, x))), x)


def test_a_sort_is_differentiated_twice_after_vmap():
    def curvature(sort):
        each = jax.jit(jax.vmap(lambda x: sort(x, axis=0) ** 3, 1, 1))
        slope = jax.grad(lambda x: (each(x) * normal(*x.shape, seed=1)).sum())
        return jax.grad(lambda x: (slope(x) ** 2).sum())(normal(5, 5, 5))

    assert_close(curvature(tfgrads.sort), curvature(jnp.sort))


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.uint32])
def test_sorting_integers_over_their_whole_range(dtype):
    ends = np.iinfo(dtype)
    x = RNG(0).choice(np.array([ends.min, ends.max, ends.max // 2, 0, 1], dtype), (3, 1000))
    assert_same(lambda x: [tfgrads.argsort(x, 1, way) for way in ("ASCENDING", "DESCENDING")], x)


@pytest.mark.parametrize("find", [tfgrads.argmax, tfgrads.argmin])
@pytest.mark.parametrize("axis", [0, 1])
def test_the_first_extreme_or_nan_is_found(find, axis):
    x = with_ties(140, 140)
    assert_same(jax.vmap(lambda x: find(x, axis)), np.stack([x, x.T]))


def test_selecting_by_rank():
    x = with_ties(30, 140)
    assert_same(lambda x: [raw_ops.NthElement(x, 9, reverse=r) for r in (False, True)], x)
    assert_same(lambda x: [nn.approx_min_k(x, 7, 0).values, nn.approx_max_k(x, 7).values], x)


@pytest.mark.parametrize(
    "x",
    [with_ties(4, 200).ravel(), RNG(0).integers(-300, 300, 900, np.int32) << 20],
    ids=["floats", "integers"],
)
def test_hashing_finds_the_distinct_entries(x):
    assert_same(lambda x: tfgrads.unique_with_counts(x, size=len(x)), x)


def test_a_traced_permutation_is_checked():
    invert = jax.jit(tfgrads.math.invert_permutation)
    assert invert(np.int32([2, 0, 1])).tolist() == [1, 2, 0]
    for bad in ([2, 0, 0], [3, 0, 1], [-1, 0, 1]):
        assert invert(np.int32(bad)).tolist() == [-1] * 3


@pytest.mark.parametrize("dtype", [np.float32, jnp.bfloat16, np.int8, np.int32, np.uint32])
def test_long_rows_are_sorted_by_their_digits(dtype):
    if jnp.issubdtype(dtype, jnp.floating):
        x = np.stack([with_ties(4, 600).ravel(), any_floats(4000)[:2400]]).astype(dtype)
    else:
        ends = np.iinfo(dtype)
        x = RNG(0).integers(ends.min, ends.max, (3, 2400), dtype, endpoint=True)
        x[0, ::3], x[0, 1::3], x[1] = ends.min, ends.max, 7

    def orders(x):
        return [tfgrads.argsort(x.T, 0, way) for way in ("ASCENDING", "DESCENDING")]

    assert "radix" in chosen(jax.jit(orders).lower(x))
    assert_same(orders, x)
    assert_same(jax.vmap(orders), x)


def test_long_rows_of_64_bits_are_sorted_by_their_digits():
    with jax.enable_x64(True):
        assert_same(tfgrads.argsort, RNG(0).integers(-(2**63), 2**63, 2400))
        assert_same(tfgrads.argsort, np.float64(with_ties(4, 600).ravel()) * 1e200)
