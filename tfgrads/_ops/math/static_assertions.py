"""`tf.debugging`'s assertions on shapes and dtypes, which raise under jit too."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks, freeze, shape_of
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops.math.assertions import failure


def _check_rank(x: TensorLike, holds: Callable[[int], Any], wanted: str, message: Any) -> None:
    if not holds(len(shape := shape_of(x))):
        raise failure(message, f"x must have rank {wanted}, got shape {shape}.")


@checks.public
def assert_rank(x: TensorLike, rank: int, message: Any = None, name: str | None = None) -> None:
    """Checks the number of axes of an array, under jit too.

    Args:
        x: An array.
        rank: How many it must have.
        message: The start of the error's text.

    Raises:
        ValueError: `x` has another number.
    """
    _check_rank(x, lambda own: own == freeze("rank", rank), str(rank), message)


@checks.public
def assert_rank_at_least(
    x: TensorLike, rank: int, message: Any = None, name: str | None = None
) -> None:
    """Checks that an array has enough axes, under jit too.

    Args:
        x: An array.
        rank: The fewest that it may have.
        message: The start of the error's text.

    Raises:
        ValueError: `x` has fewer.
    """
    _check_rank(x, lambda own: own >= rank, f"{rank} or more", message)


@checks.public
def assert_rank_in(
    x: TensorLike, ranks: Iterable[int], message: Any = None, name: str | None = None
) -> None:
    """Checks that the number of axes of an array is one of several, under jit too.

    Args:
        x: An array.
        ranks: The numbers that are allowed.
        message: The start of the error's text.

    Raises:
        ValueError: `x` has another number.
    """
    allowed = [*map(int, ranks)]
    _check_rank(x, allowed.__contains__, f"one of {allowed}", message)


def assert_rank_v1(
    x: Any,
    rank: Any,
    data: Any = None,
    summarize: Any = None,
    message: Any = None,
    name: Any = None,
) -> None:
    """As `debugging.assert_rank`. `data` stands in for `message`; `summarize` is unused."""
    assert_rank(x, rank, message or data)


def assert_rank_at_least_v1(
    x: Any,
    rank: Any,
    data: Any = None,
    summarize: Any = None,
    message: Any = None,
    name: Any = None,
) -> None:
    """As `assert_rank_at_least`. `data` stands in for `message`; `summarize` is unused."""
    assert_rank_at_least(x, rank, message or data)


def assert_rank_in_v1(
    x: Any,
    ranks: Any,
    data: Any = None,
    summarize: Any = None,
    message: Any = None,
    name: Any = None,
) -> None:
    """As `debugging.assert_rank_in`. `data` stands in for `message`; `summarize` is unused."""
    assert_rank_in(x, ranks, message or data)


@checks.public
def assert_scalar(tensor: TensorLike, message: Any = None, name: str | None = None) -> None:
    """Checks that an array has no axes, under jit too.

    Args:
        tensor: An array.
        message: The start of the error's text.

    Raises:
        ValueError: It has one axis or more.
    """
    if shape := shape_of(tensor):
        raise failure(message, f"tensor must be a scalar, got shape {shape}.")


def assert_scalar_v1(tensor: Any, name: Any = None, message: Any = None) -> Any:
    """As `assert_scalar`, with TensorFlow 1's order of arguments. It returns the tensor."""
    assert_scalar(tensor, message)
    return as_array("tensor", tensor)


@checks.public
def assert_type(
    tensor: TensorLike, tf_type: Any, message: Any = None, name: str | None = None
) -> None:
    """Checks the dtype of an array.

    Args:
        tensor: An array.
        tf_type: The dtype that it must have. The one that JAX narrows this to is accepted too.
        message: The start of the error's text.

    Raises:
        TypeError: It has another dtype.
    """
    own, wanted = as_array("tensor", tensor).dtype, jax_dtype("tf_type", tf_type)
    if jax_dtype("tensor", own) != wanted:
        raise failure(message, f"tensor must have dtype {wanted}, got {own}.", checks.BadType)


@checks.public
def assert_integer(x: TensorLike, message: Any = None, name: str | None = None) -> None:
    """Checks that an array has an integer dtype.

    Args:
        x: An array.
        message: The start of the error's text.

    Raises:
        TypeError: It has another dtype.
    """
    if (dtype := as_array("x", x).dtype).kind not in "iu":
        raise failure(message, f"x must have an integer dtype, got {dtype}.", checks.BadType)


@checks.public
def assert_same_float_dtype(tensors: Any = None, dtype: Any = None) -> np.dtype:
    """Checks that some arrays share one float dtype.

    Args:
        tensors: A list of arrays.
        dtype: If given, the dtype that they must have.

    Returns:
        That dtype, or float32 if neither argument is given.
    """
    given = [as_array("tensors", x).dtype for x in tensors or () if x is not None]
    found = {jax_dtype("dtype", x) for x in [*given, *[dtype] * (dtype is not None)]}
    if len(found) > 1 or not all(jnp.issubdtype(x, jnp.floating) for x in found):
        raise checks.BadValue(f"there must be one float dtype, got {sorted(map(str, found))}.")
    return found.pop() if found else np.dtype(np.float32)


@checks.public
def assert_proper_iterable(values: Any) -> None:
    """Checks that a value is a collection, and neither an array nor a string.

    Args:
        values: Any object.

    Raises:
        TypeError: It is not such a collection.
    """
    if (
        hasattr(values, "shape")
        or isinstance(values, str | bytes)
        or not isinstance(values, Iterable)
    ):
        raise checks.BadType(f"values must be a collection, got a {type(values).__name__}.")


@checks.public
def assert_shapes(
    shapes: Any,
    data: Any = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> None:
    """Checks the shapes of several arrays against each other, under jit too.

    Args:
        shapes: Pairs of an array and its shape, as in `[(x, ("N", 3)), (y, ("N",))]`. Sizes of one
            name must be equal. None or "." is any size, and a first `...` or "*" is any number of
            axes. A scalar may stand for a vector of one entry.
        data, message: Either is put before the error's own words.
        summarize, name: They have no effect.

    Raises:
        ValueError: An array does not have its shape.
    """
    named: dict[Any, Any] = {}
    for i, (x, wanted) in enumerate(shapes.items() if isinstance(shapes, Mapping) else shapes):
        if wanted is None:
            continue
        sizes, shape = [*wanted], shape_of(x)
        is_open = bool(sizes) and (sizes[0] is ... or sizes[0] == "*")
        sizes = sizes[is_open:]
        own = (1,) * len(sizes[:1]) if shape in ((), (1,)) and len(sizes) <= 1 else shape
        fits = len(own) >= len(sizes) if is_open else len(own) == len(sizes)
        for size, actual in zip(sizes[::-1], own[::-1]):
            if size is not None and size != ".":
                is_number = str(size).isdigit()
                fits &= actual == (int(size) if is_number else named.setdefault(size, actual))
        if not fits:
            known = f", where {named}" * bool(named)
            raise failure(
                message or data, f"array {i} must have shape {wanted}{known}, got {shape}."
            )
