"""What holds for every op, driven by the sample table."""

import dataclasses
import functools
import inspect

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.cases import all_cases
from tests.cases.case import as_list, noise_like
from tests.support import assert_close, quick_jit
from tfgrads._core import forms, registry
from tfgrads._native import library

BUILT_IN = tfgrads.list_ops()  # Before any test defines its own.
CASES = all_cases()
FIRST = list({case.op: case for case in reversed(CASES)}.values())[::-1]
RESULTS = {}
NOT_IN_TENSORFLOW = ("LinearCrossEntropy",)
HEADLINE = (
    "FusedBatchNormV3",
    "BiasAdd",
    "SparseSoftmaxCrossEntropy",
    "FractionalMaxPool",
    "FractionalAvgPool",
)


def over(cases, deep=False):
    def marks(case):
        is_headline = case.op.startswith(HEADLINE) and "Grad" not in case.op
        return pytest.mark.slow if deep and not is_headline else ()

    return pytest.mark.parametrize(
        "case", [pytest.param(c, id=c.id, marks=marks(c)) for c in cases]
    )


every_op = over([case for case in FIRST if case.differentiable], deep=True)


def quick_forms(case, dtype, without):
    return [forms.REFERENCE] if case.slow_forms else case.forms(dtype, without)


def in_every_form(test, dtype=np.float32):
    """Repeats a test in each form that its case could run in, on any platform."""

    @functools.wraps(test)
    def repeated(case, **fixtures):
        # The narrower instruction sets are left to `test_forms_match_the_reference`.
        narrower = library.instruction_sets()[1:]
        for name in quick_forms(case, np.float64 if "x64" in fixtures else dtype, narrower):
            with forms.forced(name):
                try:
                    test(case, **fixtures)
                except AssertionError as error:
                    error.add_note(f"In the form {name}.")
                    raise

    return repeated


def in_float32(case):
    """The forms that ran, and the outputs and gradients. Several tests share one compilation."""
    key = case.id, forms.preferred()
    if key not in RESULTS:
        is_costly = case.slow_forms and forms.preferred() != (forms.REFERENCE,)
        jit = quick_jit if is_costly else jax.jit
        lowered = jit(case.outputs_and_gradients).lower(case.inputs())
        RESULTS[key] = forms.chosen(lowered), lowered.compile()(case.inputs())
    return RESULTS[key]


def dot(a, b):
    return sum(jnp.vdot(x, y) for x, y in zip(jax.tree.leaves(a), jax.tree.leaves(b), strict=True))


def test_every_op_has_a_case():
    ours = [name for name in BUILT_IN if not name.startswith("Test")]
    assert sorted(case.op for case in FIRST) == ours
    assert len({case.id for case in CASES}) == len(CASES)


@over([case for case in FIRST if case.op not in NOT_IN_TENSORFLOW])
def test_signature_is_tensorflows(case, tf):
    op = getattr(tfgrads.raw_ops, case.op)
    ours = dict(inspect.signature(op).parameters)
    theirs = inspect.signature(getattr(tf.raw_ops, case.op)).parameters
    facts = registry.DEFINITIONS[case.op]
    added = {"key" if facts.random else None, facts.sized_by} - {None}
    assert [name for name in ours if name not in (*added, "axis_name")] == list(theirs)
    assert all(ours[name].kind == inspect.Parameter.KEYWORD_ONLY for name in added)
    for name, parameter in theirs.items():
        default = parameter.default
        default = default.as_numpy_dtype if isinstance(default, tf.DType) else default
        assert ours[name].default == (tuple(default) if isinstance(default, list) else default)
    assert op.__doc__


@over([case for case in CASES if not case.differentiable])
@in_every_form
def test_values_match_tensorflow(case, tf):
    inputs = {name: tf.constant(x) for name, x in case.inputs().items()}
    if case.oracle:
        want = as_list(case.oracle(tf, **case.arguments(inputs, np.float32)))
    else:
        want = case.outputs(inputs, tf.raw_ops, np.float32)
    assert_close(jax.jit(case.outputs)(case.inputs()), want)


@over([case for case in CASES if case.differentiable])
@in_every_form
def test_matches_tensorflow(case, tf):
    _, (outputs, grads) = in_float32(case)
    inputs = {name: tf.constant(x) for name, x in case.inputs().items()}
    smooth = case.smooth_positions(outputs)
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        if case.oracle:
            want = as_list(case.oracle(tf, **case.arguments(inputs, np.float32)))
        else:
            want = case.outputs(inputs, tf.raw_ops, np.float32)
    want_grads = tape.gradient(
        [want[i] for i in smooth],
        inputs,
        [tf.constant(g) for g in noise_like([outputs[i] for i in smooth])],
        unconnected_gradients="zero",
    )
    assert_close(outputs[: case.compared], want[: case.compared])
    assert_close(grads, {name: tf.convert_to_tensor(g) for name, g in want_grads.items()})


