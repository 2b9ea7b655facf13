"""Makes an elementwise op, and the function over it, from a formula."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import jax
import jax.numpy as jnp

from tfgrads._core import checks
from tfgrads._core.arguments import TensorLike
from tfgrads._core.op import OpFunction, builtin_op
from tfgrads._core.operation import Operation, conjugate
from tfgrads._core.registry import gradient_of, no_gradient
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import common_shape, summed_to

Check = Callable[[str, jax.Array], None]
Formula = Callable[..., Any]
Pair = tuple[jax.Array, jax.Array]


class Unary(Protocol):
    def __call__(self, x: TensorLike, name: str | None = None) -> jax.Array: ...


class Binary(Protocol):
    def __call__(self, x: TensorLike, y: TensorLike, name: str | None = None) -> jax.Array: ...


def unary(
    *op_types: str,
    check: Check = checks.inexact,
    slope: Formula | None = None,
    differentiable: bool = True,
) -> Callable[[Formula], Unary]:
    """Registers `formula(x)` as ops, and replaces it by TensorFlow's function over the first.

    Formulas and slopes never see half precision: they get float32, and the result is rounded once.

    Args:
        op_types: The names that TensorFlow has for the op.
        check: Checks the dtype.
        slope: The derivative as a function of x, unless the gradient is registered separately.
        differentiable: False declares that there is no gradient.
    """

    def define(formula: Formula) -> Unary:
        def forward(x: jax.Array) -> jax.Array:
            check("x", x)
            return _rounded(formula(widened(x)), x)

        op = _registered(op_types, forward, formula, differentiable)

        def function(x: TensorLike, name: str | None = None) -> jax.Array:
            return op(x, name=name)

        if slope:

            @gradient_of(*op_types)
            def gradient(op: Operation, grad: jax.Array) -> jax.Array:
                return widened(grad) * conjugate(slope(widened(op.inputs[0])))

        return _named_like(formula, function)

    return define


def binary(
    *op_types: str,
    check: Check = checks.numeric,
    prepare: Callable[[dict[str, Any]], None] | None = None,
    differentiable: bool = True,
    linear_in: Sequence[str] = (),
) -> Callable[[Formula], Binary]:
    """As `unary`, for `formula(x, y)` of two arrays of one dtype that broadcast together."""

    def define(formula: Formula) -> Binary:
        def forward(x: jax.Array, y: jax.Array) -> jax.Array:
            check_operands(check, x=x, y=y)
            return _rounded(formula(widened(x), widened(y)), x)

        op = _registered(
            op_types, forward, formula, differentiable, prepare=prepare, linear_in=linear_in
        )

        def function(x: TensorLike, y: TensorLike, name: str | None = None) -> jax.Array:
            return op(x, y, name=name)

        return _named_like(formula, function)

    return define


def partials_of(*op_types: str) -> Callable[[Formula], Formula]:
    """Registers `partials(x, y, grad)`, which returns `grad` times each partial derivative.

    It gets the inputs widened and conjugated, and its results are summed back to their shapes.
    """

    def register(partials: Formula) -> Formula:
        @gradient_of(*op_types)
        def gradient(op: Operation, grad: jax.Array) -> list[jax.Array]:
            inputs = [conjugate(widened(x)) for x in op.inputs]
            grads = partials(*inputs, widened(grad))
            return [summed_to(g, x.shape) for g, x in zip(grads, inputs, strict=True)]

        return partials

    return register


def wide_output(op: Operation, function: Unary) -> jax.Array:
    """The output of a unary op, computed again by `function` if it was rounded to a half."""
    y = op.outputs[0]
    return function(widened(op.inputs[0])) if y.dtype.itemsize < 4 else y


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


def _rounded(result: jax.Array, like: jax.Array) -> jax.Array:
    return result if result.dtype in (like.dtype, bool) else result.astype(like.dtype)


def _registered(
    op_types: tuple[str, ...],
    forward: Formula,
    formula: Formula,
    differentiable: bool,
    **options: Any,
) -> OpFunction:
    forward.__doc__ = formula.__doc__
    ops = [builtin_op(op_type, **options)(forward) for op_type in op_types]
    if not differentiable:
        for op_type in op_types:
            no_gradient(op_type)
    return ops[0]


def _named_like(formula: Formula, function: Formula) -> Any:
    """Not `functools.wraps`, which would also show the formula's signature."""
    for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(function, attribute, getattr(formula, attribute))
    return function
