import re

import hypothesis
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import strategies as st

import tfgrads
from tests.support import assert_close, normal
from tfgrads import raw_ops

X = normal(3, 4, 5)


@st.composite
def indexings(draw):
    """A shape, and arguments of StridedSlice that need not fit it."""
    count = draw(st.integers(0, 4))
    entries = lambda values: np.int32(draw(st.lists(values, min_size=count, max_size=count)))
    bits = st.integers(0, 31)
    return draw(st.lists(st.sampled_from([5, 4, 3, 1, 0]), min_size=1, max_size=4)), {
        "begin": entries(st.integers(-6, 6)),
        "end": entries(st.integers(-6, 6)),
        "strides": entries(st.sampled_from([1, 2, -1, -2, 3, -7])),
        "begin_mask": draw(bits),
        "end_mask": draw(bits),
        "ellipsis_mask": draw(st.sampled_from([0, 0, 1, 2, 4])),
        "new_axis_mask": draw(bits) & draw(bits),
        "shrink_axis_mask": draw(bits) & draw(bits),
    }


def read_and_write(ops, x, index):
    y = ops.StridedSlice(input=x, **index)
    return [
        y,
        ops.StridedSliceGrad(shape=list(x.shape), dy=y, **index),
        ops.TensorStridedSliceUpdate(input=x, value=-y, **index),
    ]


@pytest.mark.slow
@hypothesis.settings(max_examples=60)
@hypothesis.given(indexings())
def test_any_masks_match_tensorflow(tf, indexing):
    shape, index = indexing
    x = np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(shape)
    ours = jax.jit(lambda x: read_and_write(raw_ops, x, index))
    try:
        want = read_and_write(tf.raw_ops, tf.constant(x), index)
    except tf.errors.InvalidArgumentError:
        with pytest.raises(ValueError, match=r"^StridedSlice: "):
            ours(x)
    else:
        assert_close(ours(x), want)


def at(x, i):
    """Calls with a start `i`: as a whole array where that is enough, or else as part of a list."""
    array = jnp.stack if isinstance(i, jax.Array) else list
    column = {"begin": array([0, i]), "end": array([0, i + 1]), "strides": [1, 1]}
    column |= {"begin_mask": 1, "end_mask": 1, "shrink_axis_mask": 2}
    mixed = {"begin": [1, i, 4], "end": [3, i + 1, 0], "strides": [1, 1, -2], "shrink_axis_mask": 2}
    return [
        *read_and_write(raw_ops, x, column),
        *read_and_write(raw_ops, x, mixed),
        tfgrads.slice(x, array([1, i, 0]), [2, 1, 5]),
        tfgrads.slice(x, [1, i, 0], [-1, 1, -1]),
        tfgrads.roll(x, array([i, 1]), [1, 2]),
        tfgrads.roll(x, i, 0),
    ]


def with_derivatives(x, i):
    outputs, pullback = jax.vjp(lambda x: at(x, i), x)
    return outputs, pullback(outputs), jax.jvp(lambda x: at(x, i), (x,), (x * x,))[1]


@pytest.mark.slow
def test_traced_starts_agree_with_concrete_ones():
    want = jax.jit(lambda x: [with_derivatives(x, i) for i in (0, 3)])(X)
    want = jax.tree.map(lambda *ys: np.stack(ys), *want)
    for over in jax.vmap, lambda f: lambda starts: jax.lax.map(f, starts):
        assert_close(jax.jit(over(lambda i: with_derivatives(X, i)))(np.int32([0, 3])), want)


def test_traced_start_outside_the_array_gives_nan():
    @jax.jit
    def run(i):
        reads = [
            lambda x: tfgrads.strided_slice(x, [i], [0], shrink_axis_mask=1),
            lambda x: tfgrads.slice(x, [i], [2]).sum(),
            lambda x: raw_ops.TensorStridedSliceUpdate(
                x, [i], [0], [1], x[0], shrink_axis_mask=1
            ).sum(),
        ]
        return [jax.value_and_grad(read)(jnp.float32([1, 2, 4])) for read in reads]

    nan = np.nan
    for i, want in {
        1: [2, 6, 6],
        2: [4, nan, 4],
        -1: [4, nan, 4],
        3: [nan] * 3,
        -4: [nan] * 3,
    }.items():
        values, grads = zip(*run(i))
        np.testing.assert_array_equal(values, want)
        np.testing.assert_array_equal(np.isnan(grads).any(1), np.isnan(want))
    assert jax.jit(lambda i: tfgrads.slice([5, 6], [i], [1]))(2) == 0


@pytest.mark.parametrize("traced", [False, True])
def test_override_applies(traced):
    def first(x, i):
        gradient = lambda op, grad: (jnp.full(2, 7.0) + op.inputs[1][0], None, None)
        with tfgrads.gradient_override_map({"Slice": gradient}):
            return tfgrads.slice(x, [i], [1])[0]

    grad = jax.jit(jax.grad(first), static_argnums=() if traced else 1)(np.zeros(2, np.float32), 1)
    np.testing.assert_array_equal(grad, [8, 8])


def test_slices_a_symbolic_axis():
    def parts(x):
        return [
            tfgrads.strided_slice(x, [1], [0], end_mask=1),
            tfgrads.strided_slice(x, [0], [-4], [-1], begin_mask=1),
            tfgrads.strided_slice(x, [-1], [0], shrink_axis_mask=1),
            tfgrads.slice(x, [1], [-1]),
        ]

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), np.float32)
    x = normal(6)
    got = jax.export.export(jax.jit(parts))(spec).call(x)
    assert_close(got, [x[1:], x[:-4:-1], x[-1], x[1:]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tfgrads.slice(X, [0, 0], [1, 1]), "begin must have one entry for each axis"),
        (lambda: tfgrads.slice(X, [0, -1, 0], [1, 1, 1]), "begin must be at least 0"),
        (lambda: tfgrads.slice(X, [2, 0, 0], [2, 1, 1]), "stay within axis 0 of input (3, 4, 5)"),
        (lambda: tfgrads.strided_slice(X, [0], [1], [0]), "strides must be nonzero"),
        (lambda: tfgrads.strided_slice(X, [0], [1, 2]), "end must have one entry"),
        (lambda: tfgrads.strided_slice(X, [3], [4], shrink_axis_mask=1), "in [-3, 3), got 3"),
        (lambda: tfgrads.strided_slice(X, [0, 0], [1, 1], ellipsis_mask=3), "at most one bit"),
        (lambda: tfgrads.strided_slice(X, [0] * 4, [1] * 4), "at most the 3 axes"),
        (lambda: raw_ops.StridedSliceGrad([3], [0], [2], [1], [1.0]), "dy must have shape (2,)"),
        (lambda: raw_ops.TensorStridedSliceUpdate(X, [0], [1], [1], X), "value must broadcast"),
    ],
)
def test_bad_values(call, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda i: tfgrads.slice([1, 2], [i], [-1]), "Slice: begin must be concrete"),
        (lambda i: tfgrads.slice([1, 2], [0], [i]), "Slice: size must be concrete"),
        (lambda i: tfgrads.strided_slice(X, [0], [i]), "StridedSlice: end[0] must be concrete"),
        (lambda i: tfgrads.roll(X, i / 2, 0), "Roll: shift must have an integer dtype"),
    ],
)
def test_bad_traced_values(call, message):
    with pytest.raises(TypeError, match=re.escape(message)):
        jax.jit(call)(1)
