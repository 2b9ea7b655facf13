"""`explain`."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from tfgrads._acceleration import calls
from tfgrads._core import checks, forms, reports, rewriting, stand_ins
from tfgrads._core.reports import Row
from tfgrads._core.tracing import replaced


class Explanation(tuple[Row, ...]):
    """Rows with the fields `op`, `inputs`, `form` and `reason`. It prints as a table."""

    def __repr__(self) -> str:
        if not self:
            return "No op here has several forms."
        lines = [("Op", "Inputs", "Form", "Why not the fastest"), *self]
        widths = [max(map(len, column)) for column in zip(*lines)]
        table = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        fastest = sum(not row.reason for row in self)
        return "\n".join([*table, f"In their fastest form: {fastest} of {len(self)}."])


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Says which form each hot op of a call will run in under jit, and why not the fastest one.

    Nothing is run or compiled. The arrays may be `jax.ShapeDtypeStruct`s, and their devices and
    shardings count. Other arguments are static. For the backward pass, explain a function that
    takes the gradient.

    Returns:
        A tuple that prints as a table, with a row for each op at each size. A row has the strings
        `op`, `inputs`, `form` and `reason`, which is empty for the fastest form. "reference" is
        the form that plain XLA runs. The names of forms and the wording of reasons may change.
    """
    with checks.errors_named("explain"):
        calls.check_function(function)
    leaves, tree = jax.tree.flatten(calls.as_tree(function, args, kwargs))
    positions = [i for i, leaf in enumerate(leaves) if _is_array(leaf)]

    def flat(*arrays: jax.Array) -> list[jax.Array]:
        call = jax.tree.unflatten(tree, replaced(leaves, positions, arrays))
        result = calls.called(call)
        # The arguments count as results, since a step may only change its model.
        return [leaf for leaf in jax.tree.leaves((result, call)) if _is_array(leaf)]

    with reports.opened() as rows:
        traced = jax.jit(flat).trace(*(leaves[i] for i in positions))
        traced.lower()
        rows += _left_to_xla(traced.jaxpr.jaxpr)
    return Explanation(dict.fromkeys(rows))


def _is_array(leaf: Any) -> bool:
    is_numeric = isinstance(leaf, np.ndarray) and leaf.dtype.kind not in "OSU"
    return is_numeric or isinstance(leaf, jax.Array | jax.ShapeDtypeStruct)


def _left_to_xla(jaxpr: Any) -> Iterator[Row]:
    """JAX's own convolutions and pools, where `accelerate` has not been."""
    for equation in rewriting.all_equations(rewriting.needed(jaxpr)):
        if equation.primitive.name in stand_ins.OFFERS:
            op, offered = stand_ins.offer_for(equation)
            for best in offered[:1]:
                cause = best.obstacle or "this is JAX's own op, outside tfgrads.accelerate"
                reason = f"not {best.name}: {cause}" if jax.default_backend() == "cpu" else ""
                yield Row.of(op, [atom.aval for atom in equation.invars], forms.REFERENCE, reason)
