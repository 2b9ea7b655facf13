"""Defines ops that only move, copy or drop elements, whose gradient is their transpose."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import checks, registry
from tfgrads._core.op import OpFunction, builtin_op
from tfgrads._core.operation import Operation, linear_gradient
from tfgrads._core.tracing import any_traced
from tfgrads._ops._common.dtypes import index_dtype
from tfgrads._ops._common.numerics import widened

_Decorator = Callable[[Callable[..., Any]], OpFunction]


def layout_op(op_type: str, *static_inputs: str, sums: bool = False, **options: Any) -> _Decorator:
    """`builtin_op` for a linear op, whose gradient is its transpose.

    `sums` is for one that copies elements: its gradient adds up the copies, in float32 or better.
    """
    if sums:
        registry.gradient_of(op_type)(_summed_copies)
    return builtin_op(op_type, static_inputs=static_inputs, linear=not sums, **options)


def _summed_copies(op: Operation, grad: jax.Array) -> list[Any]:
    wide = dataclasses.replace(op, inputs=tuple(map(widened, op.inputs)))
    return linear_gradient(wide, widened(grad))


def partly_traced_op(op_type: str, *static_inputs: str, traceable: Sequence[str]) -> _Decorator:
    """`layout_op` with lists of integers that stay static as far as they are concrete.

    The forward function gets each of the `traceable` inputs as a tuple, whose entries are numbers
    or traced scalars. So a caller's `[i, 0]` says more than the traced array of the same values.
    """

    def define(forward: Callable[..., Any]) -> OpFunction:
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
        traced = builtin_op(
            op_type, static_inputs=static_inputs, own_dtype=traceable, listed=False
        )(with_known)
        static = layout_op(op_type, *static_inputs, *traceable, listed=False)(forward)

        @functools.wraps(static)
        def op(*args: Any, **kwargs: Any) -> Any:
            given = dict(zip(names, args)) | kwargs
            lists = [given.get(argument) for argument in traceable]
            if not any_traced(lists):
                return static(*args, **kwargs)
            known = jax.tree.map(lambda x: None if any_traced(x) else x, lists)
            return traced(*args, **kwargs, known=known)

        registry.OPS[op_type] = op
        return op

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
