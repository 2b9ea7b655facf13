"""A graph's 64-bit arithmetic gives TensorFlow's answers without JAX's x64 mode, or is refused."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.importer.support import variables_gradient
from tests.support import assert_close, normal

ONE, TIMES = np.float32(1), np.int32([1_700_000_001, 1_700_000_064, 7])


def doubled_until(tf, x):
    return tf.while_loop(lambda x: x < 2**40, lambda x: [2 * x], [x])[0]


CASES = {
    "float64": lambda tf, t: tf.cast(tf.cast(t, tf.float64) - 1.7e9, tf.float32),
    "product": lambda tf, t: tf.cast(t, tf.int64) * 1000003 % 97,
    "sum": lambda tf, t: tf.reduce_sum(tf.cast(t, tf.int64)),
    "sentinel": lambda tf, t: tf.reduce_min(tf.where(t > 7, tf.cast(t, tf.int64), tf.int64.max)),
    "shift": lambda tf, t: tf.bitwise.left_shift(tf.cast(t, tf.int64), 20) // 3,
    "from float": lambda tf, t: tf.cast(tf.cast(t, tf.float32) * 4, tf.int64),
    "loop": lambda tf, t: doubled_until(tf, tf.cast(t[2], tf.int64)),
    "constant": lambda tf, t: tf.constant(2**31, tf.int64),
}


@pytest.mark.parametrize("case", CASES)
def test_results_are_tensorflows(tf, case):
    function = lambda t: CASES[case](tf, t)
    apply, variables = tfgrads.from_tf(function, TIMES)
    run, want = lambda t: apply(variables, t)[0], function(tf.constant(TIMES)).numpy().tolist()
    for way in (run, jax.jit(run), lambda t: pickle.loads(pickle.dumps(apply))(variables, t)[0]):
        assert np.asarray(way(TIMES)).tolist() == want
    assert np.asarray(jax.jit(jax.vmap(run))(TIMES[None])).tolist() == [want]
    with jax.enable_x64():
        assert run(TIMES.copy()).tolist() == want


def test_labels_and_indices_need_no_more_bits(tf):
    def function(logits, labels):
        loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
        return tf.gather(loss, labels), tf.argmax(logits, 1) + 1, tf.shape(logits, tf.int64) * 2

    args = normal(2, 3), np.int64([1, 0])
    apply, variables = tfgrads.from_tf(function, *args)
    assert "64" not in str(jax.make_jaxpr(apply)(variables, *args).jaxpr.eqns[-1].primitive)
    assert [y.dtype for y in apply(variables, *args)[0]] == [np.float32, np.int32, np.int32]
    with pytest.raises(ValueError, match=r"args\[1\] must fit in int32"):
        apply(variables, args[0], np.int64([2**40, 0]))


def test_derivatives_are_taken_in_64_bits(tf):
    w = tf.Variable(np.float64(1e9 + 1), name="w")
    function = lambda x: tf.cast((tf.cast(x, tf.float64) + w - 1e9) ** 3, tf.float32)
    apply, variables = tfgrads.from_tf(function, ONE)
    run = lambda x: apply(variables, x)[0]
    for transform in (lambda f: f, jax.jit):
        orders = run, jax.grad(run), jax.jacfwd(jax.grad(run)), jax.grad(jax.grad(run))
        assert [transform(f)(2.0) for f in orders] == [27, 27, 18, 18]
    assert variables_gradient(apply, variables, 2.0) == {"w": 27}
    assert apply(variables | {"trainable": {"w": np.float32(1e9 + 64)}}, 0.0)[0] == 64**3
    exported = jax.export.export(jax.jit(run))(ONE)
    assert exported.call(2 * ONE) == 27


@pytest.mark.parametrize("platforms", [["cpu"], ["tpu", "cpu"]])
def test_an_export_may_have_symbolic_sizes(tf, platforms):
    def function(x):
        wide = tf.cast(tf.sin(x), tf.float64) + 2.0**40
        return tf.cast(tf.cumsum(wide - 2.0**40), tf.float32) / tf.cast(tf.size(x), tf.float32)

    apply, variables = tfgrads.from_tf(function, tf.TensorSpec([None]))
    run = lambda x: apply(variables, tfgrads.sin(x))[0].sum()  # The sine is on both sides.
    step, x = jax.jit(jax.value_and_grad(run)), normal(5)
    any_length = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), np.float32)
    assert_close(jax.export.export(step, platforms=platforms)(any_length).call(x), step(x))


def test_a_float64_argument_keeps_its_digits(tf):
    apply, variables = tfgrads.from_tf(lambda t: t - 1.7e9, tf.TensorSpec([None], tf.float64))
    times = 1.7e9 + np.arange(20)
    assert apply(variables, times)[0].tolist() == [*range(20)]
    assert jax.jit(lambda: apply(variables, times)[0])().tolist() == [*range(20)]


def test_state_keeps_its_64_bits_between_calls(tf):
    total = tf.Variable(np.float64(2**30), trainable=False, name="total")
    function = lambda x: tf.cast(total.assign_add(tf.cast(x, tf.float64)) - 2**30, tf.float32)
    apply, variables = tfgrads.from_tf(function, ONE)
    step = lambda variables, x: apply(variables, x)[::-1]
    assert jax.lax.scan(step, variables, jnp.ones(3))[1].tolist() == [1, 2, 3]


def test_an_integer_variable_never_wraps(tf):
    w = tf.Variable(2**20, dtype=tf.int64, trainable=False, name="w")
    apply, variables = tfgrads.from_tf(lambda x: w.assign(w * 1024) * 0, ONE)
    variables = apply(variables, ONE)[1]
    assert variables["non_trainable"] == {"w": 2**30}
    with pytest.raises(ValueError, match="new value of 'w' must fit in int32"):
        apply(variables, ONE)
    with pytest.raises(ValueError, match="more than 32 bits into the variable 'w'"):
        jax.jit(apply)(variables, ONE)
    w.assign(2**40)
    with pytest.raises(ValueError, match="the variable 'w' must fit in int32 without JAX's x64"):
        tfgrads.from_tf(lambda x: w + 0, ONE)


def test_a_long_variable_that_jit_closes_over_meets_a_long_constant(tf):
    seed = tf.Variable([9, 12], dtype=tf.int64, trainable=False)
    apply, variables = tfgrads.from_tf(lambda x: (seed + 1) % 7, ONE)
    assert jax.jit(lambda x: apply(variables, x)[0])(ONE).tolist() == [3, 6]


def test_constants_keep_the_range_of_float64(tf):
    function = lambda x: x * tf.cast(tf.math.log(tf.cast(0, tf.float64) + 1e-307), tf.float32)
    apply, variables = tfgrads.from_tf(function, ONE)
    assert_close(jax.jit(apply)(variables, ONE)[0], np.float32(np.log(1e-307)))
