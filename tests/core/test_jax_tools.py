"""JAX's debugging tools and policies treat an op as they treat plain JAX."""

import gc

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import checkify

import tfgrads
from tests.support import assert_close, normal
from tfgrads import nn

IMAGES, LOGITS = normal(2, 6, 6, 4), normal(2, 4)


def cross_entropy(labels, logits=LOGITS):
    return nn.sparse_softmax_cross_entropy_with_logits(labels, logits)


def test_a_transposed_pullback_still_depends_on_the_input():
    def transposed(x):
        y, pullback = jax.vjp(lambda x: cross_entropy(1, x), x)
        return jax.linear_transpose(pullback, y)((jnp.array([1.0, 0, 0]),))[0]

    got = jax.grad(transposed)(jnp.array([1.0, 2, 4]))
    assert_close(got, np.array([0.04025, -0.00480, -0.03545]), 2e-4)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["bilinear", "bicubic", "area", "nearest", "lanczos3"])
def test_resize_transposes_under_vmap(method):
    f = jax.vmap(lambda x: tfgrads.image.resize(x, (4, 9), method))
    y, pullback = jax.vjp(f, IMAGES)
    assert_close(jax.linear_transpose(f, IMAGES)(y), pullback(y))


@pytest.mark.parametrize(
    "f", [cross_entropy, lambda ids: nn.embedding_lookup(np.ones((4, 2), np.float32), ids)]
)
def test_checkify_sees_a_bad_index_and_its_nan(f):
    def error(checks, indices):
        return checkify.checkify(jax.jit(f), checks)(jnp.array(indices))[0].get()

    assert "index 7 is out of bounds" in error(checkify.index_checks, [1, 7])
    assert "nan generated" in error(checkify.nan_checks, [1, 7])
    assert error(checkify.all_checks, [1, 3]) is None


@pytest.mark.parametrize(
    "f, is_batched",
    [
        (lambda x: tfgrads.matmul(x[0, 0], x[0, 0], transpose_a=True), False),
        (lambda x: tfgrads.einsum("nhwc,nhwd->ncd", x, x), True),
        (lambda x: nn.conv2d(x, normal(3, 3, 4, 5), 1, "SAME"), True),
    ],
)
def test_checkpoint_policies_see_products(f, is_batched):
    def kept(policy):
        with tfgrads.native_kernels(False):
            _, pullback = jax.vjp(jax.checkpoint(lambda x: jnp.sin(f(x)), policy=policy), IMAGES)
        return sum(x.size for x in jax.tree.leaves(pullback))

    policies, size = jax.checkpoint_policies, f(IMAGES).size
    least = kept(policies.nothing_saveable)
    assert kept(policies.dots_saveable) == least + size
    unbatched = kept(policies.dots_with_no_batch_dims_saveable)
    assert unbatched == least + size * (not is_batched)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: nn.dropout(x, 0.5, key=jax.random.key(1)),
        lambda x: nn.fractional_avg_pool(x, 1.5, key=jax.random.key(0))[0],
        lambda x: cross_entropy(np.int32([0, 1]), x[:, 0, 0]),
        lambda x: tfgrads.gather(x, np.int32([1])),
        lambda x: nn.moments(x, [0])[1],
    ],
)
@pytest.mark.slow
def test_strict_and_debugging_modes_raise_no_false_alarm(f):
    step = jax.grad(lambda x: f(x).sum())
    want = step(IMAGES)
    with jax.numpy_dtype_promotion("strict"), jax.debug_nans(True), jax.disable_jit():
        assert_close(step(IMAGES), want)


def test_debug_nans_finds_a_real_nan():
    with jax.debug_nans(True), jax.disable_jit(), pytest.raises(FloatingPointError):
        tfgrads.math.log(-1.0)


def test_your_own_op_stays_strict():
    op = tfgrads.define_op("TestMixesDtypes", lambda x: x + jnp.arange(2))
    with jax.numpy_dtype_promotion("strict"), pytest.raises(ValueError, match="promotion"):
        op(jnp.ones(2))


def _overridden(x):
    with tfgrads.gradient_override_map({"Relu": tfgrads.rules.guided_relu}):
        return nn.relu(x)


_ONES = np.ones(4, np.float32)
_CUSTOM = tfgrads.custom_gradient(lambda x: (2 * x, lambda grad: 3 * grad))
_REWRITTEN = tfgrads.override_gradients(jax.nn.relu, {"Relu": lambda op, grad: 3 * grad})


@pytest.mark.parametrize(
    "step",
    [
        lambda i: nn.fractional_max_pool(IMAGES, 1.4, seed=i),
        lambda i: nn.fused_batch_norm(IMAGES, *[_ONES] * 4, exponential_avg_factor=1 / i),
        lambda i: jax.grad(_CUSTOM)(1.0),
        lambda i: jax.grad(_overridden)(1.0),
        lambda i: jax.grad(_REWRITTEN)(1.0),
    ],
)
def test_an_eager_loop_keeps_no_programs(step):
    def programs_after(steps):
        for i in steps:
            step(i)
        gc.collect()
        return sum(type(x).__name__ == "Jaxpr" for x in gc.get_objects())

    before = programs_after([2, 3])
    assert programs_after([4, 5, 6]) <= before
