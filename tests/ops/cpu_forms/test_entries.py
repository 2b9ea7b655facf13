"""The CPU's forms that find, move and merge entries."""

import functools

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tfgrads
from tests.ops.cpu_forms.support import (
    RNG,
    assert_same,
    both_ways,
    needs_kernels,
    with_gradient,
)
from tests.support import assert_close, normal, value_and_vjp
from tfgrads import raw_ops

pytestmark = needs_kernels


@pytest.mark.parametrize(("side", "is_sorted"), [(50, False), (50, True), (2**30, False)])
def test_entries_are_ordered_whatever_their_range(side, is_sorted):
    indices = RNG(0).integers(0, side, (900, 3), np.int32)
    indices = indices[np.lexsort(indices.T[::-1])] if is_sorted else indices
    assert_same(lambda *x: raw_ops.SparseReorder(*x, (side,) * 3), indices, normal(900))


@pytest.mark.parametrize("shifts", [(3, -2), (0, 41), (40, 1, -100), (-1, 83, 7)])
def test_a_roll_by_blocks_is_numpys_and_its_gradient_rolls_back(shifts):
    x, axes = normal(40, 41, 43), (0, 1, -1)[: len(shifts)]
    roll = functools.partial(tfgrads.roll, shift=shifts, axis=axes)
    assert_same(roll, x)
    rolled, pull_back = jax.vjp(roll, x)
    assert_array_equal(rolled, np.roll(x, shifts, axes))
    assert_array_equal(pull_back(rolled)[0], x)


@pytest.mark.parametrize("size", [1, 900, 3000])
@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_true_flags_are_found_in_one_pass(share, size):
    x = normal(30, 100) * (RNG(1).random((30, 100)) < share)
    assert_same(lambda x: tfgrads.where(x, size=size), x)
    assert_same(with_gradient(lambda x: tfgrads.boolean_mask(x, x != 0, size=size)), x)


def many_entries(seed, count, is_sorted, side=60):
    """With duplicates, and padding at the end."""
    indices = RNG(seed).integers(0, side, (count, 2), np.int32)
    indices = indices[np.lexsort(indices.T[::-1])] if is_sorted else indices
    indices[-5:] = side
    return tfgrads.SparseTensor(indices, normal(count, seed=seed), (side, side))


@pytest.mark.parametrize(("is_sorted", "side"), [(True, 60), (False, 60), (True, 2**30)])
def test_entries_are_merged_if_they_are_in_order(is_sorted, side):
    def results(a, b):
        found = tfgrads.sparse.add(a, b), tfgrads.sparse.maximum(b, a), tfgrads.sparse.transpose(b)
        return [(x.indices, x.values) for x in found]

    assert_same(results, many_entries(0, 300, True, side), many_entries(1, 2500, is_sorted, side))


@pytest.mark.optimised
def test_scalar_loops_are_compiled_whole():
    """Otherwise they would be far slower than the steps that they replace."""
    a, b = many_entries(0, 3000, True), many_entries(1, 3000, True)

    def run(a, b):
        return tfgrads.sparse.add(a, b).values, tfgrads.where(a.values, size=100)

    assert jax.jit(run).lower(a, b).compile().as_text().count("xla_cpu_small_call") == 3


@pytest.mark.parametrize("bad", [None, "index", "id"])
def test_rows_are_looked_up_and_summed_in_blocks(bad):
    indices, ids = RNG(0).integers(0, 50, 3001), np.sort(RNG(1).integers(0, 900, 3001))
    indices[7], ids[-1] = 50 if bad == "index" else 3, 900 if bad == "id" else 899

    def run(table, indices, ids):
        return value_and_vjp(lambda x: tfgrads.sparse.segment_mean(x, indices, ids, 900), table)

    assert_close(*both_ways(run, normal(50, 40), indices, ids))
