import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.support import assert_close, assert_ulps, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import (
    IndexedSlices,
    add_n,
    clip_by_global_norm,
    clip_by_norm,
    convert_to_tensor,
    scalar_mul,
)

SLICES = IndexedSlices(normal(4, 3), [2, 0, 2, 4], (5, 3))
DENSE = np.stack(
    [
        SLICES.values[1],
        np.zeros(3),
        SLICES.values[0] + SLICES.values[2],
        np.zeros(3),
        SLICES.values[3],
    ]
)
both_clips = pytest.mark.parametrize(
    "clip", [clip_by_norm, lambda t, c: clip_by_global_norm([t], c)[0][0]]
)


def test_arithmetic_stays_sparse():
    result = jax.jit(lambda s: add_n([scalar_mul(3, s), -s]))(SLICES)
    assert isinstance(result, IndexedSlices) and result.dense_shape == (5, 3)
    assert_close(convert_to_tensor(result), 2 * DENSE)
    assert_close(add_n([SLICES, jnp.ones((5, 3))]), DENSE + 1)


@pytest.mark.optimised
def test_long_half_precision_sums_do_not_stall():
    assert (
        convert_to_tensor(IndexedSlices(jnp.ones(10000, jnp.bfloat16), np.zeros(10000, int), [1]))
        == 9984
    )
    assert add_n([jnp.bfloat16(256), *[jnp.bfloat16(1)] * 4]) == 260


@both_clips
def test_duplicate_indices_add_up(clip):
    clipped = clip(IndexedSlices([[3.0], [3.0]], [0, 0], (2, 1)), 5)
    assert isinstance(clipped, IndexedSlices)
    assert_close(convert_to_tensor(clipped), np.array([[5.0], [0]]))


@pytest.mark.parametrize("axes", [None, 0, [1], [0, -1]])
def test_sparse_clipping_is_dense_clipping(axes):
    assert_close(convert_to_tensor(clip_by_norm(SLICES, 0.9, axes)), clip_by_norm(DENSE, 0.9, axes))


@pytest.mark.optimised
@both_clips
@pytest.mark.parametrize(
    ("t", "limit"),
    [
        (np.float16([300, 400]), 1),
        (np.float32([3e20, 4e20]), 1),
        (np.float32([2.4e38, 3.2e38]), 1),
        (np.float32([3e-30, 4e-30]), 1e-31),
    ],
)
def test_intermediates_do_not_overflow(clip, t, limit):
    assert_ulps(clip(t, limit), np.array([0.6, 0.8]) * limit, 2)


@both_clips
def test_zero_input_has_the_identity_gradient(clip):
    assert jax.jacrev(clip)(jnp.zeros(2), 1.0).tolist() == [[1, 0], [0, 1]]
    assert clip(jnp.zeros(2), 0).tolist() == [0, 0]
    assert clip(jnp.zeros(0), 1).shape == (0,)


@pytest.mark.parametrize("limit", [-1, 0.5, 5, 9, np.inf])
def test_values_and_gradients_match_tensorflow(tf, limit):
    t, grad = np.float32([[3, 4], [0.1, -0.2]]), normal(2, 2)
    for call in (
        lambda lib: lambda t: lib.clip_by_norm(t, max(float(limit), 0.25), [1]),
        lambda lib: (
            lambda t: lib.clip_by_global_norm([t[0, :1], None, t[0, 1:]], float(limit))[0][2] * t
        ),
        lambda lib: (
            lambda t: lib.clip_by_global_norm(
                [t], float(limit), use_norm=lib.convert_to_tensor(7.0)
            )[0][0]
        ),
    ):
        assert_close(
            value_and_vjp(call(tfgrads), t, grad=grad), tf_value_and_vjp(tf, call(tf), t, grad=grad)
        )


def test_global_norm_of_a_pytree():
    tree = {
        "dense": jnp.bfloat16([3, 0]),
        "none": None,
        "nested": (IndexedSlices([2.0, 2.0], [1, 1]), [0.0]),
    }
    clipped, norm = clip_by_global_norm(tree, 2.5)
    assert norm == tfgrads.linalg.global_norm(tree) == 5
    assert clipped["none"] is None and clipped["dense"].dtype == jnp.bfloat16
    assert_close(clipped, [np.array([1.5, 0]), np.ones(2), np.ones(2, int), np.zeros(1)])
    assert clip_by_global_norm([None], 1) == ([None], 0)
    assert np.isnan(clip_by_global_norm([[np.inf], [1.0]], 1)[0]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: IndexedSlices([1.0], [0, 1]), r"IndexedSlices: indices must have shape \(1,\)"),
        (lambda: IndexedSlices([1.0], [-1], [2]), r"IndexedSlices: indices must be in \[0, 2\)"),
        (
            lambda: IndexedSlices([1.0], [0], [2, 2]),
            "IndexedSlices: dense_shape must have rows like",
        ),
        (
            lambda: convert_to_tensor(IndexedSlices([1.0], [0])),
            "convert_to_tensor: value needs a dense_shape",
        ),
        (lambda: scalar_mul([1, 2], SLICES), "scalar_mul: scalar must have rank 0"),
        (lambda: scalar_mul(2.0, jnp.arange(2)), "scalar_mul: scalar must have the dtype of x"),
        (lambda: add_n([]), "add_n: inputs must be a list of one or more"),
        (lambda: add_n([[1.0], [1.0, 2]]), r"add_n: inputs\[1\] must have shape \(1,\)"),
        (
            lambda: add_n([SLICES, IndexedSlices(normal(1, 3), [0], (6, 3))]),
            "add_n: inputs must all have one shape",
        ),
        (lambda: clip_by_norm([1, 2], 1), "clip_by_norm: t must have a floating-point"),
        (lambda: clip_by_norm([3.0, 4], -1), "clip_by_norm: clip_norm must be at least 0"),
        (lambda: clip_by_norm([3.0, 4], np.nan), "clip_by_norm: clip_norm must be at least 0"),
        (lambda: clip_by_norm([1.0], 1, 1), "clip_by_norm: axes must be in"),
        (lambda: clip_by_norm([1.0], [1, 2]), "clip_by_norm: clip_norm must broadcast"),
        (
            lambda: clip_by_global_norm([1.0], [1, 2]),
            "clip_by_global_norm: clip_norm must have rank 0",
        ),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
