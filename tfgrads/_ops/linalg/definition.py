"""Makes an op of a formula on matrices, and sees to dtypes, precision and failure."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, OpFunction, WithSaved, builtin_op, registry
from tfgrads._core.arguments import checks
from tfgrads._core.signatures import OpMaker
from tfgrads._jax.tracing import has_gradient
from tfgrads._ops._common.numerics import accumulator, widened

Formula = Callable[..., Any]


def precisely(formula: Formula) -> Formula:
    """Runs a formula's products in full precision, which is not the default of a GPU or TPU."""

    @functools.wraps(formula)
    def run(*args: Any, **kwargs: Any) -> Any:
        with jax.default_matmul_precision("highest"):
            return formula(*args, **kwargs)

    return run


def check_matrices(square: bool, **matrices: jax.Array) -> None:
    """All are stacks of matrices with one dtype. `square` is asked of the first alone."""
    argument, first = next(iter(matrices.items()))
    checks.inexact(argument, first)
    checks.same_dtype(**matrices)
    for name, x in matrices.items():
        checks.min_rank(name, x, 2)
    if square and first.shape[-2] != first.shape[-1]:
        raise checks.BadValue(f"{argument} must hold square matrices, got shape {first.shape}.")


def matrix_op(op_type: str, *, square: bool = True, needs: str = "", **facts: Any) -> OpMaker:
    """`builtin_op` for a formula whose inputs, but for those in `own_dtype`, are matrices.

    The formula and its gradient rule never see half precision, nor multiply in less than float32.

    Args:
        op_type: The op's name.
        square: The first input must be square.
        needs: What the first input must be, such as "invertible". The formula gives NaN for a
            matrix that is not, and an eager call turns that into an error.
        facts: More of those in `Definition`.
    """

    def define(formula: Formula) -> Any:
        names = inspect.getfullargspec(formula).args

        @functools.wraps(formula)
        def forward(*inputs: jax.Array, **attrs: Any) -> Any:
            own = facts.get("own_dtype", ())
            check_matrices(square, **{n: x for n, x in zip(names, inputs) if n not in own})
            return _rounded(precisely(formula)(*map(widened, inputs), **attrs), inputs[0].dtype)

        raising = needs and functools.partial(_raising, f"{op_type}: {names[0]} must be {needs}")
        return builtin_op(op_type, around_rule=_around_rule, around_call=raising, **facts)(forward)

    return define


def helper_op(op_type: str, **facts: Any) -> OpMaker:
    """A hidden op, for the rules and functions here, which have checked and widened its inputs."""
    define: Any = builtin_op(op_type, listed=False, around_rule=precisely, **facts)
    return lambda formula: define(precisely(formula))


def _rounded(result: Any, dtype: np.dtype) -> Any:
    if isinstance(result, WithSaved):
        return WithSaved(_rounded(result.outputs, dtype), result.saved)
    return jax.tree.map(lambda y: y.astype(dtype) if y.dtype == accumulator(dtype) else y, result)


def _around_rule(rule: Formula) -> Formula:
    @functools.wraps(rule)
    def gradient(op: Operation, *grads: jax.Array | None) -> Any:
        if op.inputs[0].dtype.itemsize < 4:  # Rounded factors would spoil the gradient.
            inputs = tuple(map(widened, op.inputs))
            outputs = jax.tree.leaves(registry.OPS[op.type](*inputs, **op.attrs))
            op = dataclasses.replace(op, inputs=inputs, outputs=tuple(outputs))
        return precisely(rule)(op, *jax.tree.map(widened, grads))

    return gradient


def _raising(demand: str, op: OpFunction, /, *args: Any, **kwargs: Any) -> Any:
    """A factorisation is its own test, so it is the result that is read, and not the input."""
    result = op(*args, **kwargs)
    first = jax.tree.leaves(result)[0]
    if checks.are_unknown(first) or not first.is_fully_addressable:
        return result
    failed = np.argwhere(_has_nan(first))
    if len(failed) and _are_finite(args, kwargs):
        where = f", and is not at batch position {failed[0].tolist()}" * (first.ndim > 2)
        raise ValueError(f"{demand}{where}.")
    return result


@jax.jit
def _has_nan(matrices: jax.Array) -> jax.Array:
    return jnp.isnan(matrices).any((-2, -1))


def _are_finite(*arguments: Any) -> bool:
    values = map(np.asarray, jax.tree.leaves(arguments))
    return all(np.isfinite(x).all() for x in values if has_gradient(x))
