import decimal
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from tests.support import assert_close, assert_ulps, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import compat, native_kernels, nn, raw_ops

INF, NAN = np.inf, np.nan
cross_entropy = nn.softmax_cross_entropy_with_logits


def f32(*values):
    return np.array(values, np.float32)


def exact(logits, weights):
    """What `everything` computes for one row, to 80 digits."""
    with decimal.localcontext(prec=80):
        x, g = (np.array([decimal.Decimal(float(v)) for v in row]) for row in (logits, weights))
        x = x - x.max()
        p = np.exp(x) / np.exp(x).sum()
        log_p = x - np.exp(x).sum().ln()
        rows = p, p * (g - (p * g).sum()), log_p, g - p * g.sum(), -(g * log_p).sum(), p - g
        return [np.array(row, np.float64) for row in rows]


@jax.jit
def everything(logits, weights):
    p, (p_grad,) = value_and_vjp(nn.softmax, logits, grad=weights)
    log_p, (log_p_grad,) = value_and_vjp(nn.log_softmax, logits, grad=weights)
    loss, (_, loss_grad) = value_and_vjp(cross_entropy, weights, logits)
    return p, p_grad, log_p, log_p_grad, loss, loss_grad


@settings(max_examples=6)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.data())
def test_matches_tensorflow_along_any_axis(tf, shape, data):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    x, grad = 3 * normal(*shape), normal(*shape, seed=1)
    labels = abs(normal(*shape, seed=2))
    loss_grad = grad.sum(axis)

    def results(nn, vjp):
        loss = lambda *args: nn.softmax_cross_entropy_with_logits(*args, axis % len(shape))
        return [
            vjp(lambda x: nn.softmax(x, axis), x, grad=grad),
            vjp(lambda x: nn.log_softmax(x, axis), x, grad=grad),
            vjp(loss, labels, x, grad=loss_grad),
        ]

    want = results(tf.nn, functools.partial(tf_value_and_vjp, tf))
    assert_close(jax.jit(lambda: results(nn, value_and_vjp))(), want)


@pytest.mark.optimised
@pytest.mark.parametrize(
    "logits",
    [(21, 0, 0), (40, 0, 1), (0.1, 35.3, -7.7), (3e7, 3e7, 3e7), (-3e7, -3e7, -3e7 - 8), (5, 5, 0)],
)
def test_every_entry_is_accurate(logits, path):
    for weights in np.eye(3, dtype=np.float32):
        for got, want in zip(everything(f32(*logits), weights), exact(f32(*logits), weights)):
            assert_ulps(got, want, 5)


@pytest.mark.optimised
def test_tiny_losses_survive_fusion_with_a_temperature(path):
    x = f32([31, 1, 2], [47.3, 3, 0], [0, 33.3, 1])
    labels = np.eye(3, dtype=np.float32)[[0, 0, 1]]
    got = jax.jit(lambda x: cross_entropy(labels, x * np.float32(0.7)))(x)
    want = [exact(row * np.float32(0.7), label)[4] for row, label in zip(x, labels)]
    np.testing.assert_allclose(got, want, rtol=1e-5)


@pytest.mark.optimised
def test_long_half_precision_rows_do_not_stall(path):
    x = jnp.zeros(10_000, jnp.bfloat16)
    p, _, log_p, *_ = everything(x, x)
    assert_ulps(p, np.full(10_000, 1e-4), 0.5)
    assert_ulps(log_p, np.full(10_000, -np.log(1e4)), 0.5)


@pytest.mark.optimised
def test_a_scaled_float16_gradient_does_not_underflow(path):
    logits, labels = np.float16([[20, 0]]), np.float16([[1, 0]])
    _, (_, grad) = value_and_vjp(cross_entropy, labels, logits, grad=np.float16([2**15]))
    assert_ulps(grad, 2**15 * np.exp(-20.0) * np.array([[-1, 1]]), 1)


def test_a_masked_class_changes_nothing(path):
    masked = everything(f32(1, -INF, 2), f32(0.25, 0, 0.75))
    for got, want in zip(masked, exact([1, 2], [0.25, 0.75])):
        assert_close(got[::2] if got.ndim else got, want)
    assert [row[1] for row in masked if row.ndim] == [0, 0, -INF, 0, 0]


def test_a_masked_class_has_a_finite_hessian():
    hessian = jax.jit(jax.hessian(lambda x: cross_entropy(f32(1, 0, 0), x)))(f32(0, 0, -INF))
    assert_close(hessian, f32([1, -1, 0], [-1, 1, 0], [0, 0, 0]) / 4)


def test_a_masked_true_class_costs_infinity(path):
    *_, loss, grad = everything(f32(0, -INF, 0), f32(0, 1, 0))
    assert loss == INF
    assert_close(grad, f32(0.5, -1, 0.5))


@pytest.mark.parametrize("logits", [(NAN, 0, 1), (0, 1, NAN), (INF, 0, 1), (-INF, -INF, -INF)])
def test_an_undefined_row_is_all_nan(logits, path):
    for weights in (f32(0, 1, 0), f32(0, 0, 0)):
        assert all(np.isnan(y).all() for y in everything(f32(*logits), weights))


def test_unnormalised_labels_get_tensorflows_gradient(path):
    assert_close(everything(f32(0, 0, 0), f32(1, 1, 0))[-1], f32(-2, -2, 1) / 3)
    assert_close(everything(f32(0, 0, 0), f32(0, 0, 0))[-1], f32(1, 1, 1) / 3)


