import jax
import jax.numpy as jnp
import pytest

import tfgrads
from tests.support import assert_close, normal, value_and_vjp
from tfgrads import gradient_override_map, nn, raw_ops, rules

X, WEIGHTS = jnp.array([-1.0, -2, 3, 4]), jnp.array([5.0, -6, 7, -8])


def test_guided_relu_written_as_in_tensorflow():
    @tfgrads.RegisterGradient("GuidedRelu")  # The ready-made rules leave this name free.
    def _guided(op, grad):
        return jnp.where(grad > 0.0, raw_ops.ReluGrad(gradients=grad, features=op.outputs[0]), 0)

    for rule, want in [
        ("GuidedRelu", [0, 0, 7, 0]),
        (rules.guided_relu, [0, 0, 7, 0]),
        (rules.deconvnet_relu, [5, 0, 7, 0]),
    ]:
        with gradient_override_map({"Relu": rule}):
            assert jax.grad(lambda x: nn.relu(x) @ WEIGHTS)(X).tolist() == want


def test_pass_through_for_lrn():
    x = normal(1, 2, 2, 4)
    with gradient_override_map({"LRN": rules.pass_through}):
        y, grads = value_and_vjp(nn.lrn, x, grad=2 * x)
    assert_close((y, grads), (nn.lrn(x), 2 * x))


def test_true_cross_entropy_for_labels_that_do_not_sum_to_one(x64):
    args = [normal(2, 3, seed=1, dtype=float), normal(2, 3, dtype=float)]
    with pytest.raises(AssertionError, match="input 1"):
        tfgrads.test.assert_gradients(nn.softmax_cross_entropy_with_logits, args)
    with gradient_override_map({"SoftmaxCrossEntropyWithLogits": rules.true_softmax_cross_entropy}):
        tfgrads.test.assert_gradients(nn.softmax_cross_entropy_with_logits, args, order=2)


@pytest.mark.slow
@pytest.mark.parametrize("is_training", [True, False])
def test_true_batch_norm_differentiates_the_statistics(x64, is_training):
    def f(x, vectors):
        options = {"is_training": is_training, "exponential_avg_factor": 0.3}
        return raw_ops.FusedBatchNormV3(x, *jnp.exp(vectors), **options)

    with gradient_override_map({"FusedBatchNormV3": rules.true_fused_batch_norm}):
        tfgrads.test.assert_gradients(
            f, [normal(2, 2, 1, 2, dtype=float), normal(4, 2, dtype=float)], order=2
        )


def test_flip_and_scale_gradient():
    def f(tree, strength):
        tree = tfgrads.flip_gradient(tree, strength)
        return tree["a"] * tfgrads.scale_gradient(tree["b"], 3)

    tree = {"a": 2.0, "b": 5.0}
    assert jax.jit(jax.value_and_grad(f, (0, 1)))(tree, 0.5) == (10, ({"a": -2.5, "b": -3}, 0))
    assert jax.vmap(jax.jacfwd(tfgrads.flip_gradient))(X, WEIGHTS).tolist() == (-WEIGHTS).tolist()
    assert jax.grad(tfgrads.flip_gradient)(jnp.bfloat16(1)).dtype == jnp.bfloat16
    with pytest.raises(ValueError, match=r"flip_gradient: l must broadcast to x \(\)"):
        tfgrads.flip_gradient(1.0, X)


def test_grad_pass_through():
    quantise = tfgrads.grad_pass_through(jnp.round)
    assert jax.value_and_grad(lambda x: 3 * quantise(x))(1.4) == (3, 3)
    assert jax.jvp(quantise, (1e-9,), (2.0,)) == (0, 2)
    with pytest.raises(ValueError, match="grad_pass_through: f must return the shapes"):
        tfgrads.grad_pass_through(jnp.sum)(X)


def test_custom_gradient_at_every_order_and_in_both_modes():
    @tfgrads.custom_gradient
    def softplus(x):
        e = jnp.exp(x)
        return jnp.log(1 + e), lambda grad: grad * (1 - 1 / (1 + e))

    assert jax.grad(softplus)(100.0) == jax.jit(jax.jacfwd(softplus))(100.0) == 1
    assert_close(jax.vmap(jax.hessian(softplus))(X), jax.vmap(jax.hessian(jax.nn.softplus))(X))


def test_custom_gradient_with_structures_and_closures():
    def f(a, b, weight, strength):
        @tfgrads.custom_gradient
        def inner(pair, label, *, shift):
            y = {"count": 3, "sum": weight * (pair[0] + pair[1]) + shift}
            return y, lambda count, total: (strength * total, None)

        return inner((a, b), "text", shift=weight)["sum"]

    for wrap in (jax.jit, lambda f: f):
        assert wrap(jax.grad(f, range(4)))(1.0, 2.0, 5.0, 7.0) == (7, 0, 4, 0)


def test_custom_gradient_mistakes():
    with pytest.raises(TypeError, match=r"must return \(y, grad_fn\)"):
        tfgrads.custom_gradient(lambda x: x)(1.0)
    with pytest.raises(ValueError, match=r"custom_gradient: .* so 2, got 1"):
        tfgrads.custom_gradient(lambda x, y: (x * y, lambda g: g))(1.0, 2.0)


def test_custom_gradient_runs_its_function_once():
    masks = iter([X > 0, X < 0])

    @tfgrads.custom_gradient
    def masked(x):
        mask = next(masks)
        return x * mask, lambda grad: grad * mask

    y, grad = jax.value_and_grad(lambda x: masked(x).sum())(X)
    assert y == 7 and grad.tolist() == [0, 0, 1, 1]
