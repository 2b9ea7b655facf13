"""`tf.debugging`'s assertions. One on values raises eagerly, and tells `checkify` under jit."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, as_arrays, checks, freeze, shape_of
from tfgrads._jax import tracing
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.shapes import common_shape
from tfgrads._ops.array.check_numerics import report_to_checkify

_Assertion = Callable[..., None]
_DOC = """Checks that `{condition}` for every entry.

    Under `jax.jit` or `jax.vmap` it does nothing, unless the function is wrapped in
    `jax.experimental.checkify.checkify`.

    Args:
        {operands}
        message: The start of the error's text.
        summarize: How many entries the error shows.

    Raises:
        ValueError: Some entry fails the check.
    """


def _now_if_known(*values: Any) -> Any:
    """Constants are checked at once, under jit too."""
    return (
        contextlib.nullcontext() if tracing.any_traced(values) else tracing.outside_all_transforms()
    )


def _failure(message: Any, detail: str, kind: Any = checks.BadValue) -> Exception:
    return kind(f"{message} {detail}" if message else detail)


def _check(
    name: str, holds: Any, condition: str, message: Any, summarize: Any, **shown: Any
) -> None:
    """`shown` broadcast against `holds`."""
    detail = f"{condition} does not hold"
    if tracing.is_hidden(everywhere := jnp.all(holds)):
        report_to_checkify(everywhere, f"{name}: {_failure(message, detail)}.")
    elif not everywhere:
        most = 3 if summarize is None else None if summarize < 0 else summarize
        wrong = ~tracing.values_of(holds)
        for argument, x in shown.items():
            entries = np.broadcast_to(tracing.values_of(x), wrong.shape)[wrong]
            detail += f", where {argument} is {entries[:most].tolist()}"
        raise _failure(message, f"{detail}.")


def _published(name: str, doc: str, v2: Any, v1: Any) -> list[_Assertion]:
    v2.__name__ = v1.__name__ = name
    v2.__doc__, v1.__doc__ = doc, f"As `debugging.{name}`. `data` stands in for `message`."
    return [checks.public(v2), checks.public(v1)]


def _operands(**given: TensorLike) -> Sequence[Any]:
    arrays = as_arrays(**given)
    common_shape(**{argument: x.shape for argument, x in zip(given, arrays)})
    return arrays


def _comparison(title: str, sign: str, test: Callable[..., Any]) -> list[_Assertion]:
    """The function, and TensorFlow 1's, whose arguments come in another order."""

    def v2(
        x: TensorLike,
        y: TensorLike,
        message: Any = None,
        summarize: int | None = None,
        name: str | None = None,
    ) -> None:
        with _now_if_known(x, y):
            a, b = _operands(x=x, y=y)
            _check(title, test(a, b), f"x {sign} y", message, summarize, x=a, y=b)

    def turned(
        x: TensorLike,
        y: TensorLike,
        summarize: int | None = None,
        message: Any = None,
        name: str | None = None,
    ) -> None:
        v2(x, y, message, summarize)

    def v1(
        x: Any,
        y: Any,
        data: Any = None,
        summarize: Any = None,
        message: Any = None,
        name: Any = None,
    ) -> None:
        v2(x, y, message or data, summarize)

    doc = _DOC.format(condition=f"x {sign} y", operands="x, y: Arrays that broadcast together.")
    return _published(title, doc, turned if sign == "!=" else v2, v1)


def _sign(title: str, sign: str, test: Callable[..., Any]) -> list[_Assertion]:
    def v2(
        x: TensorLike, message: Any = None, summarize: int | None = None, name: str | None = None
    ) -> None:
        with _now_if_known(x):
            array = as_array("x", x)
            _check(title, test(array, 0), f"x {sign} 0", message, summarize, x=array)

    def v1(
        x: Any, data: Any = None, summarize: Any = None, message: Any = None, name: Any = None
    ) -> None:
        v2(x, message or data, summarize)

    doc = _DOC.format(condition=f"x {sign} 0", operands="x: Real numbers of any shape.")
    return _published(title, doc, v2, v1)


