"""What holds for every op, driven by the sample table."""

import dataclasses
import functools
import inspect
import operator

import chex
import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from tests.cases.case import as_list, noise_like
from tests.compiling import compiled_when_warm
from tests.ops.generic import (
    CASES,
    DIFFERENTIABLE,
    FIRST,
    HEADLINE,
    all_forms,
    as_users_compile,
    bent_loss,
    chosen,
    compile_cheaply,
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
from tfgrads._core import registry
from tfgrads._forms.settings import forced
from tfgrads._native import library

BUILT_IN = tfgrads.list_ops()  # Before any test defines its own.
NOT_IN_TENSORFLOW = ("LinearCrossEntropy",)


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


def test_the_forms_of_a_case_are_found():
    softmax, tanh = (next(c for c in FIRST if c.op == op) for op in ("Softmax", "Tanh"))
    found = {name for form in all_forms(softmax) for name in chosen(softmax, form, "float32")}
    assert found == {*library.instruction_sets(), "short_rows", "long_rows"}
    assert all_forms(tanh) == [()]


def tensorflows_outputs(tf, case, inputs):
    if case.oracle:
        return as_list(case.oracle(tf, **case.arguments(inputs, np.float32)))
    return case.outputs(inputs, tf.raw_ops, np.float32)


@over([case for case in CASES if not case.differentiable])
def test_values_match_tensorflow(case, tf):
    inputs = case.inputs()
    want = tensorflows_outputs(tf, case, jax.tree.map(tf.constant, inputs))
    in_each(main_forms(case), lambda form: assert_close(as_users_compile(case, form)(inputs), want))


@over(DIFFERENTIABLE)
def test_matches_tensorflow(case, tf):
    shapes, _ = lowered(case, reference(case)).out_info
    inputs = jax.tree.map(tf.constant, case.inputs())
    smooth = case.smooth_positions(shapes)
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        want = tensorflows_outputs(tf, case, inputs)
    want_grads = tape.gradient(
        [want[i] for i in smooth],
        inputs,
        [tf.constant(g) for g in noise_like([shapes[i] for i in smooth])],
        unconnected_gradients="zero",
    )

    def check(form):
        outputs, grads = compile_cheaply(case, form)(case.inputs())
        assert_close(outputs[: case.compared], want[: case.compared])
        assert_close(grads, {name: tf.convert_to_tensor(g) for name, g in want_grads.items()})

    in_each(main_forms(case), check)


@over(DIFFERENTIABLE, deep=True)
def test_every_form_matches_the_reference_and_float64_on_the_cpu(case):
    """Also the oracle for a host without TensorFlow: the test above holds the reference to that."""
    x = {name: x.astype(np.float64) for name, x in case.inputs().items()}
    wide = reverse_mode(case, reference(case, "float64"), x, x, False, jax.devices("cpu")[0])
    narrow = as_users_compile(case, reference(case))(case.inputs())

    def check(form):
        assert bool(chosen(case, form, "float32")) == (form != reference(case))
        compiled = as_users_compile if form in main_forms(case) else compile_cheaply
        got = compiled(case, form)(case.inputs())
        assert_close(got, narrow)
        assert_close(got, (wide["outputs"], wide["grad"]))

    in_each(all_forms(case), check)


@over([case for case in DIFFERENTIABLE if case.true_derivative], deep=True, but=HEADLINE)
def test_first_and_second_derivatives_match_finite_differences(case):
    x, step = case.inputs(np.float64), 1e-6
    direction, other = noise_like(x, 2), noise_like(x, 3)

    def check(form):
        at, up, down = (
            reverse_mode(case, form, {n: x[n] + h * direction[n] for n in x}, other)
            for h in (0, step, -step)
        )
        numerical = [(up[name] - down[name]) / (2 * step) for name in ("loss", "slope")]
        got = [dot(at[name], direction) for name in ("grad", "curvature")]
        np.testing.assert_allclose(got, numerical, rtol=1e-6, atol=1e-6)

    in_each(main_forms(case, "float64"), check)


@every_op(but=HEADLINE)
def test_forward_mode_is_the_transpose_of_reverse_mode(case, x64):
    x = case.inputs(np.float64)
    direction, other = noise_like(x, 2), noise_like(x, 3)

    def loss_and_slope(x):
        slope = dot(jax.grad(bent_loss, 1)(case, x, True), other)
        return bent_loss(case, x, True), slope

    def check(form):
        forward = jax.jit(lambda x: jax.jvp(loss_and_slope, (x,), (direction,))[1])(x)
        reverse = reverse_mode(case, form, x, other)
        want = [dot(reverse[name], direction) for name in ("grad", "curvature")]
        np.testing.assert_allclose(forward, want, rtol=1e-10, atol=1e-12)

    in_each(main_forms(case, "float64"), check)


@every_op(but=HEADLINE)
def test_eager_jit_and_vmap_agree(case):
    x = case.inputs()
    # One input at a time: the others must not be counted once per example.
    examples = {name: np.stack([v, v * np.float32(0.75)]) for name, v in x.items()}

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

    def check(form):
        compiled = as_users_compile(case, form)
        assert_close(case.outputs(x), compiled(x)[0])
        inside, grad_of_vmap, vmap_of_grad = jax.jit(batched)(x, examples)
        for name, batch in examples.items():
            each = [compiled(x | {name: example}) for example in batch]
            assert_close(inside[name], jax.tree.map(lambda *ys: np.stack(ys), *each))
        assert_close(grad_of_vmap, vmap_of_grad)

    in_each(main_forms(case), check)


@over(FIRST, deep=True, but=HEADLINE)
def test_a_warm_eager_call_compiles_nothing(case):
    """The test above has compiled the call. Compiling its gradient too would take a minute in all.

    So that is only traced. Eagerly, JAX compiles a loop, a jit or a form unless it is the very
    object that it has seen before.
    """

    def inner_programs():
        equations = jax.make_jaxpr(lambda x: case.outputs_and_gradients(x))(x).eqns
        params = jax.tree.leaves([e.params for e in equations])
        return [p for p in params if hasattr(p, "eqns") or hasattr(p, "forms")]

    x = case.inputs()
    with forced(*reference(case)):
        assert compiled_when_warm(lambda: case.outputs(x)) == []
        if case.differentiable:
            assert all(map(operator.is_, inner_programs(), inner_programs()))


@over([case for case in FIRST if case.op in ("Softmax", "LRN", "BlockLSTMV2", "TridiagonalSolve")])
def test_warm_eager_derivatives_compile_nothing(case):
    def derivatives():
        return case.outputs_and_gradients(x), jax.linearize(case.function, x)[1](x)

    x = case.inputs()
    assert compiled_when_warm(derivatives) == []


@every_op()
def test_half_precision_is_rounded_once(case):
    want = as_users_compile(case, reference(case))(case.inputs())

    def check(name, form):
        inputs = case.inputs(jnp.dtype(name))
        outputs, grads = as_users_compile(case, form, name)(inputs)
        chex.assert_trees_all_equal_dtypes(grads, inputs)
        dtype = np.float32 if case.wide_output else name
        assert outputs[0].dtype == dtype or outputs[0].dtype == want[0][0].dtype != np.float32
        assert_close((outputs, grads), want, 2 * float(jnp.finfo(name).eps))

    for name in ("float16", "bfloat16"):
        in_each(main_forms(case, name), functools.partial(check, name))


@every_op()
def test_empty_input(case):
    assert any(np.size(x) == 0 for x in case.empty.values())
    empty = dataclasses.replace(case, args=case.args | case.empty)
    x = empty.inputs()

    def check(form):
        run = jax.jit(lambda x: (empty.function(x), empty.outputs_and_gradients(x)[1]))
        y, grads = jax.device_get(run(x))
        chex.assert_trees_all_equal_shapes(grads, x)
        # An input has no effect now, unless it passes through, as the value to pad with does.
        for name, grad in grads.items():
            doubled, _ = jax.device_get(run(x | {name: 2 * x[name]}))
            if all(np.array_equal(*pair, equal_nan=True) for pair in zip(y, doubled, strict=True)):
                np.testing.assert_array_equal(grad, 0, err_msg=name)
            else:
                assert_close(
                    dot(grad, x[name]), dot(noise_like(y), doubled) - dot(noise_like(y), y)
                )

    in_each(main_forms(case), check)


@every_op()
def test_lowers_for_accelerators_without_kernels_callbacks_or_float64(case):
    export = jax.export.export(
        jax.jit(case.outputs_and_gradients), platforms=["cpu", "cuda", "tpu"]
    )
    text = export(case.inputs()).mlir_module()
    assert not [word for word in ("custom_call @tfgrads", "_callback(", "xf64>") if word in text]
