import inspect
import pydoc
import subprocess
import sys

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tfgrads import RegisterGradient, define_op, raw_ops
from tfgrads._core import builtin_op

X = jnp.array([1.0, -2.0, 3.0])
seen = {}


@define_op("TestScale", outputs=("scaled", "square", "sign"), static_inputs=("axis",))
def scale(x, axis, *, factor=2.0, mode="plain", sizes=(1, 2)):
    """Scales x."""
    return factor * x, x * x, (x > 0).astype(jnp.int32)


@RegisterGradient("TestScale")
def _scale_gradient(op, scaled, square, sign):
    seen.update(op=op, square=square, sign=sign)
    return op.get_attr("factor") * scaled + 2 * op.inputs[0] * square, None


def test_outputs_are_named_and_attributes_are_normalised():
    result = raw_ops.TestScale(x=[1.0, -2.0], axis=np.int32(0), factor=np.float32(3), mode=b"a")
    chex.assert_trees_all_close(result.scaled, jnp.array([3.0, -6.0]))
    assert result._fields == ("scaled", "square", "sign")


def test_gradient_sees_the_op_as_in_tensorflow():
    grad = jax.grad(lambda x: scale(x, 0, factor=5.0, sizes=[3, 4]).scaled.sum())(X)
    chex.assert_trees_all_close(grad, jnp.full(3, 5.0))
    op = seen["op"]
    assert (op.type, op.get_attr("mode"), op.get_attr("sizes")) == ("TestScale", b"plain", [3, 4])
    assert (op.get_attr("T"), op.inputs[1], len(op.outputs)) == (np.float32, 0, 3)
    assert seen["sign"] is None and seen["square"].shape == (3,)
    assert tfgrads.get_gradient_function(op) is _scale_gradient
    with pytest.raises(ValueError, match="TestScale: no attribute 'size'"):
        op.get_attr("size")


