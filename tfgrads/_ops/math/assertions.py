"""`tf.debugging`'s assertions on values. They raise eagerly, and tell `checkify` under jit."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, as_arrays, checks
from tfgrads._jax import tracing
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


def failure(message: Any, detail: str, kind: Any = checks.BadValue) -> Exception:
    return kind(f"{message} {detail}" if message else detail)


def _check(
    name: str, holds: Any, condition: str, message: Any, summarize: Any, **shown: Any
) -> None:
    """`shown` broadcast against `holds`."""
    detail = f"{condition} does not hold"
    if tracing.is_hidden(everywhere := jnp.all(holds)):
        report_to_checkify(everywhere, f"{name}: {failure(message, detail)}.")
    elif not everywhere:
        most = 3 if summarize is None else None if summarize < 0 else summarize
        wrong = ~tracing.values_of(holds)
        for argument, x in shown.items():
            entries = np.broadcast_to(tracing.values_of(x), wrong.shape)[wrong]
            detail += f", where {argument} is {entries[:most].tolist()}"
        raise failure(message, f"{detail}.")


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
