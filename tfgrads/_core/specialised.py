"""An op with its attributes fixed, as a compiled and differentiable function of arrays."""

import contextlib
import dataclasses
import functools
import types
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tfgrads._core import debugging, registry
from tfgrads._core.arguments import checks, limits
from tfgrads._core.arguments.conversion import spread_names
from tfgrads._core.definition import Definition
from tfgrads._core.operation import Operation, apply_gradient, running
from tfgrads._core.registry import GradientFunction
from tfgrads._core.reverse_mode import Arrays, Results, call_with_captured, differentiable
from tfgrads._jax import tracing
from tfgrads._jax.labels import Label


@dataclasses.dataclass
class WithSaved:
    """Lets a forward function keep arrays for its gradient, which reads them with `saved_by`.

    They count as constants. A Grad op that takes them must recompute them in its own gradient.
    """

    outputs: Any
    saved: Sequence[jax.Array]


class Specialised:
    """An op with its attributes and static inputs fixed: a function of arrays alone."""

    def __init__(
        self, definition: Definition, first_only: bool, dynamic: tuple[str, ...], *static: Any
    ) -> None:
        self.definition, self.first_only, self.dynamic = definition, first_only, dynamic
        self.static = dict(zip(definition.static, static, strict=True))
        self.inputs = spread_names(definition.inputs, (*dynamic, *self.static))
        self.varied = [argument not in definition.constants for argument in dynamic]
        op_type = definition.type
        registered = functools.partial(registry.get_gradient_function, op_type)

        def is_builtin() -> bool:
            return registry.is_builtin(registered())

        # Kept, so that each call with an override gets the same forms and loops.
        self._traced_forward = jax.jit(lambda *arrays: self._forward(*arrays), inline=True)
        op = differentiable(
            op_type,
            self._forward,
            lambda *args: self._backward(registered(), *args),
            is_builtin,
            definition.multilinear,
            [dynamic.index(argument) for argument in definition.linear_in],
            definition.before_gradient
            and functools.partial(self._forward, run=definition.before_gradient),
            Label(op_type, dynamic, self.static),
            compiles=is_builtin,
        )

        def call(*arrays: jax.Array) -> Any:
            return self._returned(op(*tracing.vary_together(arrays, self.varied)))

        call.__name__ = call.__qualname__ = op_type
        self.compiled = jax.jit(call, inline=True)

    def overridden(self, gradient: GradientFunction | None, arrays: Sequence[Any]) -> Any:
        inputs = tracing.vary_together([jax.numpy.asarray(x) for x in arrays], self.varied)
        backward = functools.partial(self._backward, gradient)
        forward = self._traced_forward
        return self._returned(call_with_captured(self.definition.type, forward, backward, inputs))

    def _forward(self, *arrays: jax.Array, run: Any = None) -> Results:
        definition, run = self.definition, run or self.definition.forward
        values = self.static | dict(zip(self.dynamic, arrays, strict=True))
        for argument in definition.list_inputs:
            values[argument] = [values.pop(n) for n in spread_names([argument], values)]
        modes = contextlib.nullcontext() if definition.is_users else debugging.default_modes()
        with checks.errors_named(definition.type), running(definition.type), modes:
            try:
                result = run(*[values.pop(n) for n in definition.inputs], **values)
            except OverflowError as error:
                raise checks.BadValue(f"one of {self._causes} is too large. {error}") from error
            outputs, saved = (
                (result.outputs, result.saved) if isinstance(result, WithSaved) else (result, ())
            )
            outputs = outputs if isinstance(outputs, tuple | list) else (outputs,)
            outputs = tuple(map(jax.numpy.asarray, outputs))
            self._check_size(outputs)
        debugging.show_nans(outputs)
        return outputs, tuple(saved)

    @property
    def _causes(self) -> str:
        return ", ".join(self.static) or "its inputs"

    def _check_size(self, outputs: Arrays) -> None:
        sizes = [n for y in outputs for n in (y.size, *y.shape)]
        limits.check(
            f"the size of the result, which follows from {self._causes},", sizes, limits.ELEMENTS
        )

    def _backward(
        self, gradient: GradientFunction | None, arrays: Arrays, results: Results, grads: Any
    ) -> list[Any]:
        definition = self.definition
        values = dict(zip(self.dynamic, arrays, strict=True))
        inputs = [values[n] if n in values else _constant(self.static[n]) for n in self.inputs]
        attrs = types.MappingProxyType({n: values.get(n, self.static[n]) for n in definition.attrs})

        def forward(*inputs: Any) -> Arrays:
            given = values | dict(zip(self.inputs, inputs, strict=True))
            return self._forward(*[given[argument] for argument in self.dynamic])[0]

        op = Operation(definition.type, tuple(inputs), results[0], attrs, results[1], forward)
        with running(f"{definition.type} gradient"):
            by_name = dict(zip(self.inputs, apply_gradient(gradient, op, self.inputs, grads)))
        return [by_name.get(argument) for argument in self.dynamic]

    def _returned(self, results: Results) -> Any:
        outputs = results[0]
        if self.definition.list_output:
            return list(outputs)
        if self.first_only or len(outputs) == 1:
            return outputs[0]
        return self.definition.output_tuple(*outputs) if self.definition.output_tuple else outputs


def _constant(value: Any) -> np.ndarray:
    """A static input, for a gradient function. An empty one is a list of sizes or axes."""
    array = np.array(value)
    return array if array.size else array.astype(np.int32)
