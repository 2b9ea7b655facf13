"""`define_op`: from a forward function to an op that uses its registered gradient."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax

from tfgrads._core import arguments, checks, overrides, registry, shape_arithmetic
from tfgrads._core.definition import KEY, Definition
from tfgrads._core.operation import Operation, derived_gradient, linear_gradient
from tfgrads._core.specialised import Specialised

OpFunction = Callable[..., Any]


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

    def define(forward: Callable[..., Any]) -> OpFunction:
        if op_type in registry.DEFINITIONS:
            raise KeyError(f"define_op: an op named {op_type!r} already exists.")
        definition = Definition(op_type, forward, outputs, static_inputs, own_dtype, is_users=True)
        definition.random = KEY in definition.signature.parameters
        return _registered(definition)

    return define if forward is None else define(forward)


def builtin_op(
    op_type: str, *, function: bool = False, **facts: Any
) -> Callable[[Callable[..., Any]], OpFunction]:
    """`define_op` as a decorator for the library's own ops. It takes all of `Definition`'s facts.

    With `function`, the decorated name becomes TensorFlow's function of the op's inputs and `name`.
    """

    def define(forward: Callable[..., Any]) -> OpFunction:
        op = _registered(Definition(op_type, forward, **facts))
        return _as_function(op, forward) if function else op

    return define


def _registered(definition: Definition) -> OpFunction:
    op = checks.public(definition.forward) if definition.on_host else _op(definition)
    registry.DEFINITIONS[definition.type] = definition
    if definition.listed:
        registry.OPS[definition.type] = op
    if not definition.differentiable:
        registry.no_gradient(definition.type)
    elif definition.linear or definition.derived:
        gradient = linear_gradient if definition.linear else derived_gradient
        registry.gradient_of(definition.type)(gradient)
    return op


def _as_function(op: OpFunction, forward: Callable[..., Any]) -> OpFunction:
    *inputs, name = inspect.signature(op).parameters.values()

    @functools.wraps(forward)
    def function(*args: Any, **kwargs: Any) -> Any:
        if len(args) == len(inputs) + 1:
            return op(*args[:-1], name=args[-1], **kwargs)
        return op(*args, **kwargs)

    plain = [p.replace(kind=p.POSITIONAL_OR_KEYWORD, annotation=p.empty) for p in (*inputs, name)]
    function.__signature__ = inspect.Signature(plain)  # type: ignore[attr-defined]
    return function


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

    op.__name__ = op.__qualname__ = definition.type
    op.__module__, op.__doc__ = "tfgrads.raw_ops", definition.forward.__doc__
    op.__signature__ = definition.signature  # type: ignore[attr-defined]
    return op


def _call(definition: Definition, specialise: Any, args: tuple, kwargs: dict[str, Any]) -> Any:
    values = definition.bind(args, kwargs)
    if definition.prepare:
        definition.prepare(values)
    has_key = values.get(KEY) is not None and KEY not in definition.inputs
    dynamic = (*definition.dynamic, KEY) if has_key else definition.dynamic
    active = dict(overrides.active.value)
    is_overridden = definition.type in active  # Then it is shown a concrete value if there is one.
    for attr in definition.traced_attrs:
        is_traced = isinstance(values[attr], jax.core.Tracer)
        if is_traced or (not is_overridden and _differs(attr, values[attr], definition.defaults)):
            dynamic = (*dynamic, attr)
    if definition.list_inputs:
        values = arguments.spread_lists(values, definition.list_inputs)
        dynamic = arguments.spread_names(dynamic, values)
    arrays = [values[argument] for argument in dynamic]
    if not all(map(arguments.is_typed, arrays)):
        own_dtype = arguments.spread_names(definition.own_dtype, dynamic)
        arrays = arguments.convert_inputs(dict(zip(dynamic, arrays)), own_dtype)
    else:
        for argument, array in zip(dynamic, arrays):
            arguments.check_fits(argument, array)
    static = [None if n in dynamic else arguments.freeze(n, values[n]) for n in definition.static]
    specialised = specialise(dynamic, *static)
    if not (is_overridden or definition.random) and shape_arithmetic.are_sizes(arrays):
        sizes = shape_arithmetic.computed(lambda: specialised.compiled(*arrays))
        if sizes is not None:
            return sizes
    if not active:
        return specialised.compiled(*arrays)
    with overrides.active(()):  # Or each new map would compile every op again.
        if definition.type in active:
            return specialised.overridden(active[definition.type], arrays)
        return specialised.compiled(*arrays)


def _differs(argument: str, value: Any, defaults: dict[str, Any]) -> bool:
    checks.number(argument, number := arguments.freeze(argument, value))
    return number != defaults[argument]