def test_only_the_first_v1_spelling_stops_the_gradient_of_the_labels():
    half, v1 = f32(0.5, 0.5), compat.v1.nn
    assert not jax.grad(v1.softmax_cross_entropy_with_logits)(half, half).any()
    assert_close(jax.grad(v1.softmax_cross_entropy_with_logits_v2)(half, half), np.log(f32(2, 2)))


def test_the_gradient_of_the_logits_depends_on_the_labels():
    hessian = jax.jit(jax.hessian(cross_entropy, (0, 1)))(f32(1, 0, 0), f32(1, 2, 3))
    # By the labels, softmax - labels has the derivative -1, which TensorFlow leaves out.
    assert_close(hessian[1][0], -np.eye(3))
    assert_close(hessian[0][1], nn.softmax(f32(1, 2, 3)) - np.eye(3))


@pytest.mark.optimised
def test_a_first_order_step_skips_the_second_order_term():
    step = jax.grad(lambda x, y: raw_ops.SoftmaxCrossEntropyWithLogits(x, y).loss.sum())
    forward = jax.jit(lambda x, y: raw_ops.SoftmaxCrossEntropyWithLogits(x, y).backprop)
    with native_kernels(False):  # XLA cannot count a kernel's operations.
        costs = jax.jit(step).lower(normal(8, 100), normal(8, 100)).compile().cost_analysis()
        least = forward.lower(normal(8, 100), normal(8, 100)).compile().cost_analysis()
    assert costs["flops"] <= least["flops"] + 800
    assert costs["transcendentals"] <= least["transcendentals"]


@pytest.mark.parametrize("shapes", [((4, 3), (3,)), ((3,), (4, 3)), ((2, 1, 3), (4, 1))])
def test_gradients_return_to_broadcast_inputs(shapes):
    labels, logits = np.full(shapes[0], 1 / 3, np.float32), normal(*shapes[1])
    full = lambda labels, logits: cross_entropy(*jnp.broadcast_arrays(labels, logits))
    got, want = (value_and_vjp(f, labels, logits) for f in (cross_entropy, full))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-6, 1e-6, strict=True), got, want)


def test_the_raw_op_takes_any_rank():
    for shape in [(2,), (1, 1, 2)]:
        loss, _ = raw_ops.SoftmaxCrossEntropyWithLogits(np.zeros(shape), np.full(shape, 0.5))
        assert_close(loss, np.full(shape[:-1], np.log(2)))


@pytest.mark.optimised
def test_labels_of_another_dtype():
    loss = cross_entropy(np.array([1, 0]), np.float16([1, 2]))
    assert loss.dtype == np.float16
    assert_ulps(loss, np.log1p(np.e), 0.5)


def test_no_classes():
    assert nn.softmax(np.zeros((2, 0))).shape == nn.log_softmax(np.zeros((2, 0))).shape == (2, 0)
    np.testing.assert_array_equal(cross_entropy(np.zeros((2, 0)), np.zeros((2, 0))), [0, 0])


@pytest.mark.optimised
def test_sigmoid_cross_entropy_keeps_its_digits_and_is_smooth_at_zero():
    x, labels = f32(30, -30, 0, 0, 200), f32(1, 0, 1, 0.25, 0)
    wide = x.astype(np.float64)
    for weight, function in [
        (1, nn.sigmoid_cross_entropy_with_logits),
        (3, lambda labels, x: nn.weighted_cross_entropy_with_logits(labels, x, 3)),
    ]:
        loss, (_, grad) = value_and_vjp(function, labels, x)
        yes, no = weight * labels, 1 - labels
        assert_ulps(loss, yes * np.logaddexp(0, -wide) + no * np.logaddexp(0, wide), 4)
        assert_ulps(grad, no / (1 + np.exp(-wide)) - yes / (1 + np.exp(wide)), 4)
    curvature = jax.grad(jax.grad(lambda x: nn.sigmoid_cross_entropy_with_logits(1.0, x)))
    assert jax.jit(curvature)(0.0) == 0.25


def test_sigmoid_cross_entropy_at_infinite_logits():
    labels, x = f32(1, 0, 1, 0, 1), f32(INF, -INF, -INF, INF, NAN)
    loss, (_, grad) = value_and_vjp(nn.sigmoid_cross_entropy_with_logits, labels, x)
    np.testing.assert_array_equal([loss, grad], [[0, 0, INF, INF, NAN], [0, 0, -1, 1, NAN]])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nn.softmax(1.0), ValueError, "Softmax: logits must have rank 1 or more"),
        (lambda: nn.log_softmax([1, 2]), TypeError, "LogSoftmax: logits must have a floating"),
        (lambda: nn.softmax([1.0], 1), ValueError, r"softmax: axis must be in \[-1, 1\)"),
        (lambda: compat.v1.nn.softmax([1.0], 0, dim=0), ValueError, "axis and dim mean the same"),
        (lambda: cross_entropy([1, 0], [1.0, 2, 3]), ValueError, r"labels \(2,\) and logits \(3,"),
        (lambda: raw_ops.SoftmaxCrossEntropyWithLogits(1.0, 1.0), ValueError, "rank 1 or more"),
        (
            lambda: raw_ops.SoftmaxCrossEntropyWithLogits(f32([1]), np.float16([[1]])),
            TypeError,
            "labels must have the dtype of features",
        ),
        (lambda: nn.sigmoid_cross_entropy_with_logits(logits=[1.0]), TypeError, "labels must be"),
        (
            lambda: nn.sigmoid_cross_entropy_with_logits([[1], [0]], [1.0, 2.0]),
            ValueError,
            r"labels must have shape \(2,\), like logits, got \(2, 1\)",
        ),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
