"""What holds for every op at the edges: transposition, bad indices, long integers and storage."""

import dataclasses
import pickle

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.cases.case import noise_like
from tests.ops.test_generic import CASES, FIRST, dot, every_op, in_every_form, over
from tests.support import assert_close, quick_jit
from tests.test_api import MODULES, find
from tfgrads._core import registry

# The inputs whose bad entry spoils a part of the result, which a caller can then mask.
MASKABLE = {
    "SparseSoftmaxCrossEntropyWithLogits": "labels",
    "LinearCrossEntropy": "labels",
    "Gather": "indices",
    "SparseSegment": "indices",
    "CropAndResize": "box_ind",
    "ReverseSequence": "seq_lengths",
    "MaxPoolGradGradWithArgmax": "argmax",
}


def maskable(case):
    names = [name for start, name in MASKABLE.items() if case.op.startswith(start)]
    is_backward = case.op.startswith(("SparseSegment", "CropAndResize")) and "Grad" in case.op
    is_exempt = is_backward or case.args.get("bad_indices_policy") == "IGNORE"
    is_exempt |= "reduction" in case.args  # Then there is no part to mask.
    return next((n for n in names if n in case.args and not is_exempt), None)


def integer_inputs(case):
    definition = registry.DEFINITIONS[case.op]
    names = () if definition.on_host else set(definition.dynamic) - set(definition.list_inputs)
    given = {n: np.asarray(x) for n, x in case.args.items() if n in names}
    return {n: x for n, x in given.items() if x.dtype.kind == "i" and x.size}


@every_op
def test_a_pullback_transposes_to_the_derivative(case, x64):
    """No form is traced for this: forms have their reference's derivatives."""
    x = case.inputs(np.float64)
    direction = noise_like(x, 2)

    def transposed(x):
        y, pullback = jax.vjp(case.function, x)
        (tangent,) = jax.linear_transpose(pullback, y)((direction,))
        return dot(tangent, noise_like(y))

    def plain(x):
        y, pullback = jax.vjp(case.function, x)
        return dot(pullback(noise_like(y)), direction)

    got, want = quick_jit(lambda x: [jax.value_and_grad(f)(x) for f in (transposed, plain)])(x)
    chex.assert_trees_all_close(got, want, rtol=1e-9, atol=1e-11)


@every_op
def test_an_op_transposes_in_each_input_that_it_is_linear_in(case):
    x = case.inputs()
    run = quick_jit(case.function)
    y = run(x)

    def is_linear(name):
        other = noise_like(x[name])
        at_other, at_mixture = (run(x | {name: v}) for v in (other, other - 2 * x[name]))
        pairs = [(c, b - 2 * a) for a, b, c in zip(y, at_other, at_mixture, strict=True)]
        return all(a.any() for a in y) and all(np.allclose(*p, atol=1e-4) for p in pairs)

    def both(x, name):
        f = lambda v: case.function(x | {name: v})
        return jax.linear_transpose(f, x[name])(noise_like(y)), jax.vjp(f, x[name])[1](
            noise_like(y)
        )

    # NextAfter only comes within rounding of being linear.
    for name in filter(is_linear, x if case.true_derivative and case.op != "NextAfter" else ()):
        assert_close(*quick_jit(both, static_argnums=1)(x, name))


@over([case for case in CASES if case.differentiable and maskable(case)])
@in_every_form
def test_a_masked_bad_index_leaves_the_gradient_alone(case):
    name, x = maskable(case), case.inputs()
    good = np.asarray(case.args[name], np.int32)

    def function(x, indices):
        return dataclasses.replace(case, args=case.args | {name: indices}).function(x)[0]

    @quick_jit
    def run(indices, mask):
        def loss(x):
            y = function(x, indices)
            return jnp.sin(jnp.where(mask, y, 0) + noise_like(y)).sum(), y

        (grad, y), (curvature, _) = jax.jvp(jax.grad(loss, has_aux=True), (x,), (noise_like(x),))
        return y, grad, curvature

    for value in (-100, 10**6):
        bad = good.copy()
        bad.flat[0] = value
        everything = np.ones(jax.eval_shape(function, x, good).shape, bool)
        y, unmasked, _ = run(bad, everything)
        assert any(np.isnan(grad).any() for grad in unmasked.values())
        mask = np.isfinite(y)
        assert not mask.all()
        assert_close(run(bad, mask)[1:], run(good, mask)[1:])


@over([case for case in FIRST if integer_inputs(case)])
def test_a_long_integer_never_wraps(case):
    for name, values in integer_inputs(case).items():
        wrapping = dataclasses.replace(
            case, args=case.args | {name: values.astype(np.int64) + 2**32}
        )
        with pytest.raises(ValueError, match=r"^\w+: "):
            wrapping.outputs(case.inputs())


@over(FIRST, deep=True)
def test_strict_modes_are_no_obstacle(case):
    function = case.outputs_and_gradients if case.differentiable else case.outputs
    want = jax.eval_shape(function, case.inputs())
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        assert jax.jit(function).lower(case.inputs()).out_info == jax.tree.map(
            lambda y: jax.ShapeDtypeStruct(y.shape, y.dtype), want
        )


def test_results_pickle_and_export():
    kinds = {d.output_tuple for d in registry.DEFINITIONS.values() if d.output_tuple}
    results = [kind(*map(np.float32, range(len(kind._fields)))) for kind in kinds]
    slices = tfgrads.IndexedSlices(np.ones((2, 3), np.float32), [1, 0], (4, 3))
    results += [slices, tfgrads.raw_ops.BroadcastGradientArgs([1, 2], [2])]
    exported = jax.export.export(jax.jit(lambda results: results))(results)
    for restored in (
        pickle.loads(pickle.dumps(results)),
        jax.export.deserialize(exported.serialize()).call(results),
    ):
        assert jax.tree.structure(restored) == jax.tree.structure(results)
        assert_close(restored, results)


@pytest.mark.parametrize("module", [*MODULES, "raw_ops"])
def test_public_functions_pickle(module):
    namespace = find(tfgrads, module)
    functions = [f for name in namespace.__all__ if callable(f := getattr(namespace, name))]
    for function in functions:
        assert pickle.loads(pickle.dumps(function)) is function


def test_hidden_ops_hold_no_public_name():
    assert {name for name in registry.DEFINITIONS if name[0] != "_"} <= set(registry.OPS)
    with pytest.raises(KeyError, match="define_op: an op named '_PassThrough' already exists"):
        tfgrads.define_op("_PassThrough", lambda a, b: a + b)
