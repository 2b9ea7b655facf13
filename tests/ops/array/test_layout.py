"""The ops that move elements about, and the functions over them."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.cases.array.layout import CASES
from tests.cases.case import noise_like
from tests.support import assert_close, normal, value_and_vjp
from tfgrads import raw_ops

X, IMAGE = normal(2, 3, 4), normal(2, 4, 2, 4)
MARGINS = [[1, 1], [0, 2]]


def calls(m, x, image):
    """Each function, through either library."""
    v1, widths = m.compat.v1, [[0, 1], [2, 1], [0, 0]]
    return {
        "reshape": [
            m.raw_ops.Reshape(tensor=x, shape=24),
            m.reshape(x[:0], [0, 2, -1]),
            m.reshape(x[:0], [3, -1]),
            m.reshape(x, m.concat([m.shape(x)[:-1], [], [2, -1]], 0)),
            m.reshape(x, m.stack([m.size(x) // 2, m.rank(x) - 1])),
        ],
        "expand_dims": [m.expand_dims(x, [-1]), v1.expand_dims(x, dim=1)],
        "squeeze": [
            m.squeeze(x[:1, :1]),
            m.squeeze(x[:1, :1], 1),
            v1.squeeze(x[:1], squeeze_dims=[0, 0]),
        ],
        "transpose": [
            m.transpose(x),
            m.transpose(x, [-1, 0, 1], True),
            m.transpose(x, m.math.invert_permutation(m.range(2, -1, -1))),
            v1.transpose(x, [1, 0, 2], "name", True),
            m.linalg.matrix_transpose(x),
            m.linalg.adjoint(x),
        ],
        "identities": [m.ensure_shape(x, [2, None, 4]), m.ensure_shape(x, None)],
        "identity_n": m.identity_n([x, np.int32([1, 2]), image]),
        "concat": [m.concat([x, x[:, :1], x[:, :0]], -2), m.concat([x], 0), m.concat(x, 0)],
        "stack": [m.stack([x, x], -1), m.stack([x])],
        "unstack": [m.unstack(x, axis=1), m.unstack(x[:0]), m.unstack(x[:1], 1)],
        "split": [m.split(x, 2, -1), m.split(x, [-1, 1], 1), m.split(x, 1)],
        "pad": [
            m.pad(x, widths),
            m.pad(x, widths, "reflect"),
            v1.pad(x, widths, "SYMMETRIC"),
            m.pad(x, widths, constant_values=x[0, 0, 0]),
        ],
        "slice": [m.slice(x, [1, 3, 1], [1, -1, 2]), m.strided_slice(x, [1, -2], [5, 3])],
        "reverse": [
            m.reverse(x, [0, -1]),
            m.reverse_sequence(x, [2, 3], 1),
            v1.reverse_sequence(x, [2, 0, 4], seq_dim=2, batch_dim=1),
        ],
        "roll": [m.roll(x, -5, 1), m.roll(x, [1, 2], [0, 2])],
        "tile": [
            m.tile(x, [2, 0, 1]),
            m.tile(x, [1, 2, 2]),
            m.broadcast_to(x[:, :1], [2, 2, 3, 4]),
        ],
        "repeat": [
            m.repeat(x, 2),
            m.repeat(x, [2], -1),
            m.repeat(x, [2, 0, 3], 1),
            m.repeat(x, [0, 0], 0),
            m.repeat(x[0, 0, 0], 2, 0),
        ],
        "meshgrid": [m.meshgrid(x[0], x[1, 0], x[0, 0, :2]), m.meshgrid(x, x[0, 0], indexing="ij")],
        "fill": [m.fill([2, 1], x[0, 0, 0]), m.fill(3, x[0, 0, :1])],
        "like": [m.zeros_like(x), m.ones_like(x), v1.ones_like(x, np.int8), v1.zeros_like(x)],
        "depth": [
            m.nn.space_to_depth(image, 2),
            m.nn.depth_to_space(image, 2),
            v1.space_to_depth(image, 2, "name"),
            v1.depth_to_space(image, 2, "name"),
        ],
    }


def real_calls(m, x, image):
    """Those whose TensorFlow kernels take only real numbers."""
    v1 = m.compat.v1
    paddings, crops = m.required_space_to_batch_paddings([3, 4], [2, 3], MARGINS)
    batches = v1.space_to_batch(image, MARGINS, block_shape=2)
    return {
        "required": [paddings, crops, *m.required_space_to_batch_paddings([3], [2])],
        "to_batch": [
            batches,
            m.space_to_batch(x, [2, 3], paddings),
            m.space_to_batch(x, [3], [[0, 0]]),
        ],
        "from_batch": [
            m.batch_to_space(batches, 2, MARGINS),
            m.batch_to_space(x, [2], [[1, 2]]),
            v1.batch_to_space(batches, MARGINS, 2),
        ],
        "linspace": [
            m.linspace(x[0], x[1, 0], 5, axis=-2),
            m.linspace(x[0, 0], 2.0, 1),
            m.linspace(x[0, 0], 2.0, 0),
        ],
        "one_hot": [
            m.one_hot([[1, -1], [3, 0]], 3),
            m.one_hot(np.uint8([255, 1]), 300, axis=0, dtype=np.int32),
            m.one_hot([1], 2, 5),
            m.one_hot([1], 2, None, -1, dtype=np.float16),
            m.one_hot(1, 2, True, False),
        ],
        "constants": [m.zeros([2, 0]), m.zeros(3, np.int8), m.ones([], np.bool_), m.fill([2], 7)],
        "sequence_mask": [m.sequence_mask([1, -2, 3]), m.sequence_mask([[2]], 4, np.float32)],
        "shapes": [
            *m.shape_n([x, image]),
            v1.shape(x),
            v1.size(x[:0]),
            m.rank(1.0),
            m.broadcast_dynamic_shape([2, 1], [3]),
        ],
    }


def assert_same(got, want):
    assert_close(got, want, 1e-6)
    dtypes = [[np.asarray(x).dtype for x in jax.tree.leaves(tree)] for tree in (got, want)]
    assert dtypes[0] == dtypes[1]


def as_dtype(x, dtype):
    if np.issubdtype(dtype, np.complexfloating):
        return (x + 1j * x[::-1]).astype(dtype)
    return x > 0 if dtype is np.bool_ else (x * 20).astype(dtype)


@pytest.mark.parametrize(
    "dtype",
    [np.complex64, *(pytest.param(t, marks=pytest.mark.slow) for t in (np.int32, np.bool_))],
)
def test_functions_match_tensorflow(tf, dtype):
    args = as_dtype(X, dtype), as_dtype(IMAGE, dtype)
    if dtype is np.bool_:  # TensorFlow's MirrorPad has no kernel for them.
        want = calls(tf, *(tf.constant(x, np.int8) for x in args))
        got = jax.jit(lambda *args: calls(tfgrads, *args))(*args)
        assert_close(jax.tree.map(lambda x: x.astype(np.int8), got), want)
    else:
        got = jax.jit(lambda *args: calls(tfgrads, *args))(*args)
        assert_same(got, calls(tf, *map(tf.constant, args)))


def test_functions_of_real_numbers_match_tensorflow(tf):
    got = jax.jit(lambda *args: real_calls(tfgrads, *args))(X, IMAGE)
    assert_same(got, real_calls(tf, tf.constant(X), tf.constant(IMAGE)))


def test_complex_gradients_match_tensorflow(tf):
    def function(m, x):
        return [
            m.linalg.adjoint(x),
            m.tile(x, [1, 2, 1]),
            m.pad(x, [[1, 0], [2, 2], [0, 0]], "REFLECT"),
            m.reverse_sequence(x, [2, 3], 1),
            m.repeat(x, [2, 1], 0),
        ]

    x = tf.constant(as_dtype(X, np.complex64))
    with tf.GradientTape() as tape:
        tape.watch(x)
        outputs = function(tf, x)
    weights = [as_dtype(normal(*y.shape), np.complex64) for y in outputs]
    pull = jax.jit(lambda x, w: jax.vjp(lambda x: function(tfgrads, x), x)[1](w)[0])
    got = pull(x.numpy(), [w.conj() for w in weights]).conj()  # JAX's convention is the conjugate.
    assert_close(got, tape.gradient(outputs, x, list(map(tf.constant, weights))))


def test_parallel_stack():
    np.testing.assert_array_equal(tfgrads.parallel_stack([X[0], X[1]]), X)


@pytest.mark.parametrize("op", ["SpaceToDepth", "DepthToSpace"])
def test_vectorised_channels_agree_with_plain_ones(op):
    def vectorised(x):
        return np.moveaxis(np.reshape(x, (*x.shape[:3], -1, 4)), 3, 1)

    x, move = np.int8(normal(2, 2, 4, 32) * 30), getattr(raw_ops, op)
    got = move(vectorised(x), block_size=2, data_format="NCHW_VECT_C")
    np.testing.assert_array_equal(got, vectorised(move(x, block_size=2)))


@pytest.mark.optimised
def test_sums_of_copies_do_not_stall_in_half_precision():
    def copies(x):
        return [
            tfgrads.fill([10000], x),
            tfgrads.broadcast_to(x, [10000]),
            tfgrads.tile(x[None], [10000]),
            tfgrads.repeat(x, 10000),
            tfgrads.repeat(jnp.stack([x, x]), [10000, 0]),
            tfgrads.pad(jnp.ones(50000, x.dtype), [[0, 10000]], constant_values=x),
            tfgrads.one_hot(np.zeros(10000, int), 1, x),
            raw_ops.TensorStridedSliceUpdate(jnp.ones(10000, x.dtype), [0], [10000], [1], x),
        ]

    sums = jax.jit(jax.jacrev(lambda x: [y.sum() for y in copies(x)]))(jnp.bfloat16(1))
    assert [float(total) for total in sums] == [9984] * 8


@pytest.mark.optimised
def test_pad_value_gradient_keeps_its_digits():
    pad = lambda value: tfgrads.pad(jnp.zeros(1), [[1, 0]], constant_values=value)
    assert value_and_vjp(pad, 1.0, grad=np.float32([1, 1e9]))[1] == (1,)


def test_tensorflow_has_no_gradient_for_these_values(tf):
    """Here they have one, which the sample table checks."""
    value = tf.constant(2.0)
    with tf.GradientTape() as tape:
        tape.watch(value)
        outputs = [
            tf.pad([1.0], [[1, 1]], constant_values=value),
            tf.one_hot([0], 2, value, value),
            tf.raw_ops.LinSpace(start=value, stop=value, num=3),
            tf.range(value, 5.0),
        ]
    assert tape.gradient(outputs, value) is None
    with pytest.raises(LookupError), tf.GradientTape() as tape:
        tape.watch(value)
        tape.gradient(tf.raw_ops.Snapshot(input=value), value)


def test_accepts_what_tensorflow_refuses_but_makes_sense(tf):
    ones = np.ones((0, 2), np.float32)
    for call, want in [
        (lambda ops: ops.ReverseV2(tensor=X, axis=0), X[::-1]),
        (lambda ops: ops.ReverseSequence(input=X, seq_lengths=[4, 4], seq_dim=-1), X[..., ::-1]),
        (
            lambda ops: ops.OneHot(indices=[1], depth=2, on_value=1, off_value=0, axis=-2),
            [[0], [1]],
        ),
        (lambda ops: ops.MirrorPad(input=ones, paddings=[[0, 0]] * 2, mode="REFLECT"), ones),
        (lambda ops: ops.SplitV(value=X, size_splits=[-1], axis=0, num_split=1), [X]),
    ]:
        np.testing.assert_array_equal(call(raw_ops), want)
        with pytest.raises(tf.errors.InvalidArgumentError):
            call(tf.raw_ops)


def test_traced_lengths_and_counts():
    def both(x, n):
        return tfgrads.reverse_sequence(x, n, 1), tfgrads.repeat(x, n, 0, size=5)

    @jax.jit
    def run(n):
        return both(X, n), jax.jacrev(lambda x: [y.sum() for y in both(x, n)])(X)

    assert_close(run(np.int32([2, 3]))[0], both(X, [2, 3]))
    for bad in ([2, 4], [6, -1]):
        (reversed_, repeated), (reversed_grad, repeated_grad) = run(np.int32(bad))
        for y in reversed_[1], reversed_grad[1], repeated, repeated_grad[0]:
            assert np.isnan(y).all()
        assert np.isfinite(reversed_[0]).all() == (bad[0] == 2)


def test_identity_n_override_sees_all_gradients():
    def loss(a, b):
        with tfgrads.gradient_override_map({"IdentityN": lambda op, da, db: (db, da)}):
            a, b = tfgrads.identity_n([a, b])
        return 2 * a + 3 * b

    assert jax.grad(loss, (0, 1))(1.0, 1.0) == (3, 2)


@pytest.mark.slow
def test_raw_ops_take_integers_and_complex_numbers():
    """Each moves the real and imaginary parts, and whole numbers, as it moves floats."""
    cases = [c for c in CASES if c.differentiable and not c.label and c.op != "LinSpace"]

    @jax.jit
    def run(inputs):
        return [case.outputs(x) for case, x in zip(cases, inputs, strict=True)]

    real, imaginary = (noise_like([case.inputs() for case in cases], seed) for seed in (1, 2))
    want = run(real)
    whole = run(jax.tree.map(lambda x: np.asarray(x * 32, np.int16), real))
    assert_same(whole, jax.tree.map(lambda y: np.int16(np.asarray(y) * 32), want))
    got = run(jax.tree.map(lambda a, b: np.asarray(a + 1j * b, np.complex64), real, imaginary))
    for case, z, a, b in zip(cases, got, want, run(imaginary), strict=True):
        unit = -1j if case.op == "ConjugateTranspose" else 1j
        assert_close(z, [np.asarray(x) + unit * np.asarray(y) for x, y in zip(a, b, strict=True)])