def test_raw_ops_is_a_view_of_the_registry():
    assert dir(raw_ops) == tfgrads.list_ops()
    assert raw_ops.TestScale is scale
    assert list(inspect.signature(scale).parameters)[-3:] == ["mode", "sizes", "name"]
    assert "Scales x." in pydoc.render_doc(raw_ops)
    with pytest.raises(AttributeError, match="Did you mean 'BiasAdd'"):
        _ = raw_ops.bias_add


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: scale(X), "TestScale: missing a required argument: 'axis'"),
        (lambda: scale(X, 0, facter=1), "TestScale: .*'facter'.* are x, axis, factor"),
        (lambda: scale(X, 0, x=X), "TestScale: multiple values"),
        (lambda: scale(X, 0, 1.0), "TestScale: too many"),
        (lambda: scale("text", 0), "TestScale: x must be an array of numbers"),
        (lambda: scale(None, 0), "TestScale: x must be an array of numbers"),
        (lambda: scale([[1], [1, 2]], 0), "TestScale: x must be an array of numbers"),
        (lambda: scale(X, 0, mode={}), "TestScale: mode must be"),
        (lambda: jax.jit(scale)(X, 0), "TestScale: axis must be concrete"),
        (lambda: define_op("TestStar", lambda *xs: xs), r"cannot take `\*xs`"),
        (lambda: RegisterGradient(3), "op_type must be a string"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_duplicate_names_raise():
    with pytest.raises(KeyError, match="BiasAdd"):
        RegisterGradient("BiasAdd")(lambda op, g: g)
    with pytest.raises(KeyError, match="BiasAdd"):
        tfgrads.no_gradient("BiasAdd")
    with pytest.raises(KeyError, match="BiasAdd"):
        define_op("BiasAdd", lambda x: x)


def test_gradient_may_be_registered_late():
    op = define_op("TestLate", lambda x: jnp.round(x))
    assert op(1.2) == 1
    with pytest.raises(LookupError, match="TestLate"):
        jax.grad(op)(1.2)
    RegisterGradient("TestLate")(lambda op, g: 7 * g)
    assert jax.grad(op)(1.2) == 7


def test_no_gradient_gives_zeros():
    op = define_op("TestConstant", lambda x: 2 * x)
    tfgrads.no_gradient("TestConstant")
    assert tfgrads.get_gradient_function("TestConstant") is None
    assert jax.grad(lambda x: x * op(x))(3.0) == 6
    assert jax.jvp(op, (3.0,), (1.0,))[1] == 0
    assert jax.hessian(lambda x: x * x * tfgrads.stop_gradient(x))(3.0) == 6


def test_nothing_behind_a_stopped_gradient_is_differentiated():
    behind = lambda x: raw_ops.PreventGradient(jnp.sqrt(x))  # Zero times its slope at 0 is NaN.
    assert jax.grad(lambda x: x + tfgrads.stop_gradient(behind(x)))(0.0) == 1


def test_prevent_gradient_raises_only_when_reached():
    blocked = lambda x: raw_ops.PreventGradient(x, message="not here")
    assert jax.grad(lambda x: (2 * x, blocked(x)), has_aux=True)(1.0) == (2, 1)
    for differentiate in (jax.grad, jax.jacfwd, lambda f: jax.jit(jax.grad(f))):
        with pytest.raises(LookupError, match="not here"):
            differentiate(lambda x: 0 * blocked(x))(1.0)


def test_nonlinear_gradient_is_refused_in_forward_mode():
    op = define_op("TestClip", lambda x: x)
    RegisterGradient("TestClip")(lambda op, g: jnp.clip(g, -1, 1))
    assert jax.grad(lambda x: 5 * op(x))(1.0) == 1
    with pytest.raises(TypeError, match=r"TestClip: forward mode .* linear"):
        jax.jvp(op, (1.0,), (1.0,))


def test_complex_gradients_are_written_in_tensorflows_convention():
    op = define_op("TestSquare", lambda z: z * z)
    RegisterGradient("TestSquare")(lambda op, g: g * jnp.conj(2 * op.inputs[0]))
    z = jnp.complex64(1 + 2j)
    chex.assert_trees_all_close(jax.grad(op, holomorphic=True)(z), 2 * z)
    chex.assert_trees_all_close(jax.jvp(op, (z,), (z,))[1], 2 * z * z)


def test_only_what_the_gradient_reads_is_kept():
    _, pullback = jax.vjp(tfgrads.nn.bias_add, jnp.ones((4, 3)), X)
    assert not jax.tree.leaves(pullback)


def test_python_numbers_take_the_dtype_of_the_arrays():
    assert tfgrads.nn.bias_add(jnp.ones((1, 2), jnp.bfloat16), [1, 2]).dtype == jnp.bfloat16
    assert tfgrads.nn.bias_add([[1, 2]], [0.5, 2]).dtype == jnp.float32


def test_name_becomes_a_scope():
    lowered = jax.jit(lambda x: tfgrads.nn.bias_add(x, X, name="first_bias")).lower(X[None])
    assert "first_bias" in lowered.as_text(debug_info=True)


def test_import_is_light_and_starts_no_backend():
    program = (
        "import sys, tfgrads, jax\n"
        "assert not {'tensorflow', 'flax', 'optax'} & set(sys.modules)\n"
        "jax.config.update('jax_num_cpu_devices', 3)"  # Refused once a backend is up.
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_list_inputs_and_outputs():
    @builtin_op("TestWeighEach", static_inputs=("by",), list_inputs=("values",), list_output=True)
    def weigh_each(values, by):
        return [by * x for x in values]

    @tfgrads.RegisterGradient("TestWeighEach")
    def _(op, *grads):
        return [*(10 * op.inputs[-1] * grad for grad in grads), None]

    assert weigh_each([1.0], 2) == [2.0]
    assert jax.grad(lambda xs: weigh_each(xs, 2)[1])([1.0, 1.0]) == [0, 20]
    with pytest.raises(TypeError, match=r"TestWeighEach: values must be a list of one or more"):
        weigh_each([], 2)
    with pytest.raises(TypeError, match=r"TestWeighEach: values\[1\] must be an array"):
        weigh_each([1.0, "one"], 2)


def test_a_linear_op_gets_its_transpose_as_its_gradient():
    @builtin_op("TestTurn", static_inputs=("at",), list_inputs=("values",), gradient="transpose")
    def turn(values, at):
        joined = 1j * jnp.concatenate(values)
        return joined[:at], joined[at:]

    xs = [np.complex64([1, 2]), np.complex64([3])]
    got = jax.grad(lambda xs: turn(xs, 1)[1].imag.sum())(xs)
    want = jax.grad(lambda xs: (1j * jnp.concatenate(xs))[1:].imag.sum())(xs)
    np.testing.assert_array_equal(np.concatenate(got), np.concatenate(want))


@pytest.mark.parametrize("transform", [lambda f: f, jax.grad, lambda f: jax.vmap(jax.grad(f))])
@pytest.mark.parametrize("name", ["Softplus", "L2Loss"])
def test_a_jaxpr_shows_the_name_of_the_op(name, transform):
    f = transform(lambda x: getattr(tfgrads.raw_ops, name)(x).sum())
    assert f"={name}" in str(jax.make_jaxpr(f)(jnp.ones((2, 3))))


def test_no_op_of_the_library_can_replace_another():
    with pytest.raises(KeyError, match="'Relu' already exists"):
        builtin_op("Relu")(lambda features: features)
