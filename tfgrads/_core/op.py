"""`define_op`: from a forward function to an op that uses its registered gradient."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax

from tfgrads._core import constants, overrides, registry
from tfgrads._core.arguments import checks, conversion
from tfgrads._core.definition import KEY, Definition
from tfgrads._core.eager import dispatched
from tfgrads._core.operation import Operation, derived_gradient, linear_gradient
from tfgrads._core.signatures import Function, Op, OpFunction, OpMaker, P
from tfgrads._core.specialised import Specialised
from tfgrads._jax.tracing import Tracer

_GRADIENTS = {"derived": derived_gradient, "transpose": linear_gradient}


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
        static_inputs: Inputs that must be concrete, such as an axis or a shape. `forward` gets them
            as Python numbers or tuples.
        own_dtype: Inputs with a dtype of their own, such as indices. For the others, a Python
            number or list takes the dtype of the arrays beside it.

    Returns:
        The op, as a function with the parameters of `forward` and `name`.

    Raises:
        KeyError: An op of this name exists.

    Example:
        >>> cube = tfgrads.define_op("CubeInExample", lambda x: x**3)
        >>> @tfgrads.RegisterGradient("CubeInExample")
        ... def cube_gradient(op, grad):
        ...     return grad * 3 * op.inputs[0] ** 2
        >>> print(cube(2.0), jax.grad(cube)(2.0))
        8.0 12.0
    """
    if not isinstance(op_type, str):
        raise TypeError(f"define_op: op_type must be a string, got {op_type!r}.")

    def define(forward: Callable[..., Any]) -> OpFunction:
        definition = Definition(op_type, forward, outputs, static_inputs, own_dtype, is_users=True)
        definition.random = KEY in definition.signature.parameters
        return _registered(definition)

    return define if forward is None else define(forward)


def builtin_op(op_type: str, **facts: Any) -> OpMaker:
    """`define_op` as a decorator for the library's own ops, with all of `Definition`'s facts."""
    return lambda forward: _registered(Definition(op_type, forward, **facts))


def variant_of(op_type: str, **facts: Any) -> OpMaker:
    """Another formula for a registered op, with its name and its gradient, for that op to call."""
    return lambda forward: _op(Definition(op_type, forward, **facts))


def _registered(definition: Definition) -> Any:
    if definition.type in registry.DEFINITIONS:
        raise KeyError(f"define_op: an op named {definition.type!r} already exists.")
    op = checks.public(definition.forward) if definition.on_host else _op(definition)
    registry.DEFINITIONS[definition.type] = definition
    if around := definition.around_call:
        bare = op
        op = functools.wraps(bare)(lambda *args, **kwargs: around(bare, *args, **kwargs))
    if definition.listed:
        registry.OPS[definition.type] = op
        op.__module__, op.__name__, op.__qualname__ = "tfgrads.raw_ops", *[definition.type] * 2
    if definition.gradient == "none":
        registry.no_gradient(definition.type)
    elif definition.gradient != "rule":
        registry.gradient_of(definition.type)(_GRADIENTS[definition.gradient])
    return op


def as_function(op: Op[P]) -> Function[P]:
    """TensorFlow's function of the op's inputs and `name`, called what the op's formula is."""
    definition = registry.DEFINITIONS[op.__name__]
    *inputs, name = definition.signature.parameters.values()

    @functools.wraps(definition.forward)
    def function(*args: Any, **kwargs: Any) -> Any:
        if len(args) == len(inputs) + 1:
            return op(*args[:-1], name=args[-1], **kwargs)
        return op(*args, **kwargs)

    arrays = [p.replace(annotation="TensorLike") for p in inputs]
    plain = [*arrays, name.replace(kind=name.POSITIONAL_OR_KEYWORD, annotation="str | None")]
    signature = inspect.Signature(plain, return_annotation="jax.Array")
    function.__signature__ = signature  # type: ignore[attr-defined]
    return _dispatched(definition, function)


