"""Products in which a gradient of 0 stays 0, so that masking a result masks its pole too.

A plain `where` would not do: its derivative by the gradient would be 0 wherever that is 0.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from tfgrads._core import Operation, builtin_op, conjugate, debugging, gradient_of, overrides
from tfgrads._jax import tracing
from tfgrads._ops._common.shapes import summed_to


@builtin_op("_Times", listed=False, own_dtype=("slope",), linear_in=["grad", "slope"])
def times(grad: jax.Array, slope: jax.Array) -> jax.Array:
    """grad * slope, with broadcasting, but 0 wherever `grad` is 0."""
    return jnp.where(grad == 0, 0, grad * slope)


@gradient_of("_Times")
def _times_gradient(op: Operation, outer: jax.Array) -> list[jax.Array]:
    grad, slope = op.inputs
    parts = times(outer, conjugate(slope)), times(conjugate(grad), outer)
    return [summed_to(part, x.shape) for part, x in zip(parts, op.inputs)]


@builtin_op("_Over", listed=False, own_dtype=("divisor",), linear_in=["grad"])
def over(grad: jax.Array, divisor: jax.Array) -> jax.Array:
    """grad / divisor, with broadcasting, but 0 wherever `grad` is 0."""
    return jnp.where(grad == 0, 0, grad / divisor)


@gradient_of("_Over")
def _over_gradient(op: Operation, outer: jax.Array) -> list[jax.Array]:
    grad, divisor = map(conjugate, op.inputs)
    parts = over(outer, divisor), -over(over(times(grad, outer), divisor), divisor)
    return [summed_to(part, x.shape) for part, x in zip(parts, op.inputs)]


@builtin_op("_ProductOfNonzeros", listed=False, linear_in=["a", "b"])
def product_of_nonzeros(a: jax.Array, b: jax.Array) -> jax.Array:
    """a * b, with broadcasting, but 0 if either is."""
    return jnp.where((a == 0) | (b == 0), 0, a * b)


@gradient_of("_ProductOfNonzeros")
def _product_gradient(op: Operation, grad: jax.Array) -> list[jax.Array]:
    pairs = zip(op.inputs, op.inputs[::-1])
    return [summed_to(product_of_nonzeros(grad, conjugate(other)), x.shape) for x, other in pairs]


def pointwise(formula: Callable[..., Any], *inputs: jax.Array) -> Any:
    """An elementwise formula, in whose derivatives of every order a gradient of 0 stays 0."""

    def whole(*inputs: jax.Array) -> Any:
        """A result that does not read an input must still have its shape and sharding."""
        zeros = [jnp.zeros_like(x) for x in inputs]
        return jax.tree.map(lambda y: sum(zeros, y), formula(*inputs))

    def partial(position: int, *inputs: jax.Array) -> Any:
        def along(x: jax.Array) -> Any:
            return formula(*tracing.replaced(inputs, [position], [x]))

        return jax.jvp(along, (inputs[position],), (jnp.ones_like(inputs[position]),))[1]

    def rule(inputs: Sequence[jax.Array], tangents: Sequence[Any]) -> Any:
        # JAX calls this later, when other settings may hold.
        with overrides.active(()), debugging.default_modes():
            terms = [
                jax.tree.map(
                    lambda slope, tangent=tangent: times(tangent, slope),
                    pointwise(lambda *xs, i=i: partial(i, *xs), *inputs),
                )
                for i, tangent in enumerate(tangents)
                if not isinstance(tangent, SymbolicZero)
            ]
            return guarded(*inputs), jax.tree.map(lambda *t: sum(t[1:], t[0]), *terms)

    guarded = jax.custom_jvp(whole)
    guarded.defjvp(rule, symbolic_zeros=True)
    return guarded(*inputs)
