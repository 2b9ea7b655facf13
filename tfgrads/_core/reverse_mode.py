"""Makes a `jax.custom_vjp` of a forward and a backward function. Every op is built here."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
from jax.custom_derivatives import SymbolicZero

from tfgrads._core import tracing
from tfgrads._core.forward_mode import with_forward_mode
from tfgrads._core.labels import Label, Labelled
from tfgrads._core.rewriting import all_equations
from tfgrads._core.sealed import sealed, sealed_linear

Arrays = tuple[jax.Array, ...]
Results = tuple[Arrays, Arrays]  # The outputs, and what was saved for the gradient.
Forward = Callable[..., Results]
# (inputs, results, a gradient or None per output) to a gradient or None per input.
Backward = Callable[[Arrays, Results, Sequence[Any]], Sequence[Any]]

# Before jax 0.11, differentiating a scan inlines the custom_jvp calls in its body. A second
# derivative would then miss the registered gradient.
_SCAN_INLINES_CUSTOM_JVP = jax.__version_info__ < (0, 11)


def differentiable(
    name: str,
    forward: Forward,
    backward: Backward,
    known_linear: Callable[[], bool] = lambda: True,
    multilinear: bool = False,
    linear_in: Sequence[int] = (),
    before_gradient: Forward | None = None,
    label: Label | None = None,
) -> Forward:
    """Returns `forward` with `backward` as its gradient, in both modes and to any order."""
    usage = _usage_finder(backward)
    twin = before_gradient and differentiable(name, before_gradient, backward, known_linear)

    def primal(*inputs: jax.Array) -> Results:
        if linear_in:
            return sealed_linear(forward, *inputs, positions=linear_in, twin=op)
        leaves, tree = jax.tree.flatten(forward(*inputs))
        # Under vmap the derivative is batched along axis 0 whenever an input is batched. JAX needs
        # the same of each output, even one that does not depend on that input.
        together = sealed(
            lambda *all: all[: len(leaves)],
            *leaves,
            *inputs,
            call_of=lambda jaxpr: Labelled(jaxpr, label),
        )
        return jax.tree.unflatten(tree, together)

    def fwd(*arguments: Any) -> tuple[Results, Any]:
        inputs = tuple(argument.value for argument in arguments)
        if multilinear and _shows_a_product(forward, inputs):
            results = primal(*inputs)  # Inline, where checkpoint policies can find the product.
        else:  # Not `primal`: an outer derivative must see the gradient too.
            run = twin or op
            results = sealed(run, *inputs) if _SCAN_INLINES_CUSTOM_JVP else run(*inputs)
        return results, _pullback(backward, inputs, results, usage(inputs, results).reads)

    def bwd(pullback: Callable[..., Any], grads: Any) -> tuple[Any, ...]:
        return tuple(pullback([None if isinstance(g, SymbolicZero) else g for g in grads[0]]))

    primal.__name__ = primal.__qualname__ = name
    reverse = jax.custom_vjp(primal)
    reverse.defvjp(fwd, bwd, symbolic_zeros=True)
    op = with_forward_mode(
        reverse, name, known_linear, lambda *call: usage(*call).reaches, multilinear
    )
    return op


def _shows_a_product(forward: Forward, inputs: Arrays) -> bool:
    equations = all_equations(jax.make_jaxpr(forward)(*inputs).eqns)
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
    grad_types = _grad_types(result_types[0])
    run, captured = tracing.hoist_captured(backward, tuple(inputs), result_types, grad_types)

    def hoisted(arguments: Arrays, results: Results, grads: Sequence[Any]) -> list[Any]:
        filled = [tracing.zeros(t) if t and g is None else g for t, g in zip(grad_types, grads)]
        input_grads = run(arguments[count:], arguments[:count], results, filled)
        return [*input_grads, *[None] * len(captured)]

    op = differentiable(
        name, lambda *arguments: forward(*arguments[:count]), hoisted, lambda: False
    )
    return op(*inputs, *map(jax.numpy.asarray, captured))


def _grad_types(output_types: Sequence[Any]) -> list[Any]:
    return [t.to_ct_aval() if tracing.has_gradient(t) else None for t in output_types]


class _Usage(NamedTuple):
    reads: list[bool]  # For each input, output and saved array: whether the gradient needs it.
    reaches: list[bool]  # For each input: whether it gets a gradient.


def _usage_finder(backward: Backward) -> Callable[[Arrays, Results], _Usage]:
    """Finds what `backward` does by tracing it, once for each set of input types."""
    known: dict[tuple, _Usage] = {}

    def usage(inputs: Arrays, results: Results) -> _Usage:
        types = tuple(map(jax.typeof, jax.tree.leaves((inputs, results))))
        if types not in known:
            grad_types = _grad_types([jax.typeof(y) for y in results[0]])
            try:
                reads, grads = tracing.arguments_read(backward, inputs, results, grad_types)
            except LookupError:  # A missing gradient is an error only if backpropagation gets here.
                return _Usage([True] * len(types), [True] * len(inputs))
            known[types] = _Usage(reads, [grad is not None for grad in grads])
        return known[types]

    return usage


def _pullback(backward: Backward, inputs: Arrays, results: Results, reads: list[bool]) -> Any:
    """Binds `backward` to the values of one call, as a pytree of only those that it reads."""
    values, tree = jax.tree.flatten((inputs, results))
    types = [jax.typeof(value) for value in values]

    def run(kept: Sequence[Any], grads: Sequence[Any]) -> Sequence[Any]:
        values = [tracing.zeros(t) if value is None else value for t, value in zip(types, kept)]
        inputs, results = jax.tree.unflatten(tree, values)
        return backward(inputs, results, grads)

    return jax.tree_util.Partial(run, [v if is_read else None for v, is_read in zip(values, reads)])
