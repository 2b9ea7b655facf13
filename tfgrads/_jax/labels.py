"""Marks our ops in a traced program, so that a pattern can recognise them."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax

from tfgrads._jax import jaxprs
from tfgrads._jax.calls import Call, bind_traced


class Label(NamedTuple):
    """An op's type, the names of its arrays, and its other arguments.

    Only a call that a pattern may replace names its arrays. It has its registered gradient, and has
    not been mapped or pruned.
    """

    type: str
    dynamic: Sequence[str] = ()
    static: dict[str, Any] = {}  # noqa: RUF012
    is_ours: bool = True


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _Labelled(Call):
    label: Label


def labelled(label: Label, results: Any, inputs: Sequence[jax.Array]) -> Any:
    """The results, through the step that ends an op.

    Under vmap an op's derivative is batched along axis 0 whenever an input is batched. JAX needs
    the same of each output, even one that does not depend on that input. This step sees to it.
    """
    leaves, tree = jax.tree.flatten(results)
    together = bind_traced(
        lambda jaxpr: _Labelled(label.type, jaxpr, label),
        lambda *all: all[: len(leaves)],
        [*leaves, *inputs],
    )
    return jax.tree.unflatten(tree, together)


def label_of(equation: jaxprs.Equation) -> Label | None:
    if jaxprs.has_own_derivative(equation):
        steps = jaxprs.inner_equations(equation)
        call = steps[-1].params.get("call") if steps else None
        if not isinstance(call, _Labelled):
            return Label(call.name) if isinstance(call, Call) else None
        # Where JAX has pruned what was not used, positions no longer tell which array is which.
        counts = len(call.label.dynamic), len(steps[-1].outvars)
        is_whole = (len(equation.invars), len(equation.outvars)) == counts
        return call.label if is_whole else Label(call.name)
    # From jax 0.11 an op's own jit stays in the program. A transform may have rearranged it.
    if not jaxprs.is_plain_jit(equation) or not (body := equation.params["jaxpr"].jaxpr).eqns:
        return None
    *before, last = body.eqns
    cast = {e.outvars[0]: e.invars[0] for e in before if e.primitive.name == "pvary"}
    inputs = [x if jaxprs.is_literal(x) else cast.get(x, x) for x in last.invars]
    is_as_made = inputs == [*body.invars] and last.outvars[: len(body.outvars)] == [*body.outvars]
    return label_of(last) if is_as_made and len(cast) == len(before) else None
