"""Forward mode for a `custom_vjp`: a JVP that runs as the VJP's transpose, and transposes back.

JAX refuses `jvp` of a `custom_vjp`, and an op has only a reverse rule. But that rule is linear in
the incoming gradient, so it determines the forward one. Take y = a * b, with the rule
`(grad * b, grad * a)`, called at a = 2 and b = 5:

1. `rule` runs the VJP's forward pass. It gets y = 10, and the residuals a and b.
2. `pull` is the registered rule, given the residuals: g ↦ (5g, 2g).
3. `push` is the transpose of `pull`, which JAX works out: (da, db) ↦ 5 da + 2 db.
4. The tangent of y is `_tangent.bind(a, b, da, db)`: one primitive, which holds both maps.

What becomes of that primitive depends on the transform:

- `jax.jvp` evaluates it, which calls `push`.
- `jax.grad` linearises and then transposes it, which calls `pull`. So the registered rule runs as
  it was written, `push` is never traced, and a rule that is not linear works too.
- `jax.vmap` maps both, and binds the primitive again.
- A second derivative differentiates `push`, and so the ops that the rule calls.

In `rule`, the moving inputs are those with a tangent and a gradient, and the live outputs are the
float ones. Were b a constant above, only a would move, and `pull` would be g ↦ (5g,).
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.custom_derivatives import SymbolicZero

from tfgrads._jax.primitives import batch_type, first_if_mapped, jvp_of_moving, primitive, vmap_over
from tfgrads._jax.tracing import has_gradient, replaced, symbolic_zeros, zeros

_Map = Callable[[Sequence[Any], Sequence[Any]], list[Any]]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _Linear:
    """The derivative of one call. Each map takes the residuals, then the tangents or gradients."""

    name: str
    push: _Map
    pull: _Map
    plain_push: _Map | None
    residuals: int  # How many there are.
    avals: tuple[Any, ...]  # Those of the output tangents.

    def __call__(self, *args: Any) -> list[Any]:
        return self.push(args[: self.residuals], args[self.residuals :])

    def __repr__(self) -> str:
        return self.name


def with_forward_mode(
    reverse: jax.custom_vjp,
    name: str,
    known_linear: Callable[[], bool],
    reaches: Callable[..., Sequence[bool]],
    multilinear: bool,
) -> Callable[..., Any]:
    """Returns `reverse` as a function that `jax.jvp` accepts too. Reverse mode is unchanged.

    Args:
        reverse: Maps arrays to `(outputs, saved)`. Only `outputs` are differentiable.
        name: The op's name, for errors.
        known_linear: Says whether the gradient can be trusted to be linear.
        reaches: Given the inputs and results of a call, says which inputs get a gradient. What lies
            behind the others is not differentiated at all, rather than sent zeros.
        multilinear: The gradient is exactly JAX's own derivative of the forward function. That one
            then serves under vmap for an input that all examples share, such as a filter, since the
            registered gradient would give each example a gradient of its own to be summed.
    """

    def rule(inputs: Sequence[jax.Array], tangents: Sequence[Any]) -> Any:
        results, pullback = jax.vjp(reverse, *inputs)
        leaves, results_tree = jax.tree.flatten(results)
        residuals, pullback_tree = jax.tree.flatten(pullback)
        tangent_types = [jax.typeof(y).to_tangent_aval() for y in leaves]
        grad_types = [jax.typeof(y).to_ct_aval() for y in leaves]
        live = [i for i, y in enumerate(results[0]) if has_gradient(y)]
        moving = [
            i
            for i, is_reached in enumerate(reaches(tuple(inputs), results))
            if is_reached and not isinstance(tangents[i], SymbolicZero) and has_gradient(inputs[i])
        ]

        # A multilinear op's derivative by one input depends only on the others.
        factors = [i for i in range(len(inputs)) if multilinear and moving != [i]]
        kept, input_types = len(residuals), [jax.typeof(x) for x in inputs]
        residuals += [inputs[i] for i in factors]

        def pull(residuals: Sequence[Any], grads: Sequence[Any]) -> list[Any]:
            given = [
                symbolic_zeros(t) if grad is None else grad
                for t, grad in zip(grad_types, replaced([None] * len(grad_types), live, grads))
            ]
            input_grads = jax.tree.unflatten(pullback_tree, residuals[:kept])(
                jax.tree.unflatten(results_tree, given)
            )
            return [input_grads[i] for i in moving]

        def push(residuals: Sequence[Any], tangents: Sequence[Any]) -> list[Any]:
            def linear(*grads: Any) -> list[Any]:
                return pull(residuals, grads)

            types = [grad_types[i] for i in live]
            if known_linear():  # Through the Grad ops' own gradients, and so the native kernels.
                return list(jax.vjp(linear, *map(zeros, types))[1](list(tangents)))
            try:
                return list(jax.linear_transpose(linear, *types)(list(tangents)))
            except (NotImplementedError, AssertionError, RuntimeError) as error:
                raise TypeError(
                    f"{name}: forward mode (jvp, jacfwd, hessian) needs a gradient function that "
                    "is linear in its incoming gradient, and this one is not. Use reverse mode."
                ) from error

        def plain_push(residuals: Sequence[Any], tangents: Sequence[Any]) -> list[Any]:
            inputs = replaced(list(map(zeros, input_types)), factors, residuals[kept:])
            given = replaced([None] * len(inputs), moving, tangents)
            outputs = jvp_of_moving(reverse.fun, inputs, given)[1][0]
            return [outputs[i] for i in live]

        output_tangents: list[Any] = [SymbolicZero(t) for t in tangent_types]
        if live and moving:
            avals = tuple(tangent_types[i] for i in live)
            plain = plain_push if multilinear else None
            linear = _Linear(name, push, pull, plain, len(residuals), avals)
            pushed = _tangent.bind(*residuals, *(tangents[i] for i in moving), linear=linear)
            output_tangents = replaced(output_tangents, live, pushed)
        return results, jax.tree.unflatten(results_tree, output_tangents)

    op = jax.custom_jvp(reverse.fun)  # Not `reverse`: a custom_vjp call has no transpose.
    op.defjvp(rule, symbolic_zeros=True)
    return op


def _transpose(grads: Any, args: Any, wanted: Sequence[int], *, linear: _Linear) -> list[Any]:
    pulled = [None] * linear.residuals + linear.pull(args[: linear.residuals], grads)
    return [pulled[i] for i in wanted]


def _batch(axis: Any, args: Any, dims: Any, *, linear: _Linear) -> tuple[Any, list[int | None]]:
    vmap, split, avals = vmap_over(axis), linear.residuals, linear.avals
    residuals, tangents = tuple(args[:split]), tuple(args[split:])
    residual_dims, tangent_dims = tuple(dims[:split]), tuple(dims[split:])
    mapped = first_if_mapped(dims)
    if mapped is not None:
        if linear.plain_push and None in tangent_dims:
            batched = vmap(linear.plain_push, (residual_dims, tangent_dims))
            return batched(residuals, tangents), [0] * len(avals)
        tangents = vmap(lambda *t: t, tangent_dims)(*tangents)
        avals = tuple(batch_type(axis, a) for a in avals)

    def over_axis(function: _Map) -> _Map:
        batched = vmap(function, (residual_dims, mapped), mapped)
        return lambda residuals, values: batched(tuple(residuals), values)

    plain_push = over_axis(linear.plain_push) if linear.plain_push else None
    push, pull = over_axis(linear.push), over_axis(linear.pull)
    linear = _Linear(linear.name, push, pull, plain_push, split, avals)
    return _tangent.bind(*residuals, *tangents, linear=linear), [mapped] * len(avals)


_tangent = primitive(  # Its operands are the residuals, then the tangents.
    "tfgrads_tangent",
    lambda *args, linear: linear(*args),
    lambda *_, linear: linear.avals,
    jvp=lambda args, tangents, linear: jvp_of_moving(linear, args, tangents),
    transpose=_transpose,
    batch=_batch,
)
