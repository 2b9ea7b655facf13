"""`explain`."""

from __future__ import annotations

import types
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from tfgrads._forms import reports
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.reports import Row
from tfgrads._forms.stand_ins import StandIns
from tfgrads._jax import jaxprs
from tfgrads._stored import lasting
from tfgrads._transforms.objects.in_place import traced_within
from tfgrads._transforms.objects.splitting import split
from tfgrads._transforms.patterns import PATTERNS


@lasting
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
    """Says how each costly op of a call will run under jit, and why not in the fastest way.

    Nothing is run or compiled. For the backward pass, explain a function that takes the gradient.
    Under `accelerate` it also lists the layers that were met, with the reason for each that was
    left alone.

    Args:
        function: Any function that jit could trace.
        *args, **kwargs: Its arguments. The arrays may be `jax.ShapeDtypeStruct`s, and their devices
            and shardings count. Other arguments are static.

    Returns:
        A tuple that prints as a table, with a row for each op at each size. A row has the strings
        `op`, `inputs`, `form` and `reason`, which is empty for the fastest form. "reference" is
        the form that plain XLA runs. The names of forms and the wording of reasons may change.

    Example:
        >>> (row,) = tfgrads.explain(nn.softmax, jax.ShapeDtypeStruct((8, 1000), jnp.float16))
        >>> row.op, row.inputs
        ('Softmax', 'float16 8x1000')
    """
    if not callable(function):
        raise TypeError(f"explain: function must be callable, got {function!r}.")
    if isinstance(function, types.MethodType):  # Its object may be a model.
        args, function = (function.__self__, *args), function.__func__
    leaves, rebuild = split((function, args, kwargs), _is_array)

    def flat(*arrays: jax.Array) -> list[jax.Array]:
        function, args, kwargs = call = rebuild(arrays)
        # The arguments count as results, since a step may only change its model.
        return traced_within((function(*args, **kwargs), call))

    with reports.opened() as rows:
        traced = jax.jit(flat).trace(*leaves)
        traced.lower()
        rows += _left_to_xla(traced.jaxpr.jaxpr)
    return Explanation(dict.fromkeys(rows))


def _is_array(leaf: Any) -> bool:
    is_numeric = isinstance(leaf, np.ndarray) and leaf.dtype.kind not in "OSU"
    return is_numeric or isinstance(leaf, jax.Array | jax.ShapeDtypeStruct)


def _left_to_xla(jaxpr: Any) -> Iterator[Row]:
    """JAX's own convolutions and pools, where `accelerate` has not been."""
    patterns = {name: p for p in PATTERNS if isinstance(p, StandIns) for name in p.offers}
    for step in jaxprs.all_equations(jaxprs.needed(jaxpr)):
        if step.primitive.name in patterns:
            op, offered = patterns[step.primitive.name].offer_for(step)
            for best in offered[:1]:
                cause = best.obstacle or "this is JAX's own op, outside tfgrads.accelerate"
                reason = f"not {best.name}: {cause}" if jax.default_backend() == "cpu" else ""
                yield Row.of(op, [atom.aval for atom in step.invars], REFERENCE, reason)
