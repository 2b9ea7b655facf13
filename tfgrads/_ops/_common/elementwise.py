"""Makes an elementwise op, and the function over it, from a formula."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, as_function, builtin_op, conjugate, registry
from tfgrads._core.arguments import checks
from tfgrads._core.signatures import Function, P
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.poles import pointwise, times
from tfgrads._ops._common.shapes import common_shape, summed_to

Check = Callable[[str, jax.Array], None]
Formula = Callable[..., Any]
Pair = tuple[jax.Array, jax.Array]


def elementwise(
    *op_types: str,
    check: Check = checks.inexact,
    same_shape: bool = False,
    keeps_zeros: bool = False,
    **facts: Any,
) -> Callable[[Callable[P, jax.Array]], Function[P]]:
    """Registers a formula as ops, and replaces it by TensorFlow's function over the first.

    The inputs share a dtype and broadcast together. The op's gradient rule returns `grad` times
    each partial derivative, and need not think of broadcasting, conjugates or poles. Neither it nor
    the formula sees half precision: they get float32, and the result is rounded once.

    Args:
        op_types: The names that TensorFlow has for the op.
        check: Checks the dtype.
        same_shape: The formula needs its inputs broadcast, as for the state of a loop.
        keeps_zeros: The rule has no pole, or sees to it itself. Only then may it read the output.
        facts: More of those in `Definition`.
    """

    def define(formula: Formula) -> Any:
        names = inspect.getfullargspec(formula).args

        @functools.wraps(formula)
        def forward(*inputs: jax.Array, **attrs: Any) -> jax.Array:
            check_operands(check, **dict(zip(names, inputs)))
            wide = [widened(x) for x in inputs]
            if same_shape and len(wide) > 1:  # Unlike broadcasting, adding gives them one sharding.
                zeros = jnp.zeros_like(functools.reduce(jnp.add, wide))
                wide = [x + zeros for x in wide]
            result = formula(*wide, **attrs)
            dtype = inputs[0].dtype
            return result if result.dtype in (dtype, bool) else result.astype(dtype)

        around = functools.partial(_around_rule, keeps_zeros=keeps_zeros)
        ops = [builtin_op(name, around_rule=around, **facts)(forward) for name in op_types]
        return as_function(ops[0]) if facts.get("listed", True) else ops[0]

    return define


class _Wide:
    """A call in float32 or better. A value is widened when it is read, so no other is kept."""

    def __init__(self, op: Operation) -> None:
        self._op, self.type, self.attrs = op, op.type, op.attrs

    @property
    def inputs(self) -> list[jax.Array]:
        return [widened(x) for x in self._op.inputs]

    @property
    def outputs(self) -> Sequence[jax.Array]:
        is_rounded = self._op.outputs[0].dtype.itemsize < 4
        return [registry.OPS[self.type](*self.inputs)] if is_rounded else self._op.outputs


def _by_slopes(rule: Formula, op: Operation, grad: jax.Array) -> Any:
    """The rule's result, but 0 where `grad` is, even if the slope there is infinite or NaN."""
    bare, dtype = Operation(op.type, (), (), op.attrs), grad.dtype

    def slopes(*inputs: jax.Array) -> Any:
        return rule(dataclasses.replace(bare, inputs=inputs), jnp.ones((), dtype))

    return jax.tree.map(functools.partial(times, grad), pointwise(slopes, *map(widened, op.inputs)))


def _around_rule(rule: Formula, keeps_zeros: bool) -> Formula:
    @functools.wraps(rule)
    def gradient(op: Operation, grad: jax.Array) -> Any:
        grad = conjugate(widened(grad))
        grads = rule(_Wide(op), grad) if keeps_zeros else _by_slopes(rule, op, grad)
        if len(op.inputs) == 1:
            return conjugate(grads)
        return [
            None if g is None else conjugate(summed_to(g, x.shape))
            for g, x in zip(grads, op.inputs, strict=True)
        ]

    return gradient


def check_operands(check: Check, **operands: jax.Array) -> None:
    check(*next(iter(operands.items())))
    checks.same_dtype(**operands)
    common_shape(**{argument: x.shape for argument, x in operands.items()})


def check_boolean(argument: str, x: jax.Array) -> None:
    if x.dtype != bool:
        raise checks.BadType(f"{argument} must have dtype bool, got {x.dtype}.")


def concrete_integer_y(arguments: dict[str, Any]) -> Any:
    """`y` on the host if it is concrete and both operands are integers, and otherwise None."""
    operands = jax.tree.leaves([arguments["x"], arguments["y"]], lambda value: value is None)
    integers = all(
        jnp.issubdtype(getattr(value, "dtype", type(value)), jnp.integer) for value in operands
    )
    return checks.concrete(arguments["y"]) if operands and integers else None


def by_parts(formula: Formula, *arrays: jax.Array) -> jax.Array:
    """Applies a real formula; to complex arrays, once for the real parts and once for the rest."""
    if not jnp.iscomplexobj(arrays[0]):
        return formula(*arrays)
    return jax.lax.complex(formula(*map(jnp.real, arrays)), formula(*map(jnp.imag, arrays)))
