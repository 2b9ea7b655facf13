"""`define_op`: from a forward function to an op that uses its registered gradient."""

import contextlib
import dataclasses
import functools
import inspect
import types
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from tfgrads._core import arguments, checks, debugging, limits, overrides, registry, tracing
from tfgrads._core.operation import Operation, apply_gradient, linear_gradient
from tfgrads._core.outputs import output_tuple
from tfgrads._core.registry import GradientFunction
from tfgrads._core.reverse_mode import Arrays, Results, call_with_captured, differentiable

OpFunction = Callable[..., Any]
_KEY = "key"  # The one keyword-only argument that is an array and not an attribute.
_definitions: dict[OpFunction, "_Definition"] = {}
_hidden_types: set[str] = set()


@dataclasses.dataclass
class WithSaved:
    """Lets a forward function keep arrays for its gradient, which reads them with `saved_by`.

    They count as constants. A Grad op that takes them must recompute them in its own gradient.
    """

    outputs: Any
    saved: Sequence[jax.Array]


def define_op(
    op_type: str,
    forward: Callable[..., Any] | None = None,
    *,
    outputs: Sequence[str] | None = None,
    static_inputs: Sequence[str] = (),
    own_dtype: Sequence[str] = (),
) -> Any:
    """Makes an op of `forward`, differentiated by the gradient registered under the same name.

    The op is a compiled `jax.custom_vjp` that also supports forward mode, and appears in `raw_ops`.
    Without `forward`, this returns a decorator.

    Args:
        op_type: The op's name.
        forward: Returns an array or a tuple of arrays. Its positional parameters are the op's
            inputs. Its keyword-only parameters are attributes, whose values must be concrete,
            except that one called `key` takes a random key.
        outputs: Names for several outputs, which then come as a named tuple.
        static_inputs: Inputs that must be concrete, such as an axis or a shape. `forward` gets
            them as Python numbers or tuples.
        own_dtype: Inputs with a dtype of their own, such as indices. For the others, a Python
            number or list takes the dtype of the arrays beside it.

    Raises:
        KeyError: An op of this name exists.
    """
    if not isinstance(op_type, str):
        raise TypeError(f"define_op: op_type must be a string, got {op_type!r}.")
    if op_type in _hidden_types:
        raise KeyError(f"define_op: an op named {op_type!r} already exists.")
    define = builtin_op(
        op_type, outputs=outputs, static_inputs=static_inputs, own_dtype=own_dtype, is_users=True
    )
    return define if forward is None else define(forward)


def builtin_op(
    op_type: str,
    *,
    outputs: Sequence[str] | None = None,
    static_inputs: Sequence[str] = (),
    own_dtype: Sequence[str] = (),
    constants: Sequence[str] = (),
    prepare: Callable[[dict[str, Any]], None] | None = None,
    multilinear: bool = False,
    linear: bool = False,
    linear_in: Sequence[str] = (),
    traced_attrs: Sequence[str] = (),
    listed: bool = True,
    list_inputs: Sequence[str] = (),
    list_output: bool = False,
    is_users: bool = False,
) -> Callable[[Callable[..., Any]], OpFunction]:
    """`define_op` as a decorator, with more options for the library's own ops.

    Args:
        op_type, outputs, static_inputs, own_dtype: As for `define_op`.
        constants: Float inputs that never get a gradient, so that `shard_map` can leave them, and
            outputs made from them, replicated.
        prepare: Sees, and may change, the arguments of every call before they are traced. It is
            the place to check concrete indices.
        multilinear: The op is linear in each input, like a convolution; see `with_forward_mode`.
        linear: The op is linear in its float inputs together, like a reshape or a concatenation.
            This registers its transpose as its gradient.
        linear_in: Inputs that the op is linear in, each alone. Its gradient then transposes it,
            where JAX would fail, misread a test for 0, or take saved arrays for constants.
        traced_attrs: Numbers that change from step to step. `forward` may get them as arrays.
        listed: False keeps a helper op out of `raw_ops`.
        list_inputs: Inputs that are lists of arrays. As in TensorFlow, the gradient function sees
            their items as inputs of their own, and returns a gradient for each.
        list_output: The op returns a list, even of one array.
        is_users: `forward` runs under the caller's strict and debugging modes.
    """

    def define(forward: Callable[..., Any]) -> OpFunction:
        definition = _Definition(
            op_type,
            forward,
            outputs=outputs,
            static_inputs=static_inputs,
            own_dtype=own_dtype,
            constants=constants,
            prepare=prepare,
            multilinear=multilinear,
            linear_in=linear_in,
            traced_attrs=traced_attrs,
            is_users=is_users,
            list_inputs=list_inputs,
            list_output=list_output,
        )
        op = definition.function(first_only=False)
        if listed:
            registry.register_op(op_type, op)
        else:
            _hidden_types.add(op_type)
        if linear:
            registry.gradient_of(op_type)(linear_gradient)
        _definitions[op] = definition
        return op

    return define