def first_output(op: OpFunction) -> OpFunction:
    """The op with only its first output, so that an eager call does not compute the others."""
    return _op(registry.DEFINITIONS[op.__name__], first_only=True)


def transposes(first: OpFunction, second: OpFunction) -> None:
    """Registers two ops as each other's gradient.

    Each is linear in its first input. They share their other inputs, which get no gradient, and
    their attributes.
    """
    for op, transposed in {first: second, second: first}.items():
        definition = registry.DEFINITIONS[op.__name__]
        definition.linear_in = definition.inputs[:1]

        def gradient(op: Operation, grad: jax.Array, transposed: OpFunction = transposed) -> list:
            return [transposed(grad, *op.inputs[1:], **op.attrs), *[None] * (len(op.inputs) - 1)]

        registry.gradient_of(op.__name__)(gradient)


def _op(definition: Definition, first_only: bool = False) -> OpFunction:
    specialise = functools.lru_cache(maxsize=1024, typed=True)(
        functools.partial(Specialised, definition, first_only)
    )

    def op(*args: Any, name: str | None = None, **kwargs: Any) -> Any:
        try:
            if not name:
                return _call(definition, specialise, args, kwargs)
            with jax.named_scope(name):
                return _call(definition, specialise, args, kwargs)
        except (checks.BadValue, checks.BadType) as error:
            raise checks.named_error(definition.type, error) from None

    op.__name__, op.__doc__ = definition.type, definition.forward.__doc__
    op.__signature__ = definition.signature  # type: ignore[attr-defined]
    return _dispatched(definition, op)


def _dispatched(definition: Definition, function: Any) -> Any:
    """Only an op whose Python depends on its arguments alone may skip it in an eager call."""
    facts = (
        definition.is_users,
        definition.random,
        definition.sized_by,
        definition.around_call,
        definition.on_host,
    )
    if any(facts) or definition.traced_attrs or definition.list_inputs:
        return function
    return dispatched(*definition.dynamic)(function)


def _call(definition: Definition, specialise: Any, args: tuple, kwargs: dict[str, Any]) -> Any:
    values = definition.bind(args, kwargs)
    if definition.prepare:
        definition.prepare(values)
    has_key = values.get(KEY) is not None and KEY not in definition.inputs
    dynamic = (*definition.dynamic, KEY) if has_key else definition.dynamic
    active = dict(overrides.active.value)
    is_overridden = definition.type in active  # Then it is shown a concrete value if there is one.
    for attr in definition.traced_attrs:
        is_traced = isinstance(values[attr], Tracer)
        if is_traced or (not is_overridden and _differs(attr, values[attr], definition.defaults)):
            dynamic = (*dynamic, attr)
    if definition.list_inputs:
        values = conversion.spread_lists(values, definition.list_inputs)
        dynamic = conversion.spread_names(dynamic, values)
    arrays = [values[argument] for argument in dynamic]
    if float in map(type, arrays) and definition.own_dtype == (KEY,):
        arrays = conversion.with_typed_floats(arrays)
    if not all(map(conversion.is_typed, arrays)):
        own_dtype = conversion.spread_names(definition.own_dtype, dynamic)
        arrays = conversion.convert_inputs(dict(zip(dynamic, arrays)), own_dtype)
    else:
        for argument, array in zip(dynamic, arrays):
            conversion.check_fits(argument, array)
    static = [None if n in dynamic else conversion.freeze(n, values[n]) for n in definition.static]
    specialised = specialise(dynamic, *static)
    if not (is_overridden or definition.random) and constants.are_sizes(arrays):
        sizes = constants.sizes_from(lambda: specialised.compiled(*arrays))
        if sizes is not None:
            return sizes
    if not active:
        return specialised.compiled(*arrays)
    with overrides.active(()):  # Or each new map would compile every op again.
        if definition.type in active:
            return specialised.overridden(active[definition.type], arrays)
        return specialised.compiled(*arrays)


def _differs(argument: str, value: Any, defaults: dict[str, Any]) -> bool:
    checks.number(argument, number := conversion.freeze(argument, value))
    return number != defaults[argument]
