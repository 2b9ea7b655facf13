# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads import Assert as Assert
from tfgrads._ops.array.check_numerics import assert_all_finite as assert_all_finite
from tfgrads import assert_equal as assert_equal
from tfgrads import assert_greater as assert_greater
def assert_greater_equal(x: TensorLike, y: TensorLike, message: typing.Any = ..., summarize: int | None = ..., name: str | None = ...) -> None:
    r"""Checks that `x >= y` for every entry.

    Under `jax.jit` or `jax.vmap` it does nothing, unless the function is wrapped in
    `jax.experimental.checkify.checkify`.

    Args:
        x, y: Arrays that broadcast together.
        message: The start of the error's text.
        summarize: How many entries the error shows.

    Raises:
        ValueError: Some entry fails the check.
    """
from tfgrads._ops.math.static_assertions import assert_integer as assert_integer
from tfgrads import assert_less as assert_less
def assert_less_equal(x: TensorLike, y: TensorLike, message: typing.Any = ..., summarize: int | None = ..., name: str | None = ...) -> None:
    r"""Checks that `x <= y` for every entry.

    Under `jax.jit` or `jax.vmap` it does nothing, unless the function is wrapped in
    `jax.experimental.checkify.checkify`.

    Args:
        x, y: Arrays that broadcast together.
        message: The start of the error's text.
        summarize: How many entries the error shows.

    Raises:
        ValueError: Some entry fails the check.
    """
from tfgrads._ops.math.assertions import assert_near as assert_near
def assert_negative(x: TensorLike, message: typing.Any = ..., summarize: int | None = ..., name: str | None = ...) -> None:
    r"""Checks that `x < 0` for every entry.

    Under `jax.jit` or `jax.vmap` it does nothing, unless the function is wrapped in
    `jax.experimental.checkify.checkify`.

    Args:
        x: Real numbers of any shape.
        message: The start of the error's text.
        summarize: How many entries the error shows.

    Raises:
        ValueError: Some entry fails the check.
    """
def assert_non_negative(x: TensorLike, message: typing.Any = ..., summarize: int | None = ..., name: str | None = ...) -> None:
    r"""Checks that `x >= 0` for every entry.

    Under `jax.jit` or `jax.vmap` it does nothing, unless the function is wrapped in
    `jax.experimental.checkify.checkify`.

    Args:
        x: Real numbers of any shape.
        message: The start of the error's text.
        summarize: How many entries the error shows.

    Raises:
        ValueError: Some entry fails the check.
    """
def assert_non_positive(x: TensorLike, message: typing.Any = ..., summarize: int | None = ..., name: str | None = ...) -> None:
    r"""Checks that `x <= 0` for every entry.

    Under `jax.jit` or `jax.vmap` it does nothing, unless the function is wrapped in
    `jax.experimental.checkify.checkify`.

    Args:
        x: Real numbers of any shape.
        message: The start of the error's text.
        summarize: How many entries the error shows.

    Raises:
        ValueError: Some entry fails the check.
    """
def assert_none_equal(x: TensorLike, y: TensorLike, summarize: int | None = ..., message: typing.Any = ..., name: str | None = ...) -> None:
    r"""Checks that `x != y` for every entry.

    Under `jax.jit` or `jax.vmap` it does nothing, unless the function is wrapped in
    `jax.experimental.checkify.checkify`.

    Args:
        x, y: Arrays that broadcast together.
        message: The start of the error's text.
        summarize: How many entries the error shows.

    Raises:
        ValueError: Some entry fails the check.
    """
def assert_positive(x: TensorLike, message: typing.Any = ..., summarize: int | None = ..., name: str | None = ...) -> None:
    r"""Checks that `x > 0` for every entry.

    Under `jax.jit` or `jax.vmap` it does nothing, unless the function is wrapped in
    `jax.experimental.checkify.checkify`.

    Args:
        x: Real numbers of any shape.
        message: The start of the error's text.
        summarize: How many entries the error shows.

    Raises:
        ValueError: Some entry fails the check.
    """
from tfgrads._ops.math.static_assertions import assert_proper_iterable as assert_proper_iterable
from tfgrads import assert_rank as assert_rank
from tfgrads._ops.math.static_assertions import assert_rank_at_least as assert_rank_at_least
from tfgrads._ops.math.static_assertions import assert_rank_in as assert_rank_in
from tfgrads._ops.math.static_assertions import assert_same_float_dtype as assert_same_float_dtype
from tfgrads._ops.math.static_assertions import assert_scalar as assert_scalar
from tfgrads._ops.math.static_assertions import assert_shapes as assert_shapes
from tfgrads._ops.math.static_assertions import assert_type as assert_type
from tfgrads._ops.array.check_numerics import check_numerics as check_numerics

__all__ = ['Assert', 'assert_all_finite', 'assert_equal', 'assert_greater', 'assert_greater_equal',
    'assert_integer', 'assert_less', 'assert_less_equal', 'assert_near', 'assert_negative',
    'assert_non_negative', 'assert_non_positive', 'assert_none_equal', 'assert_positive',
    'assert_proper_iterable', 'assert_rank', 'assert_rank_at_least', 'assert_rank_in',
    'assert_same_float_dtype', 'assert_scalar', 'assert_shapes', 'assert_type', 'check_numerics']
