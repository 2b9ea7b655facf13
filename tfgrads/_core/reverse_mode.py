"""Makes a `jax.custom_vjp` of a forward and a backward function. Every op is built here."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
from jax.custom_derivatives import SymbolicZero

from tfgrads._core.forward_mode import with_forward_mode
from tfgrads._jax import jaxprs, tracing, versions
from tfgrads._jax.calls import as_one_step, with_transpose
from tfgrads._jax.labels import Label, labelled

Arrays = tuple[jax.Array, ...]
Results = tuple[Arrays, Arrays]  # The outputs, and what was saved for the gradient.
Forward = Callable[..., Results]
# (inputs, results, a gradient or None per output) to a gradient or None per input.
Backward = Callable[[Arrays, Results, Sequence[Any]], Sequence[Any]]


def differentiable(
    name: str,
    forward: Forward,
    backward: Backward,
    known_linear: Callable[[], bool] = lambda: True,
    multilinear: bool = False,
    linear_in: Sequence[int] = (),
    before_gradient: Forward | None = None,
    label: Label | None = None,
    compiles: Callable[[], bool] = lambda: False,
) -> Forward:
    """Returns `forward` with `backward` as its gradient, in both modes and to any order.

    If `compiles()`, `backward` is jitted. Outside jit it would run anew for each gradient, and its
    loops and forms would be new objects, each to be compiled.
    """
    usage = functools.partial(_usage, backward)
    twin = before_gradient and differentiable(
        name, before_gradient, backward, known_linear, compiles=compiles
    )

    def pull(layout: _Layout, kept: Sequence[Any], grads: Sequence[Any]) -> Sequence[Any]:
        values = [tracing.zeros(t) if x is None else x for t, x in zip(layout.types, kept)]
        inputs, results = jax.tree.unflatten(layout.tree, values)
        return backward(inputs, results, grads)

    # Were it inlined outside jit, JAX would compile the transposes of its loops on each call.
    pulls = {inline: jax.jit(pull, static_argnums=0, inline=inline) for inline in (False, True)}

    def primal(*inputs: jax.Array) -> Results:
        if linear_in:
            return with_transpose(name, forward, *inputs, linear_in=linear_in, twin=op)
        return labelled(label or Label(name), forward(*inputs), inputs)

    def fwd(*arguments: Any) -> tuple[Results, Any]:
        inputs = tuple(argument.value for argument in arguments)
        if multilinear and _shows_a_product(forward, inputs):
            results = primal(*inputs)  # Inline, where checkpoint policies can find the product.
        elif versions.SCAN_INLINES_CUSTOM_JVP:  # A second derivative would miss the gradient.
            results = as_one_step(name, twin or op, *inputs)
        else:  # Not `primal`: an outer derivative must see the gradient too.
            results = (twin or op)(*inputs)
        values, tree = jax.tree.flatten((inputs, results))
        kept = [x if is_read else None for x, is_read in zip(values, usage(inputs, results).reads)]
        layout = _Layout(tree, tuple(map(jax.typeof, values)))
        return results, (layout, kept)

    def bwd(residuals: Any, grads: Any) -> tuple[Any, ...]:
        given = [None if isinstance(g, SymbolicZero) else g for g in grads[0]]
        layout, kept = residuals
        return tuple((pulls[tracing.is_compiling()] if compiles() else pull)(layout, kept, given))

    primal.__name__ = primal.__qualname__ = name
    reverse = jax.custom_vjp(primal)
    reverse.defvjp(fwd, bwd, symbolic_zeros=True)
    op = with_forward_mode(
        reverse, name, known_linear, lambda *call: usage(*call).reaches, multilinear
    )
    return op


def _shows_a_product(forward: Forward, inputs: Arrays) -> bool:
    equations = jaxprs.all_equations(jax.make_jaxpr(forward)(*inputs).eqns)
    return any(e.primitive.name in ("dot_general", "conv_general_dilated") for e in equations)


def call_with_captured(
    name: str, forward: Forward, backward: Backward, inputs: Sequence[jax.Array]
) -> Results:
    """Calls `forward` with a gradient that may close over traced values.

    `backward` is traced now, while those values are alive, and they become inputs of the call.
    """
    count = len(inputs)
    traced, shapes = jax.make_jaxpr(forward, return_shape=True)(*inputs)
    result_types = jax.tree.unflatten(jax.tree.structure(shapes), traced.out_avals)
    grad_types = grad_types_of(result_types[0])
    run, captured = tracing.hoist_captured(backward, tuple(inputs), result_types, grad_types)

    def hoisted(arguments: Arrays, results: Results, grads: Sequence[Any]) -> list[Any]:
        filled = [tracing.zeros(t) if t and g is None else g for t, g in zip(grad_types, grads)]
        input_grads = run(arguments[count:], arguments[:count], results, filled)
        return [*input_grads, *[None] * len(captured)]

    op = differentiable(
        name, lambda *arguments: forward(*arguments[:count]), hoisted, lambda: False
    )
    return op(*inputs, *map(jax.numpy.asarray, captured))


def grad_types_of(output_types: Sequence[Any]) -> list[Any]:
    return [t.to_ct_aval() if tracing.has_gradient(t) else None for t in output_types]


class _Usage(NamedTuple):
    reads: list[bool]  # For each input, output and saved array: whether the gradient needs it.
    reaches: list[bool]  # For each input: whether it gets a gradient.


def _usage(backward: Backward, inputs: Arrays, results: Results) -> _Usage:
    """Finds what `backward` does by tracing it. JAX keeps a trace for each setting."""
    grad_types = grad_types_of([jax.typeof(y) for y in results[0]])
    try:
        traced, grads = jax.make_jaxpr(backward, return_shape=True)(inputs, results, grad_types)
    except LookupError:  # A missing gradient is an error only if backpropagation gets here.
        return _Usage([True] * len(jax.tree.leaves((inputs, results))), [True] * len(inputs))
    return _Usage(jaxprs.inputs_read(traced.jaxpr), [grad is not None for grad in grads])


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _Layout:
    """The structure and types of a call's inputs and results, of which only some are kept."""

    tree: Any
    types: tuple[Any, ...]
