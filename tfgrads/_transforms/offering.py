"""What the patterns for whole layers share: when they apply, and how they say why not."""

from collections.abc import Callable, Sequence
from typing import Any

import jax

from tfgrads._forms import CPU, Form, reports
from tfgrads._forms.form import REFERENCE
from tfgrads._jax import tracing
from tfgrads._jax.calls import as_one_step
from tfgrads._jax.editor import Graph
from tfgrads._jax.primitives import jvp_of_moving


class LeftAlone(Exception):
    """A pattern has met its kind of layer, but does not serve this one. It says why."""


def is_plain(*atoms: Any) -> bool:
    """Whether their sizes are known and not 0, and no axis is split explicitly."""
    types = [atom.aval for atom in atoms if hasattr(atom.aval, "shape")]
    are_known = all(isinstance(x.size, int) and x.size for x in types)
    return are_known and not any(x.sharding.mesh.explicit_axes for x in types)


def check_compiled(graph: Graph) -> None:
    if graph.is_eager:
        raise LeftAlone("it would be compiled anew on each call, unless jit is outside")


def report(op: str, atoms: Sequence[Any], form: str = REFERENCE, reason: Any = "") -> None:
    """Gives `explain` a row."""
    if reports.is_open():
        reports.add(reports.Row.of(op, [atom.aval for atom in atoms], form, str(reason)))


def only_for_derivatives(
    original: Callable[..., Any], function: Callable[..., Any]
) -> Callable[..., Any]:
    """Runs `original` of a list of the arrays, but differentiates `function`, which gains there."""

    @jax.custom_jvp
    def either(*arrays: jax.Array) -> list[jax.Array]:
        # As one step, or the pattern would find it again.
        return as_one_step("Original", lambda *arrays: [*original(arrays)], *arrays)

    def rule(arrays: Sequence[Any], tangents: Sequence[Any]) -> Any:
        moving = [None if tracing.is_symbolic_zero(x) else x for x in tangents]
        return jvp_of_moving(lambda *arrays: [*function(*arrays)], arrays, moving)

    either.defjvp(rule, symbolic_zeros=True)
    return either


def on_one_cpu(name: str, run: Callable[..., Any]) -> Form:
    """A form whose loops XLA could not split between devices."""
    return Form(name, [CPU], lambda *arrays, results: run(*arrays), is_kernel=True)