assert_equal, assert_equal_v1 = _comparison("assert_equal", "==", operator.eq)
assert_none_equal, assert_none_equal_v1 = _comparison("assert_none_equal", "!=", operator.ne)
assert_less, assert_less_v1 = _comparison("assert_less", "<", operator.lt)
assert_less_equal, assert_less_equal_v1 = _comparison("assert_less_equal", "<=", operator.le)
assert_greater, assert_greater_v1 = _comparison("assert_greater", ">", operator.gt)
assert_greater_equal, assert_greater_equal_v1 = _comparison(
    "assert_greater_equal", ">=", operator.ge
)
assert_negative, assert_negative_v1 = _sign("assert_negative", "<", operator.lt)
assert_positive, assert_positive_v1 = _sign("assert_positive", ">", operator.gt)
assert_non_negative, assert_non_negative_v1 = _sign("assert_non_negative", ">=", operator.ge)
assert_non_positive, assert_non_positive_v1 = _sign("assert_non_positive", "<=", operator.le)


@checks.public
def Assert(
    condition: TensorLike, data: Any, summarize: int | None = None, name: str | None = None
) -> None:
    """Checks a condition. Under jit it behaves as `assert_equal` does.

    Args:
        condition: A boolean scalar.
        data: A list of strings and arrays for the error to show.
        summarize: How many entries the error shows.

    Raises:
        ValueError: The condition is false.
    """
    with _now_if_known(condition):
        holds = as_array("condition", condition)
        checks.shape("condition", holds, (), "as a scalar")
        parts = data if isinstance(data, list | tuple) else [data]
        words = (str(tracing.values_of(x)) for x in parts if not tracing.is_hidden(x))
        _check("Assert", holds, "the condition", " ".join(words), summarize)


@checks.public
def assert_near(
    x: TensorLike,
    y: TensorLike,
    rtol: TensorLike | None = None,
    atol: TensorLike | None = None,
    message: Any = None,
    summarize: int | None = None,
    name: str | None = None,
) -> None:
    """Checks that `|x - y| <= atol + rtol * |y|`. Under jit it behaves as `assert_equal` does.

    Args:
        x, y: Floats or complex numbers that broadcast together.
        rtol, atol: The tolerances. Each is by default ten times the epsilon of the dtype.
        message: The start of the error's text.
        summarize: How many entries the error shows.

    Raises:
        ValueError: Some entries are further apart.
    """
    with _now_if_known(x, y, rtol, atol):
        a, b = _operands(x=x, y=y)
        checks.inexact("x", a)
        usual = 10 * jnp.finfo(a.dtype).eps
        relative, absolute = (usual if t is None else jnp.asarray(t) for t in (rtol, atol))
        holds = abs(a - b) <= absolute + relative * abs(b)
        _check("assert_near", holds, "|x - y| <= atol + rtol * |y|", message, summarize, x=a, y=b)


def assert_near_v1(
    x: Any,
    y: Any,
    rtol: Any = None,
    atol: Any = None,
    data: Any = None,
    summarize: Any = None,
    message: Any = None,
    name: Any = None,
) -> None:
    """As `debugging.assert_near`. `data` stands in for `message`."""
    assert_near(x, y, rtol, atol, message or data, summarize)


def _check_rank(x: TensorLike, holds: Callable[[int], Any], wanted: str, message: Any) -> None:
    if not holds(len(shape := shape_of(x))):
        raise _failure(message, f"x must have rank {wanted}, got shape {shape}.")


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
        raise _failure(message, f"tensor must be a scalar, got shape {shape}.")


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
        raise _failure(message, f"tensor must have dtype {wanted}, got {own}.", checks.BadType)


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
        raise _failure(message, f"x must have an integer dtype, got {dtype}.", checks.BadType)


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
            raise _failure(
                message or data, f"array {i} must have shape {wanted}{known}, got {shape}."
            )
