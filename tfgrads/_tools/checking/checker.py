"""TensorFlow's gradient checker, for functions."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import as_array, checks, freeze
from tfgrads._tools.checking.jacobians import Jacobians, real_function


@contextlib.contextmanager
def full_precision() -> Iterator[None]:
    """By default a TPU or GPU rounds the operands of a product, which would look like an error."""
    with jax.default_matmul_precision("highest"):
        yield


def host_inputs(f: Any, x: Any) -> list[np.ndarray]:
    if not callable(f):
        raise checks.BadType(f"f must be a function, got {f!r:.80}.")
    if not isinstance(x, list | tuple):
        raise checks.BadValue(f"x must be a list of f's arguments, got {type(x).__name__}.")
    arrays = [
        v if isinstance(v, np.ndarray) else np.asarray(as_array(f"x[{i}]", v))
        for i, v in enumerate(x)
    ]
    return [array.astype(jax.dtypes.canonicalize_dtype(array.dtype)) for array in arrays]


def check_delta(delta: Any) -> None:
    if delta is not None:
        checks.number("delta", freeze("delta", delta))
        if not delta > 0:
            raise checks.BadValue(f"delta must be positive, got {delta}.")


@full_precision()
def _jacobians(f: Callable[..., Any], xs: Sequence[np.ndarray], delta: float | None) -> list[tuple]:
    check_delta(delta)
    for i, x in enumerate(xs):
        checks.inexact(f"x[{i}]", x)  # type: ignore[arg-type]
    on_device = [jax.device_put(x) for x in xs] if len(xs) > 1 else xs
    every = [
        Jacobians(*real_function(f, on_device, i)) for i in range(len(xs))
    ]  # Refuses before any work.
    results = []
    for jacobians in every:
        eps = max(
            float(jnp.finfo(dtype).eps) for dtype in (jacobians.point.dtype, jacobians.output_dtype)
        )
        # In float32 this is TensorFlow's 1/1024, for inputs below 2.
        relative = 2.0**-17 if eps < 1e-10 else 2.0**-10 if eps < 1e-5 else 2.0**-4
        steps = jacobians.steps(relative) if delta is None else np.full(jacobians.shape[1], delta)
        results.append(jacobians.both(steps, steps))
    return results


@checks.public
def compute_gradient(
    f: Callable[..., Any], x: Sequence[Any], delta: float | None = None
) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
    """The Jacobians of `f` at `x`, by backpropagation and by central differences.

    Products and convolutions run at full precision, on a TPU or GPU too.

    Args:
        f: Returns an array. Several arrays count as one, flattened in order.
        x: A list of its arguments, floats or complex.
        delta: The step. By default it is 2⁻¹⁰ in float32 and 2⁻¹⁷ in float64, times the power of
            two below max(|x|, 1). Half precision is stepped in float32 if `f` accepts that.

    Returns:
        The theoretical and the numerical Jacobians: two tuples with one [y size, x size] array per
        argument, in float32 or wider. A complex number counts as two, real part first.

    Raises:
        ValueError: A Jacobian would have more than 2**26 entries.

    Example:
        >>> (exact,), (numerical,) = tfgrads.test.compute_gradient(jnp.square, [jnp.array([3.0])])
        >>> print(exact, numerical.round(2))
        [[6.]] [[6.]]
    """
    pairs = _jacobians(f, host_inputs(f, x), delta)
    return tuple(pair[0] for pair in pairs), tuple(pair[1] for pair in pairs)


def _v1_jacobians(f: Callable[..., Any], x: Any, delta: float | None) -> list[tuple]:
    xs = host_inputs(f, x if isinstance(x, list | tuple) else [x])
    return [(theoretical.T, numerical.T) for theoretical, numerical in _jacobians(f, xs, delta)]


@checks.public
def compute_gradient_v1(f: Callable[..., Any], x: Any, delta: float | None = None) -> Any:
    """As `test.compute_gradient`, in TensorFlow 1's layout: [x size, y size].

    Returns:
        (theoretical, numerical) for one array `x`, or a list of such pairs for a list.
    """
    pairs = _v1_jacobians(f, x, delta)
    return pairs if isinstance(x, list | tuple) else pairs[0]


@checks.public
def compute_gradient_error(f: Callable[..., Any], x: Any, delta: float | None = None) -> float:
    """The largest absolute difference between the two Jacobians, over one array `x` or a list.

    Args:
        f, delta: As for `test.compute_gradient`.
        x: One array, or a list of the arguments.

    Returns:
        A number.
    """
    errors = [np.abs(a - b).max(initial=0) for a, b in _v1_jacobians(f, x, delta)]
    return float(np.max(errors, initial=0))
