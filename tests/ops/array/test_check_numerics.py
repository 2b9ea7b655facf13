import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import checkify

import tfgrads
from tfgrads.debugging import assert_all_finite, check_numerics

ZERO, ONE, NAN = np.float32([0]), np.float32([1]), np.float32([np.nan])


def root(x):
    """Its gradient at 0 is infinite."""
    return jnp.sqrt(check_numerics(x, "the {input}")).sum()


@pytest.mark.parametrize("dtype", [np.float32, jnp.bfloat16])
def test_concrete_values_raise(dtype):
    x = np.array([1, np.nan, -np.inf], dtype)
    with pytest.raises(ValueError, match="CheckNumerics: here: the tensor has Inf and NaN values"):
        check_numerics(x, "here")
    with pytest.raises(ValueError, match="CheckNumericsV2: here: the tensor has -Inf and NaN"):
        tfgrads.raw_ops.CheckNumericsV2(jnp.asarray(x), message=b"here")
    with pytest.raises(ValueError, match="has Inf and NaN values"):
        jax.jit(lambda: check_numerics(x, "here"))()


def test_an_eager_gradient_checks_both_passes():
    with pytest.raises(ValueError, match=r"the \{input\}: the tensor has NaN"):
        jax.grad(root)(NAN)
    with pytest.raises(ValueError, match=r"in the gradient of 'the \{input\}': the tensor has Inf"):
        jax.grad(root)(ZERO)
    assert jax.grad(root)(ONE) == jax.jvp(root, (ONE,), (ONE,))[1] == 0.5


@pytest.mark.slow
def test_an_eager_hessian():
    assert jax.hessian(root)(ONE) == -0.25


def scanned(f):
    return lambda xs: jax.lax.map(f, xs)


@pytest.mark.parametrize("mapped", [jax.vmap, scanned])
def test_compiled_code_reports_through_checkify_only(mapped):
    f = mapped(jax.value_and_grad(root))
    checked = jax.jit(checkify.checkify(f))
    assert checked(np.stack([ONE, ONE]))[0].get() is None
    assert "the {input}" in checked(np.stack([ONE, NAN]))[0].get()
    assert "in the gradient of" in checked(np.stack([ONE, ZERO]))[0].get()
    assert jax.jit(f)(np.stack([ONE, ZERO]))[1].tolist() == [[0.5], [np.inf]]


def test_checks_under_gradients_and_checkpoint():
    for f in (lambda x: tfgrads.gradients(root, [x]), jax.grad(jax.checkpoint(root))):
        assert "in the gradient of" in checkify.checkify(f)(ZERO)[0].get()


def test_the_gradient_can_be_overridden():
    with tfgrads.gradient_override_map({"CheckNumerics": lambda op, grad: jnp.minimum(grad, 3)}):
        assert jax.grad(root)(ZERO) == 3


@pytest.mark.slow
def test_a_checkified_function_can_be_serialized():
    pytest.importorskip("flatbuffers")
    checked = checkify.checkify(jax.grad(root))
    exported = jax.export.export(jax.jit(lambda x: checked(x)[1]))(ONE)
    assert jax.export.deserialize(exported.serialize()).call(ONE) == 0.5


def test_assert_all_finite_leaves_the_gradient_alone():
    assert jax.grad(lambda x: jnp.sqrt(assert_all_finite(x, "x")).sum())(ZERO) == np.inf
    with pytest.raises(ValueError, match="assert_all_finite: x: the tensor has NaN"):
        assert_all_finite(NAN, "x")


def test_errors():
    with pytest.raises(TypeError, match="tensor must have a floating-point dtype"):
        check_numerics([1], "x")
    with pytest.raises(TypeError, match="message must be a string"):
        check_numerics(ONE, None)
