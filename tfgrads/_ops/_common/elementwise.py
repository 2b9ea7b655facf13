"""Makes an elementwise op, and the function over it, from a formula."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import checks, registry
from tfgrads._core.op import builtin_op
from tfgrads._core.operation import Operation, conjugate
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import common_shape, summed_to

Check = Callable[[str, jax.Array], None]
Formula = Callable[..., Any]
Pair = tuple[jax.Array, jax.Array]


def elementwise(
    *op_types: str, check: Check = checks.inexact, same_shape: bool = False, **facts: Any
) -> Callable[[Formula], Callable[..., jax.Array]]:
    """Registers a formula as ops, and replaces it by TensorFlow's function over the first.

    The inputs share a dtype and broadcast together. The op's gradient rule returns `grad` times
    each partial derivative, and need not think of broadcasting or of conjugates. Neither it nor the
    formula sees half precision: they get float32, and the result is rounded once.

    Args:
        op_types: The names that TensorFlow has for the op.
        check: Checks the dtype.
        same_shape: The formula needs its inputs broadcast, as for the state of a loop.
        facts: More of those in `Definition`.
    """

    def define(formula: Formula) -> Callable[..., jax.Array]:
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

        options = {"function": facts.get("listed", True), "around_rule": _around_rule, **facts}
        functions = [builtin_op(op_type, **options)(forward) for op_type in op_types]
        return functions[0]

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


def _around_rule(rule: Formula) -> Formula:
    @functools.wraps(rule)
    def gradient(op: Operation, grad: jax.Array) -> Any:
        grads = rule(_Wide(op), conjugate(widened(grad)))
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
