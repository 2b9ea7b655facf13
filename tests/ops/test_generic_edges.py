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
from tests.ops.generic import (
    DIFFERENTIABLE,
    FIRST,
    as_users_compile,
    dot,
    every_op,
    in_each,
    lowered,
    main_forms,
    over,
    reference,
    reverse_mode,
)
from tests.support import assert_close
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


def linear_inputs(case):
    x, compiled = case.inputs(), as_users_compile(case, reference(case))

    def run(x):
        outputs, _ = jax.device_get(compiled(x))
        return [outputs[i] for i in case.smooth_positions(outputs)]

    def is_linear(name):
        y, other = run(x), noise_like(x[name])
        at_other, at_mixture = (run(x | {name: v}) for v in (other, other - 2 * x[name]))
        pairs = [(c, b - 2 * a) for a, b, c in zip(y, at_other, at_mixture, strict=True)]
        return all(a.any() for a in y) and all(np.allclose(*p, atol=1e-4) for p in pairs)

    # NextAfter only comes within rounding of being linear.
    return [*filter(is_linear, x if case.true_derivative and case.op != "NextAfter" else ())]


def test_linear_inputs_are_found():
    found = {case.op: linear_inputs(case) for case in FIRST if case.op in ("MatMul", "RealDiv")}
    assert found == {"MatMul": ["a", "b"], "RealDiv": ["x"]}


@every_op()
def test_a_pullback_transposes_and_so_does_an_op_in_its_linear_inputs(case):
    """No form is forced for this: forms have their reference's derivatives."""
    x = case.inputs(np.float64)
    direction = noise_like(x, 2)

    def transposed_pullback(x):
        y, pullback = jax.vjp(case.function, x)
        (tangent,) = jax.linear_transpose(pullback, y)((direction,))
        return dot(tangent, noise_like(y))

    with jax.enable_x64():
        got = jax.jit(jax.value_and_grad(transposed_pullback))(x)
        want = reverse_mode(case, reference(case, "float64"), x, direction, is_bent=False)
        chex.assert_trees_all_close(got, (want["slope"], want["curvature"]), rtol=1e-9, atol=1e-11)

    def transposed_op(x, name):
        f = lambda v: case.function(x | {name: v})
        return jax.linear_transpose(f, x[name])(noise_like(jax.eval_shape(f, x[name])))

    if names := linear_inputs(case):
        _, grads = as_users_compile(case, reference(case))(case.inputs())
        got = jax.jit(lambda x: [transposed_op(x, name) for name in names])(case.inputs())
        assert_close(got, [grads[name] for name in names])


@over([case for case in DIFFERENTIABLE if maskable(case)])
def test_a_masked_bad_index_leaves_the_gradient_alone(case):
    name, x = maskable(case), case.inputs()
    good = np.asarray(case.args[name], np.int32)

    def function(x, indices):
        return dataclasses.replace(case, args=case.args | {name: indices}).function(x)[0]

    @jax.jit
    def run(indices, mask):
        def loss(x):
            y = function(x, indices)
            return jnp.sin(jnp.where(mask, y, 0) + noise_like(y)).sum(), y

        (grad, y), (curvature, _) = jax.jvp(jax.grad(loss, has_aux=True), (x,), (noise_like(x),))
        return y, grad, curvature

    def check(form):
        for value in (-100, 10**6):
            bad = good.copy()
            bad.flat[0] = value
            everything = np.ones(jax.eval_shape(function, x, good).shape, bool)
            y, unmasked, _ = run(bad, everything)
            assert any(np.isnan(grad).any() for grad in unmasked.values())
            mask = np.isfinite(y)
            assert not mask.all()
            assert_close(run(bad, mask)[1:], run(good, mask)[1:])

    in_each(main_forms(case), check)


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
    want = lowered(case, reference(case)).out_info
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        assert jax.jit(function).lower(case.inputs()).out_info == want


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


def test_public_functions_pickle():
    modules = [find(tfgrads, module) for module in (*MODULES, "raw_ops")]
    functions = [f for m in modules for name in m.__all__ if callable(f := getattr(m, name))]
    assert {tfgrads.nn.relu, tfgrads.raw_ops.Relu} < {*functions}
    assert [f for f in functions if pickle.loads(pickle.dumps(f)) is not f] == []


def test_hidden_ops_hold_no_public_name():
    assert {name for name in registry.DEFINITIONS if name[0] != "_"} <= set(registry.OPS)
    with pytest.raises(KeyError, match="define_op: an op named '_PassThrough' already exists"):
        tfgrads.define_op("_PassThrough", lambda a, b: a + b)
