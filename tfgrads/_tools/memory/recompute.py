"""Trading memory for time: a function's activations are computed again in the backward pass."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.custom_derivatives import SymbolicZero

from tfgrads._core.arguments import checks
from tfgrads._jax.tracing import hoist_captured, replaced
from tfgrads._stored import lasting
from tfgrads._transforms.objects.in_place import call_in_place
from tfgrads._transforms.objects.splitting import (
    Rebuild,
    call_on_copies,
    split_arrays,
    split_result,
)
from tfgrads._transforms.objects.wrappers import wrapped


def recompute_grad(f: Callable[..., Any]) -> Callable[..., Any]:
    """Saves memory by keeping only the inputs of `f`, and running it again in the backward pass.

    Keyword arguments and closed-over values get gradients too. Arguments that are not arrays, such
    as flags, stay Python values.

    Args:
        f: It is traced, as under jit. It may change its arguments, such as a layer's moving
            averages, unless it declares a parameter `is_recomputing`. That is False in the forward
            pass and True in the backward pass.

    Returns:
        A function with the same arguments, results and gradients.

    Example:
        >>> block = tfgrads.recompute_grad(lambda x: jnp.sin(jnp.sin(x)))
        >>> print(jax.grad(block)(0.0))
        1.0
    """
    if not callable(f):
        raise TypeError(f"recompute_grad: f must be a function, got {f!r:.80}.")
    try:
        is_told = "is_recomputing" in inspect.signature(f).parameters
    except ValueError:  # Some built-in functions have no signature.
        is_told = False
    return wrapped(f, _told_when_recomputed if is_told else _recomputed)


@lasting
def _recomputed(f: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    return call_in_place("recompute_grad", lambda arrays: jax.checkpoint(arrays)(), f, args, kwargs)


@lasting
def _told_when_recomputed(f: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    rebuilds: dict[bool, Rebuild] = {}

    def call(is_recomputing: bool, arrays: Sequence[jax.Array]) -> list[jax.Array]:
        args, kwargs = rebuild(arrays)
        result = call_on_copies("f", f, *args, **kwargs | {"is_recomputing": is_recomputing})
        outputs, rebuilds[is_recomputing] = split_result(result, numbers=False)
        return outputs

    with checks.errors_named("recompute_grad"):
        arrays, rebuild = split_arrays((args, kwargs), numbers=False)
        first, again = (functools.partial(call, flag) for flag in (False, True))
        outputs = _differentiated_as(again, first, arrays)
    return rebuilds[False](list(map(jax.numpy.asarray, outputs)))


def _differentiated_as(again: Callable[..., Any], first: Callable[..., Any], arrays: Any) -> Any:
    """The value of `first(arrays)`, with the checkpointed derivative of `again(arrays)`."""
    run_first, first_captured = hoist_captured(first, arrays)
    run_again, again_captured = hoist_captured(again, arrays)

    @jax.custom_jvp
    def function(arrays: Any, again_captured: Any, first_captured: Any) -> Any:
        return run_first(first_captured, arrays)

    def rule(primals: Any, tangents: Any) -> Any:
        values, tree = jax.tree.flatten(primals[:2])
        given = jax.tree.leaves(tangents[:2])
        moving = [i for i, tangent in enumerate(given) if not isinstance(tangent, SymbolicZero)]

        @jax.checkpoint
        def push(values: list[Any], tangents: list[Any]) -> Any:
            def of_moving(*moved: Any) -> Any:
                arrays, captured = jax.tree.unflatten(tree, replaced(values, moving, moved))
                return run_again(captured, arrays)

            return jax.jvp(of_moving, [values[i] for i in moving], tangents)[1]

        return function(*primals), push(values, [given[i] for i in moving])

    function.defjvp(rule, symbolic_zeros=True)
    return function(arrays, again_captured, first_captured)
