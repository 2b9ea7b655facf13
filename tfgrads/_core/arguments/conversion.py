"""Turns what callers pass into arrays and hashable attributes."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import constants
from tfgrads._core.arguments import checks
from tfgrads._core.arguments.checks import BadType, BadValue
from tfgrads._jax import tracing

TensorLike = jax.typing.ArrayLike | Sequence[Any]

_PLAIN = frozenset({bool, int, float, str, type(None)})
_LONG = (np.dtype(np.int64), np.dtype(np.uint64))


def freeze(argument: str, value: Any) -> Hashable:
    """Returns an attribute as Python numbers, strings, tuples or a NumPy dtype.

    TensorFlow's dtypes, shapes and eager tensors are known by their methods, so it is not imported.
    """
    if type(value) in _PLAIN:
        return value
    if isinstance(value, list | tuple | range):
        return tuple([freeze(argument, item) for item in value])
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, tracing.Tracer):
        raise BadType(
            f"{argument} must be concrete, got a traced value. Pass a Python or NumPy value, "
            "or mark it static in jax.jit."
        )
    if isinstance(value, np.ndarray | np.generic | jax.Array):
        if jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
            raise BadType(f"{argument} must not be a random key. Pass that as key=.")
        return freeze(argument, value.tolist())
    if isinstance(value, type):
        return np.dtype(np.float32 if value is float else value)  # As in TensorFlow.
    if hasattr(value, "as_numpy_dtype"):
        return np.dtype(value.as_numpy_dtype)
    if hasattr(value, "as_list"):
        return None if value.rank is None else tuple(value.as_list())
    if hasattr(value, "numpy"):
        return freeze(argument, value.numpy())
    if hasattr(value, "__index__") and hasattr(value, "value"):  # One of a shape's `dims`.
        return value.value
    if not isinstance(value, Hashable):
        raise BadType(f"{argument} must be a number, string, dtype or list, got {value!r}.")
    return value


def is_typed(value: Any) -> bool:
    """Whether the value has a dtype of its own, unlike a Python number or list."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "biufcV"
    return isinstance(value, jax.Array | np.generic) and not getattr(value, "weak_type", False)


def as_array(argument: str, value: Any, dtype: Any = None) -> jax.Array:
    """`jnp.asarray`, with an error that names the argument."""
    if dtype is None and isinstance(value, jax.Array):
        return value  # Under an eager jax.grad, jnp.asarray would copy it.
    for leaf in jax.tree.leaves(value) if isinstance(value, list | tuple) else [value]:
        check_fits(argument, leaf, dtype)
    try:
        if value is None:
            raise TypeError
        if isinstance(value, np.ndarray | np.generic) and constants.are_sizes([value]):
            return constants.concrete(value, dtype)
        return jnp.asarray(value, dtype)
    except OverflowError as error:
        message = f"{argument} must be an array of numbers that fit its dtype, got {value!r:.80}."
        raise BadType(f"{message} 64-bit integers need JAX's x64 mode.") from error
    except (TypeError, ValueError) as error:
        raise BadType(f"{argument} must be an array of numbers, got {value!r:.80}.") from error


def check_fits(argument: str, value: Any, dtype: Any = None) -> None:
    """Raises for 64-bit integers from NumPy that JAX would wrap round to 32 bits."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype in _LONG and value.size:
        held = jax.dtypes.canonicalize_dtype(value.dtype if dtype is None else dtype)
        if held.kind not in "iu" or held.itemsize != 4 or jax.enable_x64.value:
            return
        for extreme in (int(value.min()), int(value.max())):
            if not np.iinfo(held).min <= extreme <= np.iinfo(held).max:
                raise BadValue(
                    f"{argument} must fit in {held} without JAX's x64 mode, got {extreme}."
                )


def shape_of(value: Any) -> tuple[int, ...]:
    """The shape of an input that is not converted yet; () for one that cannot be."""
    if hasattr(value, "shape"):
        return tuple(value.shape)
    if isinstance(value, list | tuple):
        return (len(value), *(shape_of(value[0]) if value else ()))
    return ()


def as_arrays(**values: Any) -> list[jax.Array]:
    """Converts values that share a dtype. Python numbers and lists take that of the arrays."""
    return convert_inputs(values, own_dtype=())


def spread_lists(values: Mapping[str, Any], lists: Collection[str]) -> dict[str, Any]:
    """Replaces each argument in `lists` by its items, named `values[0]`, `values[1]` and so on."""
    spread = {}
    for argument, value in values.items():
        if argument not in lists:
            spread[argument] = value
        elif not shape_of(value) or not len(value):
            raise BadType(f"{argument} must be a list of one or more arrays, got {value!r:.80}.")
        else:
            spread |= {f"{argument}[{i}]": item for i, item in enumerate(value)}
    return spread


def spread_names(names: Iterable[str], spread: Collection[str]) -> tuple[str, ...]:
    """The names in `spread` that stand for these arguments: each itself, or its items."""
    return tuple(n for name in names for n in spread if n.partition("[")[0] == name)


def with_typed_floats(values: Sequence[Any]) -> list[Any]:
    """NumPy gives a Python float the dtype of the arrays beside it far sooner than JAX does."""
    others = [x for x in values if type(x) is not float]
    if not others or not all(is_typed(x) and x.dtype == np.float32 for x in others):
        return list(values)
    with np.errstate(over="ignore"):
        return [np.float32(x) if type(x) is float else x for x in values]


def convert_inputs(values: Mapping[str, Any], own_dtype: Sequence[str]) -> list[jax.Array]:
    arrays = {argument: as_array(argument, value) for argument, value in values.items()}
    sharing = [argument for argument in values if argument not in own_dtype]
    typed = [arrays[argument].dtype for argument in sharing if is_typed(values[argument])]
    if sharing:
        dtype = typed[0] if typed else jnp.result_type(*(arrays[argument] for argument in sharing))
        for argument in sharing:
            if not is_typed(values[argument]) and _level(arrays[argument].dtype) <= _level(dtype):
                arrays[argument] = as_array(argument, values[argument], dtype)
    if tracing.any_traced(arrays) and not tracing.any_traced(values) and _are_sizes(values, arrays):
        return [constants.concrete(values[name], x.dtype) for name, x in arrays.items()]
    return list(arrays.values())


def _are_sizes(values: Mapping[str, Any], arrays: Mapping[str, Any]) -> bool:
    """Under jit, JAX traces even its conversion of a Python number."""
    if not constants.is_static(values):
        return False
    return constants.are_sizes(
        [
            jax.ShapeDtypeStruct(x.shape, x.dtype) if tracing.any_traced(x) else x
            for x in arrays.values()
        ]
    )


def _level(dtype: np.dtype) -> int:
    """Orders bool, integer, float and complex: a number may only move up."""
    kinds = (jnp.number, jnp.inexact, jnp.complexfloating)
    return sum(jnp.issubdtype(dtype, kind) for kind in kinds)


def either(**spellings: Any) -> Any:
    """The value of the one spelling that was given, or None."""
    given = [argument for argument, value in spellings.items() if value is not None]
    if len(given) > 1:
        raise checks.BadValue(f"{' and '.join(given)} mean the same, so give only one of them.")
    return spellings[given[0]] if given else None
