"""Functions that leave a value alone and change its gradient."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._core.operation import apply_gradient
from tfgrads._core.reverse_mode import Arrays, Results, call_with_captured, grad_types_of
from tfgrads._jax import jaxprs, tracing
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.array.identity import pass_through
from tfgrads._stored import lasting
from tfgrads._transforms.objects.splitting import call_on_copies, split, split_arrays, split_result
from tfgrads._transforms.objects.wrappers import wrapped


@builtin_op("_ScaleGradient", own_dtype=("scale",), listed=False)
def _scale_gradient(x: jax.Array, scale: jax.Array) -> jax.Array:
    return x


@gradient_of("_ScaleGradient")
def _scaled(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return op.inputs[1] * widened(grad), None


def _scale_each(x: Any, argument: str, scale: jax.Array) -> Any:
    def scale_one(leaf: Any) -> jax.Array:
        leaf = as_array("x", leaf)
        checks.broadcasts_to(argument, scale, "x", leaf.shape)
        return _scale_gradient(leaf, scale)

    leaves, rebuild = split(x, lambda leaf: True)
    return rebuild(list(map(scale_one, leaves)))


@checks.public
def scale_gradient(x: Any, scale: TensorLike) -> Any:
    """Passes `x` on unchanged, and multiplies its gradient.

        dx = scale * dy

    Args:
        x: An array or a pytree.
        scale: The factor, which may be traced.

    Returns:
        The same values.

    Example:
        >>> print(jax.grad(lambda x: tfgrads.scale_gradient(x, 0.25))(3.0))
        0.25
    """
    return _scale_each(x, "scale", as_array("scale", scale))


@checks.public
def flip_gradient(x: Any, l: TensorLike = 1.0) -> Any:  # noqa: E741
    """Gradient reversal: passes `x` on unchanged, and turns its gradient round.

        dx = -l * dy

    Args:
        x: An array or a pytree.
        l: The strength, which may be traced.

    Returns:
        The same values.

    Example:
        >>> print(jax.grad(lambda x: tfgrads.flip_gradient(x, 0.5))(3.0))
        -0.5
    """
    return _scale_each(x, "l", -as_array("l", l))


def grad_pass_through(f: Callable[..., Any]) -> Callable[..., Any]:
    """Gives `f` the gradient of the identity, which makes a straight-through estimator.

        y = f(x),    dx = dy

    Args:
        f: It returns one array for each array among its positional arguments, of the same shape.

    Returns:
        A function with the results of `f`.

    Example:
        >>> print(*jax.value_and_grad(tfgrads.grad_pass_through(jnp.round))(2.7))
        3.0 1.0
    """
    return wrapped(f, _passing_through)


@lasting
def _passing_through(f: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    with checks.errors_named("grad_pass_through"):
        xs, rebuild = split_arrays(args, numbers=True)
        copies = rebuild(jax.lax.stop_gradient(xs))
        result = call_on_copies("f", lambda *args: f(*args, **kwargs), *copies)
        ys, rebuild = split(result, lambda leaf: True)
        shapes = [x.shape for x in xs], [as_array("the result of f", y).shape for y in ys]
        if shapes[0] != shapes[1]:
            raise checks.BadValue(
                f"f must return the shapes of its arguments, {shapes[0]}, got {shapes[1]}."
            )
    return rebuild(list(map(pass_through, xs, ys)))


def custom_gradient(f: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """Decorator for a function that returns its result and its own gradient function.

    Keyword arguments and closed-over values that the result depends on get their ordinary gradient.

    Args:
        f: `f(*args, **kwargs)` returns `(y, grad_fn)`. `grad_fn` takes one gradient per array in
            `y`, and returns a gradient or None per array in `args`. Both may close over traced
            values. `f` is traced, as under jit.

    Returns:
        A function that returns only `y`, and is differentiated by `grad_fn`. Forward mode works if
        `grad_fn` is linear.

    Example:
        >>> @tfgrads.custom_gradient
        ... def clipped_gradient(x):
        ...     return x, lambda dy: jnp.clip(dy, -1, 1)
        >>> print(jax.grad(lambda x: 5 * clipped_gradient(x))(2.0))
        1.0
    """
    return custom_gradient if f is None else wrapped(f, _with_custom_gradient)


@lasting
def _with_custom_gradient(f: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    with checks.errors_named("custom_gradient"):
        xs, rebuild = split_arrays(args, numbers=True)
        count = len(xs)
        xs = tracing.vary_together(xs, [True] * count)
        value, gradient, rebuild_y = _traced_once(
            lambda xs: call_on_copies("f", lambda *args: f(*args, **kwargs), *rebuild(xs)), xs
        )
    run, captured = tracing.hoist_captured(value, xs)
    traced = [i for i, x in enumerate(captured) if isinstance(x, tracing.Tracer)]

    def forward(*inputs: jax.Array) -> Results:
        ys = run(tracing.replaced(captured, traced, inputs[count:]), inputs[:count])
        return tuple(map(jnp.asarray, ys)), ()

    def backward(inputs: Arrays, results: Results, grads: Sequence[Any]) -> list[Any]:
        def float_outputs(*captured: jax.Array) -> list[jax.Array]:
            return list(filter(tracing.has_gradient, forward(*inputs[:count], *captured)[0]))

        _, pullback = tracing.vjp_of_floats(float_outputs, *inputs[count:])
        ordinary = pullback([grad for grad in grads if grad is not None])
        return [*gradient(inputs[:count], grads), *ordinary]

    inputs = [*xs, *(captured[i] for i in traced)]
    return rebuild_y(call_with_captured("custom_gradient", forward, backward, inputs)[0])


def _traced_once(call: Callable[[Any], Any], xs: Sequence[jax.Array]) -> tuple[Any, Any, Any]:
    """`value(xs)`, `gradient(xs, grads)` and what rebuilds y, from one run of the user's function.

    A second run might draw other random numbers, or take the next key.
    """
    found = []

    def both(*xs: jax.Array) -> list[Any]:
        result = call(xs)
        if not (isinstance(result, tuple) and len(result) == 2 and callable(result[1])):
            raise checks.BadType(f"f must return (y, grad_fn), got {result!r:.80}.")
        ys, rebuild = split_result(result[0], numbers=True)

        def rule(op: Operation, *grads: Any) -> list[Any]:
            return jax.tree.leaves(result[1](*grads), is_leaf=lambda leaf: leaf is None)

        rule.__name__ = getattr(result[1], "__name__", "grad_fn")
        op = Operation("custom_gradient", xs, tuple(ys), {})
        pull, residuals = tracing.hoist_captured(
            lambda grads: apply_gradient(rule, op, [f"array {i}" for i in range(len(xs))], grads),
            grad_types_of(list(map(jax.typeof, ys))),
        )
        found.append((len(ys), pull, rebuild))
        return [*ys, *residuals]

    jaxpr = jax.make_jaxpr(both)(*xs)
    ((count, pull, rebuild),) = found

    def part(xs: Sequence[jax.Array], *ends: int | None) -> list[Any]:
        return jaxprs.evaluate(jaxpr, xs, part=slice(*ends))

    return lambda xs: part(xs, count), lambda xs, grads: pull(part(xs, count, None), grads), rebuild