@over([c for c in CASES if c.differentiable and c.true_derivative], deep=True)
@in_every_form
def test_first_and_second_derivatives_match_finite_differences(case, x64):
    x = case.inputs(np.float64)
    direction, other_direction = noise_like(x, 2), noise_like(x, 3)

    def loss(x):  # Not linear, so that the second derivative reaches every gradient's gradient.
        outputs = case.function(x)
        return dot(noise_like(outputs), [y + jnp.sin(y) / 2 for y in outputs])

    def slope(x):
        value, grad = jax.value_and_grad(loss)(x)
        return dot(grad, other_direction), (value, grad)

    evaluate = quick_jit(jax.value_and_grad(slope, has_aux=True))
    step = 1e-6
    (_, (_, grad)), curvature = evaluate(x)
    (slope_up, (loss_up, _)), (slope_down, (loss_down, _)) = (
        evaluate(jax.tree.map(lambda x, d, h=h: x + h * d, x, direction))[0] for h in (step, -step)
    )
    numerical = np.array([loss_up - loss_down, slope_up - slope_down]) / (2 * step)
    got = [dot(grad, direction), dot(curvature, direction)]
    np.testing.assert_allclose(got, numerical, rtol=1e-6, atol=1e-6)


@every_op
@in_every_form
def test_forward_mode_is_the_transpose_of_reverse_mode(case, x64):
    x = case.inputs(np.float64)
    direction, other = noise_like(x, 2), noise_like(x, 3)

    def both(function, x):
        y, tangent = jax.jvp(function, (x,), (direction,))
        weights = noise_like(y)
        return dot(tangent, weights), dot(jax.vjp(function, x)[1](weights), direction)

    def slope(x):
        return dot(jax.grad(lambda x: sum(jnp.sin(y).sum() for y in case.function(x)))(x), other)

    for forward, reverse in quick_jit(lambda x: [both(case.function, x), both(slope, x)])(x):
        np.testing.assert_allclose(forward, reverse, rtol=1e-10, atol=1e-12)


@every_op
@in_every_form
def test_eager_jit_and_vmap_agree(case):
    x = case.inputs()
    compiled = quick_jit(case.outputs_and_gradients)
    assert_close(case.outputs(x), compiled(x)[0])

    def mapped(name):  # One input at a time: the others must not be counted once per example.
        examples = np.stack([x[name], x[name] * np.float32(0.75)])
        want = [compiled(x | {name: example}) for example in examples]
        return examples, jax.tree.map(lambda *ys: np.stack(ys), *want)

    def batched(x, examples):
        inside = {
            name: jax.vmap(lambda v, name=name: case.outputs_and_gradients(x | {name: v}))(batch)
            for name, batch in examples.items()
        }
        name = list(examples)[-1]
        outputs, pullback = jax.vjp(
            jax.vmap(lambda v: case.function(x | {name: v})), examples[name]
        )
        weights = noise_like([y[0] for y in outputs])
        return inside, pullback([np.stack([w, w]) for w in weights])[0], inside[name][1][name]

    examples, want = zip(*map(mapped, x))
    inside, grad_of_vmap, vmap_of_grad = quick_jit(batched)(x, dict(zip(x, examples)))
    assert_close(inside, dict(zip(x, want)))
    assert_close(grad_of_vmap, vmap_of_grad)


@every_op
@functools.partial(in_every_form, dtype=jnp.bfloat16)
def test_half_precision_is_rounded_once(case):
    halves = {name: case.inputs(jnp.dtype(name)) for name in ("float16", "bfloat16")}
    run = jax.jit(lambda xs: {name: case.outputs_and_gradients(x) for name, x in xs.items()})
    _, want = in_float32(case)
    for name, (outputs, grads) in run(halves).items():
        chex.assert_trees_all_equal_dtypes(grads, halves[name])
        dtype = np.float32 if case.wide_output else name
        assert outputs[0].dtype == dtype or outputs[0].dtype == want[0][0].dtype != np.float32
        assert_close((outputs, grads), want, 2 * float(jnp.finfo(name).eps))


@every_op
@in_every_form
def test_empty_input(case):
    assert any(np.size(x) == 0 for x in case.empty.values())
    empty = dataclasses.replace(case, args=case.args | case.empty)
    _, grads = quick_jit(empty.outputs_and_gradients)(empty.inputs())
    chex.assert_trees_all_equal_shapes(grads, empty.inputs())
    chex.assert_tree_all_finite(grads)


@over([case for case in CASES if case.differentiable], deep=True)
def test_forms_match_the_reference(case):
    def run(name):
        with forms.forced(name):
            chosen, results = in_float32(case)
        assert bool(chosen) == (name != forms.REFERENCE)
        return results

    if names := case.forms()[1:]:
        want = run(forms.REFERENCE)
        for name in names:
            assert_close(run(name), want)


@over([case for case in CASES if case.differentiable], deep=True)
def test_float32_matches_float64_on_the_cpu(case):
    """An oracle for a host without TensorFlow: the other tests hold the reference to that."""
    inputs = {name: x.astype(np.float64) for name, x in case.inputs().items()}
    with jax.enable_x64(), jax.default_device(jax.devices("cpu")[0]), forms.forced(forms.REFERENCE):
        want = jax.device_get(quick_jit(case.outputs_and_gradients)(inputs))
    for name in quick_forms(case, np.float32, library.instruction_sets()):
        with forms.forced(name):
            assert_close(in_float32(case)[1], want)


@every_op
def test_lowers_for_accelerators_without_kernels_callbacks_or_float64(case):
    export = jax.export.export(
        jax.jit(case.outputs_and_gradients), platforms=["cpu", "cuda", "tpu"]
    )
    text = export(case.inputs()).mlir_module()
    assert not [word for word in ("custom_call @tfgrads", "_callback(", "xf64>") if word in text]
