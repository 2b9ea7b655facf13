"""An assertion that gradients match finite differences, with a failure that says where and why."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._jax.tracing import has_gradient, replaced
from tfgrads._tools.checking.checker import check_delta, full_precision, host_inputs
from tfgrads._tools.checking.jacobians import Jacobians, as_reals, real_function


@checks.public
@full_precision()
def assert_gradients(
    f: Callable[..., Any],
    x: Sequence[Any],
    *,
    order: int = 1,
    argnums: int | Sequence[int] | None = None,
    delta: float | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    projections: int | None = None,
) -> None:
    """Asserts that the gradients of `f` at `x` agree with central differences.

    Each order above the first checks a randomly weighted gradient of the order below. Float64
    gives by far the sharpest check.

    Args:
        f: Returns an array or a pytree of arrays.
        x: A list of its arguments.
        order: Checks all derivatives up to this one.
        argnums: The arguments to check; by default all that are floats or complex.
        delta: The step. By default several are tried, and an entry passes if any agrees.
        rtol: By default 1e-6 in float64, 2e-3 in float32 and 5e-2 in half precision.
        atol: By default a tenth of `rtol` times the largest entry, plus the differences' rounding.
        projections: Checks this many random directions instead of the whole Jacobian, for large
            inputs. It finds a wrong gradient, but not which element is wrong.

    Raises:
        AssertionError: It names the input, the element and both values, and says if it is a kink.

    Example:
        >>> tfgrads.test.assert_gradients(nn.softmax, [jnp.array([1.0, 2.0, 3.0])], order=2)
    """
    xs = [jnp.asarray(array) for array in host_inputs(f, x)]
    checks.whole_number("order", order, least=1)
    check_delta(delta)
    if projections is not None:
        checks.whole_number("projections", projections, least=1)
    chosen = _chosen(xs, argnums)
    for current in range(1, order + 1):
        for index in chosen:
            function, point = real_function(f, xs, index)
            if projections:
                function, point = _projected(function, point, projections)
            failure = _mismatch(function, point, delta, rtol, atol)
            if failure:
                output, element, explanation = failure
                where = "a random direction" if projections else _element(xs[index], element)
                of = "output" if current == 1 else "lower gradient"
                entry = "" if projections else f" for entry {output} of the flattened {of}"
                raise AssertionError(
                    f"Gradient of order {current} by input {index}, {where}{entry}: {explanation}"
                )
        f = _weighted_gradient(f, chosen, seed=current)


def _chosen(xs: Sequence[jax.Array], argnums: Any) -> list[int]:
    if argnums is None:
        chosen = [i for i, x in enumerate(xs) if has_gradient(x)]
    else:
        listed = argnums if isinstance(argnums, Sequence) else [argnums]
        chosen = [checks.axis("argnums", i, len(xs)) for i in listed]
    if not chosen:
        raise checks.BadValue("x and argnums leave no floating-point input to check.")
    for i in chosen:
        checks.inexact(f"x[{i}]", xs[i])
    return chosen


def _element(x: jax.Array, flat: int) -> str:
    flat, part = divmod(flat, 2) if jnp.iscomplexobj(x) else (flat, 2)
    position = tuple(map(int, np.unravel_index(flat, x.shape)))
    which = (" (real part)", " (imaginary part)", "")[part]
    return f"element {position}{which} = {x[position].item():.7g},"


def _weighted_gradient(f: Callable[..., Any], chosen: list[int], seed: int) -> Callable[..., Any]:
    def gradient(*xs: jax.Array) -> Any:
        y, pullback = jax.vjp(
            lambda *v: as_reals(f(*replaced(xs, chosen, v))), *(xs[i] for i in chosen)
        )
        return pullback(jnp.asarray(np.random.default_rng(seed).normal(size=y.shape), y.dtype))

    return gradient


def _projected(
    function: Callable[..., Any], point: np.ndarray, count: int
) -> tuple[Any, np.ndarray]:
    """A small function whose Jacobian is that of `function` between random directions."""
    rng, wide = np.random.default_rng(0), np.promote_types(point.dtype, np.float32)
    directions = rng.uniform(-1, 1, (count, point.size)).astype(wide) * np.maximum(
        np.abs(point.astype(wide)), 1
    )
    y = function(jnp.asarray(point))
    weights = rng.uniform(-1, 1, (count, y.size)).astype(wide)

    def projected(t: jax.Array) -> jax.Array:
        moved = (point + jnp.dot(t, directions, precision="highest")).astype(t.dtype)
        # Subtracting y before the long sum keeps the digits of the change.
        return jnp.dot(weights, function(moved) - y, precision="highest").astype(y.dtype)

    return projected, np.zeros(count, point.dtype)


def _mismatch(
    function: Callable[..., Any],
    point: np.ndarray,
    delta: float | None,
    rtol: float | None,
    atol: float | None,
) -> tuple[int, int, str] | None:
    """The output and input of the worst entry, and what is wrong with it."""
    jacobians = Jacobians(function, point)
    eps = max(
        float(jnp.finfo(dtype).eps) for dtype in (jacobians.point.dtype, jacobians.output_dtype)
    )
    base = 2.0 ** round(np.log2(eps) / 3)  # This balances rounding against truncation.
    ladder = [jacobians.steps(base * factor) for factor in (1, 8, 1 / 8, 1 / 64, 1 / 512)]
    ladder = (
        [*ladder, jacobians.steps(base, floor=0)] if delta is None else [np.full(point.size, delta)]
    )
    theoretical, numerical = jacobians.both(ladder[0], ladder[0])
    if rtol is None:
        coarsest = max(eps, float(jnp.finfo(point.dtype).eps))
        rtol = 1e-6 if coarsest < 1e-10 else 2e-3 if coarsest < 1e-5 else 5e-2
    allowed: Any = atol
    if atol is None:
        y = np.abs(np.nan_to_num(np.asarray(function(jnp.asarray(jacobians.point)), np.float64)))
        largest = np.abs(np.nan_to_num(theoretical, posinf=0, neginf=0)).max(initial=0)
        allowed = rtol / 10 * largest + eps * y[:, None] / np.max(ladder, 0, initial=0)
    allowed = allowed + rtol * np.abs(np.nan_to_num(theoretical, posinf=0, neginf=0))

    def excess(slopes: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return np.nan_to_num(np.abs(theoretical - slopes) - allowed, nan=np.inf)

    wrong = excess(numerical)
    for steps in ladder[1:]:
        if (wrong > 0).any():
            wrong = np.minimum(wrong, excess(jacobians.both(steps, steps)[1]))
    if not (wrong > 0).any():
        return None

    left, right, is_kink = _kinks(jacobians, ladder[0], theoretical, allowed)
    real_faults = np.where(is_kink, 0, wrong)
    worst = np.unravel_index(
        np.argmax(real_faults if (real_faults > 0).any() else wrong), wrong.shape
    )
    explanation = (
        f"backpropagation gives {theoretical[worst]:.7g}, finite differences give "
        f"{numerical[worst]:.7g}. {(wrong > 0).sum()} of {wrong.size} entries disagree."
    )
    if is_kink[worst]:
        explanation += (
            f" This is merely a kink: the slope is {left[worst]:.4g} on the left and "
            f"{right[worst]:.4g} on the right, so the gradient may be right."
        )
    return int(worst[0]), int(worst[1]), explanation


def _kinks(jacobians: Jacobians, steps: np.ndarray, theoretical: np.ndarray, allowed: Any) -> Any:
    """One-sided slopes, and where they stay apart as the step shrinks, round the gradient."""
    (left, right), (near_left, near_right) = (
        (jacobians.both(0 * h, h)[1], jacobians.both(h, 0 * h)[1]) for h in (steps, steps / 4)
    )
    with np.errstate(invalid="ignore"):
        gap, near_gap = np.abs(right - left), np.abs(near_right - near_left)
        slack = allowed + np.abs(left - near_left) + np.abs(right - near_right)
        between = np.abs(theoretical - (near_left + near_right) / 2) <= near_gap / 2 + slack
        steady = np.abs(near_gap - gap) < gap / 3  # Unlike curvature or noise.
        return near_left, near_right, between & steady & (near_gap > allowed)
