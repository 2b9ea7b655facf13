"""Trading memory for time: a function's activations are computed again in the backward pass."""

import functools
import inspect
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.custom_derivatives import SymbolicZero

from tfgrads._core.tracing import hoist_captured, replaced
from tfgrads._tools.arrays_of_call import split_arrays


def recompute_grad(f: Callable[..., Any]) -> Callable[..., Any]:
    """Returns `f` with the same gradients, keeping only its inputs for the backward pass.

    Keyword arguments and closed-over values get gradients too. Arguments that are not arrays, such
    as flags, stay Python values. If `f` declares a parameter `is_recomputing`, it is False in the
    forward pass and True in the backward pass. `f` is traced, as under jit.
    """
    if not callable(f):
        raise TypeError(f"recompute_grad: f must be a function, got {f!r:.80}.")
    try:
        is_told = "is_recomputing" in inspect.signature(f).parameters
    except ValueError:  # Some built-in functions have no signature.
        is_told = False

    @functools.wraps(f, updated=())
    def recomputing(*args: Any, **kwargs: Any) -> Any:
        arrays, rebuild = split_arrays((args, kwargs), numbers=False)

        def call(arrays: Sequence[jax.Array], **flag: bool) -> Any:
            args, kwargs = rebuild(arrays)
            before = _layer_state((args, kwargs))
            result = f(*args, **kwargs | flag)
            if any(map(operator.is_not, before, _layer_state((args, kwargs)))):
                raise ValueError(
                    "recompute_grad: f changed a variable of a layer among its arguments, such as "
                    "a moving average or a random stream, and that would be lost. Use nnx.remat."
                )
            return result

        if not is_told:
            return jax.checkpoint(call)(arrays)
        first, again = (functools.partial(call, is_recomputing=flag) for flag in (False, True))
        return _differentiated_as(again, first, arrays)

    return recomputing


def _layer_state(tree: Any) -> list[Any]:
    """The arrays in Flax's variables. There are none unless the caller has imported Flax."""
    variable = getattr(sys.modules.get("flax.nnx"), "Variable", ())
    leaves = jax.tree.leaves(tree, lambda node: isinstance(node, variable))
    return jax.tree.leaves([leaf for leaf in leaves if isinstance(leaf, variable)])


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
