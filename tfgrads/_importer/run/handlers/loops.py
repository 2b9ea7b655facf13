"""Loops. Only a scan has a gradient under jit, so a loop becomes one if its length is bounded."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer.graph.graphs import LOOPS, Graph
from tfgrads._importer.run import assertions
from tfgrads._importer.run.compiled import compiled_once
from tfgrads._importer.run.counting import Count, Counter
from tfgrads._importer.run.forward_only import forward_only
from tfgrads._importer.run.handlers.carried import as_arrays, is_list, known, typed, written
from tfgrads._importer.run.handlers.tensor_lists import TensorList
from tfgrads._importer.run.interpreter import Frame, handles
from tfgrads._jax import tracing

_STEPS_DIFFER = "steps differ"  # Noted on a body that could not be compiled as a loop.
_LONGEST_IDLE = 2**20  # A bound past this is a way to say "no limit", and would fill memory.
_UNBOUNDED = (
    "Reverse-mode differentiation does not work under jit or vmap for an imported loop that only "
    "its data end. Take the gradient eagerly, or change the model in TensorFlow: give the loop a "
    f"maximum_iterations of at most {_LONGEST_IDLE}."
)


@handles(*LOOPS)
def _while(
    frame: Frame,
    input: Sequence[Any],
    *,
    cond: Graph,
    body: Graph,
    output_shapes: Any = None,
    parallel_iterations: int = 0,
    used: Sequence[int] = (),
    most_steps: int | None = None,
) -> list[Any]:
    loop = _Loop(frame, cond, body, input, frame.key_for_nested())
    is_eager = not tracing.is_compiling()
    if is_eager and _STEPS_DIFFER in body.compiled and (results := loop.step_by_step()) is not None:
        return results
    counter = Counter(frame, cond, body, input)
    count = counter.count()
    if count.steps is None and most_steps and not is_eager:
        count = Count(most_steps, False)
    if not count.is_exact and isinstance(count.steps, int) and count.steps > _LONGEST_IDLE:
        count = Count(None, False)
    if jax.export.is_symbolic_dim(count.steps) and tracing.max_dim(count.steps, 1) != count.steps:
        count = Count(count.steps + 1, False)  # JAX cannot scan what may be empty.
    needs_gradient = is_eager and tracing.any_traced((input, frame.variables))
    prefers_python = count.steps == 0 or (count.steps is None and needs_gradient)
    if prefers_python and (results := loop.step_by_step()) is not None:
        return results
    try:
        results = loop.compiled(count, counter)
    except (TypeError, ValueError):  # Its shapes may depend on the step. Other errors come again.
        if (count.is_exact or is_eager) and (results := loop.step_by_step()) is not None:
            body.compiled[_STEPS_DIFFER] = True
            return results
        raise
    if count.is_exact and isinstance(count.steps, int) and not is_eager:
        for i in {*used} & {*loop.changing}:
            if (end := counter.constant_end(i, count.steps)) is not None:
                results[i] = end
    if frame.is_taken:  # Before what comes next can fail for the same reason, in other words.
        assertions.raise_known(frame.variables)
    return results


class _Carry(NamedTuple):
    step: Any
    goes_on: Any
    values: list[Any]
    variables: dict[str, jax.Array]


class _Loop:
    """A loop in JAX's terms. What the body passes on unchanged stays outside, and so constant."""

    def __init__(
        self, frame: Frame, cond: Graph, body: Graph, input: Sequence[Any], key: jax.Array | None
    ) -> None:
        self.frame, self.cond, self.body, self.input, self.key = frame, cond, body, input, key
        pairs = enumerate(zip(body.inputs, body.outputs))
        self.changing = [i for i, (x, y) in pairs if y is not None and x != body.source(y)]

    def step_by_step(self) -> list[Any] | None:
        """None, with nothing changed, if the condition turns out to be traced."""
        variables, step = dict(self.frame.variables), 0
        values = [self.input[i] for i in self.changing]
        while True:
            frame = self._frame(variables, step, 1, self.frame.is_taken)
            values = [*map(frame.read, values)]
            if (goes_on := known(frame.read(frame.run(self.cond, self._all(values))[0]))) is None:
                return None
            if not goes_on:
                self.frame.variables.update(variables)
                return self._all(values)
            values = self._next(self._frame(variables, step, 0, self.frame.is_taken), values)
            step += 1

    def compiled(self, count: Count, counter: Counter) -> list[Any]:
        values = [self._with_room(i, count, counter) for i in self.changing]
        if tracing.is_compiling():
            with checks.values_required(False):  # An eager loop is compiled too.
                last = self.last(count, values)
        else:
            fixed = tracing.replaced(self.input, self.changing, [None] * len(values))
            moving = as_arrays(self.frame, "a loop variable", values)
            operands = fixed, moving, self.frame.variables, self.key
            last = compiled_once(self.body, _last, (self.cond, count), operands)
        self.frame.variables.update(last.variables)
        ends = zip(self.changing, last.values)
        return self._all([_trimmed(x, count, self.input[i], self._shrinks(i)) for i, x in ends])

    def last(self, count: Count, values: list[Any]) -> _Carry:
        tests = self.cond.has_effects or not count.is_exact

        def tested(step: Any, values: list[Any], frame: Frame) -> _Carry:
            values, goes_on = as_arrays(frame, "a loop variable", values), jnp.array(True)
            if tests:
                inner = self._frame(frame.variables, step, 1)
                goes_on = inner.array("a condition", inner.run(self.cond, self._all(values))[0])
            variables = written(frame, self.cond, self.body)
            return _Carry(step, jnp.reshape(goes_on, ()) != 0, values, variables)

        def step(carry: _Carry) -> _Carry:
            frame = self._frame(self.frame.variables | carry.variables, carry.step, 0)
            return tested(carry.step + 1, self._next(frame, carry.values), frame)

        def step_or_idle(carry: _Carry) -> _Carry:
            return jax.lax.cond(carry.goes_on, step, lambda same: same, carry)

        first = tested(np.int32(0), values, Frame(dict(self.frame.variables), None))
        first = _typed_for(step, first)
        if count.steps is None:
            last = jax.lax.while_loop(lambda carry: carry.goes_on, step, first)
            return forward_only(last, _UNBOUNDED)
        advance = step if count.is_exact else step_or_idle
        steps = jnp.zeros((count.steps, 0))  # Unlike `length=`, this may be symbolic.
        return jax.lax.scan(lambda carry, _: (advance(carry), None), first, steps)[0]

    def _all(self, values: Sequence[Any]) -> list[Any]:
        return tracing.replaced(self.input, self.changing, values)

    def _next(self, frame: Frame, values: Sequence[Any]) -> list[Any]:
        outputs = frame.run(self.body, self._all(values))
        return [outputs[i] for i in self.changing]

    def _frame(self, variables: Any, step: Any, part: int, is_taken: bool = False) -> Frame:
        key = None if self.key is None else jax.random.fold_in(self.key, 2 * step + part)
        return (type(self.frame) if is_taken else Frame)(variables, key, is_taken)

    def _shrinks(self, i: int) -> bool:
        write = self.body.makers.get(self.body.source(self.body.outputs[i]))
        return write is not None and write.op == "TensorListPopBack"

    def _with_room(self, i: int, count: Count, counter: Counter) -> Any:
        """A list that grows at every step is given all the room that it may need."""
        items, body = self.input[i], self.body
        write = body.makers.get(body.source(body.outputs[i]))
        if not isinstance(items, TensorList) or items.size is not None or write is None:
            return items
        if write.op == "TensorListPopBack":
            return items.with_room(items.length)
        if count.steps is None:
            return items
        if write.op == "TensorArrayWriteV3" and items.grows:
            _, index, _, target = write.inputs
        elif write.op == "TensorListPushBack":
            target, index = write.inputs[0], None
        elif write.attrs.get("resize_if_index_out_of_bounds"):
            target, index, _ = write.inputs
        else:
            return items
        measure = body.makers.get(body.source(index))
        appends = index is None or (
            measure is not None
            and measure.op in ("TensorListLength", "TensorArraySizeV3")
            and body.source(measure.inputs[-1]) == body.inputs[i]
        )
        line = (items.length, 1) if appends else counter.line(index)
        if line is None or body.source(target) != body.inputs[i]:
            return items
        return items.with_room(max(line[0], line[0] + line[1] * (count.steps - 1)) + 1)


def _last(body: Graph, static: tuple[Graph, Count], operands: Any) -> _Carry:
    (cond, count), (fixed, values, variables, key) = static, operands
    return _Loop(Frame(variables, None), cond, body, fixed, key).last(count, values)


def _typed_for(step: Callable[[_Carry], _Carry], first: _Carry) -> _Carry:
    traced, shapes = jax.make_jaxpr(step, return_shape=True)(first)
    types = jax.tree.unflatten(jax.tree.structure(shapes), traced.out_avals)
    unfailed: dict[str, Any] = dict.fromkeys(assertions.flags(types.variables), np.False_)
    first = first._replace(variables=unfailed | first.variables)
    return jax.tree.map(typed, first, types, is_leaf=is_list)


def _trimmed(value: Any, count: Count, first: Any, shrinks: bool) -> Any:
    """A list that was given room, at its true length if that is known."""
    if not isinstance(value, TensorList) or value.size is None or first.size is not None:
        return value
    size = value.length - shrinks * count.steps if count.is_exact else known(value.size)
    return value if size is None else value.trimmed(size)
