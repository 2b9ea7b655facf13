"""Defines ops that only move, copy or drop elements, whose gradient is their transpose."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, OpFunction, builtin_op, registry
from tfgrads._core.arguments import checks
from tfgrads._core.op import variant_of
from tfgrads._core.operation import linear_gradient
from tfgrads._core.signatures import OpMaker
from tfgrads._jax.tracing import any_traced
from tfgrads._ops._common.dtypes import index_dtype
from tfgrads._ops._common.numerics import widened


def layout_op(op_type: str, *static_inputs: str, sums: bool = False, **options: Any) -> OpMaker:
    """`builtin_op` for a linear op, whose gradient is its transpose.

    `sums` is for one that copies elements: its gradient adds up the copies, in float32 or better.
    """
    if sums:
        registry.gradient_of(op_type)(_summed_copies)
    gradient = "rule" if sums else "transpose"
    return builtin_op(op_type, static_inputs=static_inputs, gradient=gradient, **options)


def _summed_copies(op: Operation, grad: jax.Array) -> list[Any]:
    wide = dataclasses.replace(op, inputs=tuple(map(widened, op.inputs)))
    return linear_gradient(wide, widened(grad))


def partly_traced_op(op_type: str, *static_inputs: str, traceable: Sequence[str]) -> OpMaker:
    """`layout_op` with lists of integers that stay static as far as they are concrete.

    The forward function gets each of the `traceable` inputs as a tuple, whose entries are numbers
    or traced scalars. So a caller's `[i, 0]` says more than the traced array of the same values.
    """

    def define(forward: Callable[..., Any]) -> Any:
        signature = inspect.signature(forward)
        names = list(signature.parameters)

        def with_known(*inputs: Any, known: tuple, **attrs: Any) -> Any:
            values = dict(zip(names, inputs))
            for argument, entries in zip(traceable, known, strict=True):
                values[argument] = _merged(argument, values[argument], entries)
            return forward(**values, **attrs)

        known = inspect.Parameter("known", inspect.Parameter.KEYWORD_ONLY)
        with_known.__signature__ = signature.replace(  # type: ignore[attr-defined]
            parameters=[*signature.parameters.values(), known]
        )
        traced = variant_of(op_type, static_inputs=static_inputs, own_dtype=traceable)(with_known)

        def call(static: OpFunction, *args: Any, **kwargs: Any) -> Any:
            given = dict(zip(names, args)) | kwargs
            lists = [given.get(argument) for argument in traceable]
            if not checks.are_unknown(lists):
                return static(*args, **kwargs)
            known = jax.tree.map(lambda x: None if any_traced(x) else x, lists)
            return traced(*args, **kwargs, known=known)

        return layout_op(op_type, *static_inputs, *traceable, around_call=call)(forward)

    return define


def _merged(argument: str, array: jax.Array, known: Any) -> Any:
    """`known`, with each None replaced from `array`. None itself stands for every entry."""
    if known is not None and (not isinstance(known, tuple) or None not in known):
        return known
    checks.integer(argument, array)
    checks.rank(argument, jnp.atleast_1d(array), 1)
    entries = jnp.atleast_1d(array).astype(index_dtype())
    known = known or (None,) * len(entries)
    return tuple(entries[i] if entry is None else entry for i, entry in enumerate(known))