def first_output(op: OpFunction) -> OpFunction:
    """The op with only its first output, so that an eager call does not compute the others."""
    return _definitions[op].function(first_only=True)


def transposes(first: OpFunction, second: OpFunction) -> None:
    """Registers two ops as each other's gradient.

    Each is linear in its first input. They share their other inputs, which get no gradient, and
    their attributes.
    """
    for op, transposed in {first: second, second: first}.items():
        _definitions[op].linear_in = _definitions[op].inputs[:1]

        def gradient(op: Operation, grad: jax.Array, transposed: OpFunction = transposed) -> list:
            return [transposed(grad, *op.inputs[1:], **op.attrs), *[None] * (len(op.inputs) - 1)]

        registry.gradient_of(op.__name__)(gradient)


class _Definition:
    """An op's forward function and the roles of its parameters."""

    def __init__(
        self,
        op_type: str,
        forward: Callable[..., Any],
        *,
        outputs: Sequence[str] | None,
        static_inputs: Sequence[str],
        own_dtype: Sequence[str],
        constants: Sequence[str],
        prepare: Callable[[dict[str, Any]], None] | None,
        multilinear: bool,
        linear_in: Sequence[str],
        traced_attrs: Sequence[str],
        is_users: bool,
        list_inputs: Sequence[str],
        list_output: bool,
    ) -> None:
        if not callable(forward):
            raise TypeError(f"define_op: forward must be a function, got {forward!r}.")
        self.type, self.forward, self.prepare = op_type, forward, prepare
        self.multilinear, self.list_inputs, self.list_output = multilinear, list_inputs, list_output
        self.linear_in, self.traced_attrs, self.is_users = linear_in, traced_attrs, is_users
        self.own_dtype = (*own_dtype, *traced_attrs, _KEY)
        self.constants = (*constants, *traced_attrs)
        self.output_tuple: Any = outputs and output_tuple(*outputs)
        parameters = inspect.signature(forward).parameters
        for p in parameters.values():
            if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) or p.name == "name":
                raise TypeError(f"define_op: the forward function of {op_type} cannot take `{p}`.")
        self.inputs = tuple(n for n, p in parameters.items() if p.kind != p.KEYWORD_ONLY)
        for argument in (*static_inputs, *own_dtype):
            if argument not in self.inputs:
                raise ValueError(f"define_op: {op_type} has no input {argument!r}: {self.inputs}.")
        self.attrs = tuple(n for n in parameters if n not in (*self.inputs, _KEY))
        self.dynamic = tuple(n for n in self.inputs if n not in static_inputs)
        self.static = (*static_inputs, *self.attrs)
        self.defaults = {n: p.default for n, p in parameters.items() if p.default is not p.empty}
        name = inspect.Parameter("name", inspect.Parameter.KEYWORD_ONLY, default=None)
        self.signature = inspect.Signature([*parameters.values(), name])
        self.parameter_names = frozenset(parameters)
        self.specialised = functools.lru_cache(maxsize=1024, typed=True)(
            functools.partial(_Specialised, self)
        )

    def function(self, first_only: bool) -> OpFunction:
        def op(*args: Any, name: str | None = None, **kwargs: Any) -> Any:
            try:
                if not name:
                    return self._call(first_only, args, kwargs)
                with jax.named_scope(name):
                    return self._call(first_only, args, kwargs)
            except (checks.BadValue, checks.BadType) as error:
                raise checks.named_error(self.type, error) from None

        op.__name__ = op.__qualname__ = self.type
        op.__module__, op.__doc__ = "tfgrads.raw_ops", self.forward.__doc__
        op.__signature__ = self.signature  # type: ignore[attr-defined]
        return op

    def _call(self, first_only: bool, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        values = self._bind(args, kwargs)
        if self.prepare:
            self.prepare(values)
        dynamic = self.dynamic if values.get(_KEY) is None else (*self.dynamic, _KEY)
        active = dict(overrides.active.value)
        for attr in self.traced_attrs:  # An override is shown a concrete value where there is one.
            if isinstance(values[attr], jax.core.Tracer) or (
                self.type not in active and _differs(attr, values[attr], self.defaults[attr])
            ):
                dynamic = (*dynamic, attr)
        if self.list_inputs:
            values = arguments.spread_lists(values, self.list_inputs)
            dynamic = arguments.spread_names(dynamic, values)
        arrays = [values[argument] for argument in dynamic]
        if not all(map(arguments.is_typed, arrays)):
            own_dtype = arguments.spread_names(self.own_dtype, dynamic)
            arrays = arguments.convert_inputs(dict(zip(dynamic, arrays)), own_dtype)
        else:
            for argument, array in zip(dynamic, arrays):
                arguments.check_fits(argument, array)
        static = [None if n in dynamic else arguments.freeze(n, values[n]) for n in self.static]
        specialised = self.specialised(first_only, dynamic, *static)
        if not active:
            return specialised.compiled(*arrays)
        with overrides.active(()):  # Or each new map would compile every op again.
            if self.type in active:
                return specialised.overridden(active[self.type], arrays)
            return specialised.compiled(*arrays)

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """`Signature.bind` is slow, so it runs only to word the error."""
        given = dict(zip(self.inputs, args, strict=False)) | kwargs
        values = self.defaults | given
        if len(given) != len(args) + len(kwargs) or values.keys() != self.parameter_names:
            try:
                self.signature.bind(*args, **kwargs)
            except TypeError as error:
                expected = ", ".join(self.signature.parameters)
                raise checks.BadType(f"{error}. The arguments are {expected}.") from None
        return values


def _differs(argument: str, value: Any, default: float) -> bool:
    checks.number(argument, number := arguments.freeze(argument, value))
    return number != default


class _Specialised:
    """An op with its attributes and static inputs fixed: a function of arrays alone."""

    def __init__(
        self, definition: _Definition, first_only: bool, dynamic: tuple[str, ...], *static: Any
    ) -> None:
        self.definition, self.first_only, self.dynamic = definition, first_only, dynamic
        self.static = dict(zip(definition.static, static, strict=True))
        self.inputs = arguments.spread_names(definition.inputs, (*dynamic, *self.static))
        self.varied = [argument not in definition.constants for argument in dynamic]
        op_type = definition.type
        registered = functools.partial(registry.get_gradient_function, op_type)
        op = differentiable(
            op_type,
            self._forward,
            lambda *args: self._backward(registered(), *args),
            lambda: registry.is_builtin(registered()),
            definition.multilinear,
            [dynamic.index(argument) for argument in definition.linear_in],
        )

        def call(*arrays: jax.Array) -> Any:
            return self._returned(op(*tracing.vary_together(arrays, self.varied)))

        call.__name__ = call.__qualname__ = op_type
        self.compiled = jax.jit(call, inline=True)

    def overridden(self, gradient: GradientFunction | None, arrays: Sequence[Any]) -> Any:
        inputs = tracing.vary_together([jax.numpy.asarray(x) for x in arrays], self.varied)
        backward = functools.partial(self._backward, gradient)
        forward = jax.jit(self._forward, inline=True)
        return self._returned(call_with_captured(self.definition.type, forward, backward, inputs))

    def _forward(self, *arrays: jax.Array) -> Results:
        definition = self.definition
        values = self.static | dict(zip(self.dynamic, arrays, strict=True))
        for argument in definition.list_inputs:
            values[argument] = [values.pop(n) for n in arguments.spread_names([argument], values)]
        modes = contextlib.nullcontext() if definition.is_users else debugging.default_modes()
        with checks.errors_named(definition.type), modes:
            try:
                result = definition.forward(*[values.pop(n) for n in definition.inputs], **values)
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
