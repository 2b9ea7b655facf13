"""Calls, branches and loops."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks, tracing
from tfgrads._importer.frame import Frame, handles, is_constant
from tfgrads._importer.graph import BRANCHES, CALLS, LOOPS, Graph, pruned_loop
from tfgrads._importer.handlers.tensor_lists import TensorList

_MOST_COUNTED = 100_000  # Steps. A longer loop is left to find its own end.


@handles(*CALLS)
def _call(
    frame: Frame,
    args: Sequence[Any],
    *,
    f: Graph,
    Tout: Any,
    config: Any,
    config_proto: Any,
    executor_type: Any,
) -> list[Any]:
    return frame.run(f, args)


@handles(*BRANCHES[:2])
def _if(
    frame: Frame,
    cond: Any,
    input: Sequence[Any],
    *,
    then_branch: Graph,
    else_branch: Graph,
    Tout: Any,
    output_shapes: Any,
) -> list[Any]:
    index = cond != 0 if cond.ndim == 0 else np.array(cond.size > 0)
    return _case(frame, index.astype(np.int32), input, branches=[else_branch, then_branch])


@handles(*BRANCHES[2:])
def _case(
    frame: Frame,
    branch_index: Any,
    input: Sequence[Any],
    *,
    branches: Sequence[Graph],
    Tout: Any = None,
    output_shapes: Any = None,
) -> list[Any]:
    """An index out of range, even a negative one, means the last branch."""
    known = checks.concrete(branch_index)
    if known is not None:
        return frame.run(branches[int(known) if 0 <= known < len(branches) else -1], input)
    key, written = frame.key_for_nested(), _written(frame, *branches)

    def run(branch: Graph) -> tuple[list[Any], dict[str, jax.Array]]:
        inner = Frame(dict(frame.variables), key)
        return inner.run(branch, input), {name: inner.variables[name] for name in written}

    index = jnp.where(branch_index < 0, len(branches), branch_index)
    outputs, written = jax.lax.switch(index, [functools.partial(run, b) for b in branches])
    frame.variables.update(written)
    return outputs


def _written(frame: Frame, *graphs: Graph) -> dict[str, jax.Array]:
    """The variables that these graphs may change."""
    return dict(frame.variables) if any(graph.has_effects for graph in graphs) else {}


@handles(*LOOPS)
def _while(
    frame: Frame,
    input: Sequence[Any],
    *,
    cond: Graph,
    body: Graph,
    output_shapes: Any,
    parallel_iterations: int,
) -> list[Any]:
    """Only a scan has a gradient, so the loop becomes one if its length is known or bounded."""
    loop = _Loop(frame, cond, body, input, frame.key_for_nested())
    steps = _count_steps(frame, cond, body, input)
    if steps == 0:
        return [*input]
    if steps is None:
        carry = loop.until_false(_most_steps(cond, input))
    else:
        try:
            carry = loop.scan(loop.step, steps)
        except (TypeError, ValueError):  # Its shapes depend on the step. Other errors come again.
            return functools.reduce(
                lambda values, _: frame.run(body, values), range(steps), [*input]
            )
    frame.variables.update(carry[2])
    return loop.values(carry)


def _count_steps(frame: Frame, cond: Graph, body: Graph, values: Sequence[Any]) -> int | None:
    """Runs just what the condition depends on, for as long as constants and shapes decide it."""
    scratch = Frame(dict(frame.variables), frame.key)
    _, counting = pruned_loop(_without_effects(cond), _without_effects(body), ())
    for steps in range(_MOST_COUNTED):
        (goes_on,) = scratch.run(cond, values)
        if not is_constant(goes_on):
            return None
        if not goes_on:
            return steps
        values = scratch.run(counting, values)
    return None


def _without_effects(graph: Graph) -> Graph:
    """Variables are never constants, so what is written to them cannot change the count."""
    made = {y for node in graph.nodes for y in jax.tree.leaves(node.inputs)} | {*graph.outputs}
    nodes = [node for node in graph.nodes if not node.has_effects or made & {*node.outputs}]
    return dataclasses.replace(graph, nodes=nodes)


def _most_steps(cond: Graph, values: Sequence[Any]) -> int | None:
    """The second loop variable of a `tf.while_loop` is its `maximum_iterations`, or -1."""
    if len(values) < 2 or "maximum_iterations" not in str(cond.inputs[1]):
        return None
    limit = checks.concrete(values[1])
    return int(limit) if limit is not None and limit >= 0 else None


_Carry = tuple[Any, list[Any], dict[str, jax.Array]]  # The step, loop variables, and variables.


class _Loop:
    """A loop in JAX's terms. What the body passes on unchanged stays outside, and so constant."""

    def __init__(
        self, frame: Frame, cond: Graph, body: Graph, input: Sequence[Any], key: jax.Array | None
    ) -> None:
        self.frame, self.cond, self.body, self.input, self.key = frame, cond, body, input, key
        source = {
            n.outputs[0]: n.inputs[0] for n in body.nodes if n.op == "Identity" and not n.override
        }
        self.changing = [
            i
            for i, (x, y) in enumerate(zip(body.inputs, body.outputs))
            if y is not None and x not in (y, source.get(y))
        ]

    def values(self, carry: _Carry) -> list[Any]:
        return tracing.replaced(self.input, self.changing, carry[1])

    def step(self, carry: _Carry) -> _Carry:
        inner = self._frame(carry, 0)
        outputs = inner.run(self.body, self.values(carry))
        written = {name: inner.variables[name] for name in carry[2]}
        return carry[0] + 1, [outputs[i] for i in self.changing], written

    def goes_on(self, carry: _Carry) -> Any:
        return jnp.reshape(self._frame(carry, 1).run(self.cond, self.values(carry))[0], ()) != 0

    def scan(self, step: Callable[[_Carry], _Carry], steps: int) -> _Carry:
        return jax.lax.scan(lambda carry, _: (step(carry), None), self._start(), length=steps)[0]

    def until_false(self, most_steps: int | None) -> _Carry:
        if most_steps is None:
            return jax.lax.while_loop(self.goes_on, self.step, self._start())
        return self.scan(
            lambda c: jax.lax.cond(self.goes_on(c), self.step, lambda c: c, c), most_steps
        )

    def _frame(self, carry: _Carry, part: int) -> Frame:
        key = None if self.key is None else jax.random.fold_in(self.key, 2 * carry[0] + part)
        return Frame(self.frame.variables | carry[2], key)

    def _start(self) -> _Carry:
        """The first carry, with the types that the body gives it."""
        values = [self.input[i] for i in self.changing]
        carry = np.int32(0), values, _written(self.frame, self.body)
        traced, shapes = jax.make_jaxpr(self.step, return_shape=True)(carry)
        types = jax.tree.unflatten(jax.tree.structure(shapes), traced.out_avals)

        def like(value: Any, aval: Any) -> Any:
            if isinstance(value, TensorList):
                is_new = value.rows is None and aval.rows is not None
                rows = (
                    tracing.zeros(aval.rows)
                    if is_new
                    else jax.tree.map(like, value.rows, aval.rows)
                )
                return TensorList(rows, value.length)
            if value.shape != aval.shape:
                raise checks.BadValue(
                    f"a loop variable changes shape, from {value.shape} to {aval.shape}, which "
                    "needs a number of steps that does not depend on the data."
                )
            return tracing.typed_like(jnp.asarray(value), aval)

        return jax.tree.map(like, carry, types, is_leaf=lambda x: isinstance(x, TensorList))
