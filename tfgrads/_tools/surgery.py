"""Functions that leave a value alone and change its gradient."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import checks, tracing
from tfgrads._core.arguments import TensorLike, as_array
from tfgrads._core.op import builtin_op
from tfgrads._core.operation import Operation, apply_gradient
from tfgrads._core.registry import gradient_of
from tfgrads._core.reverse_mode import Arrays, Results, call_with_captured
from tfgrads._ops._common.numerics import widened
from tfgrads._tools.arrays_of_call import split_arrays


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

    return jax.tree.map(scale_one, x)


@checks.public
def scale_gradient(x: Any, scale: TensorLike) -> Any:
    """Returns `x`, an array or pytree, with its gradient times `scale`, which may be traced."""
    return _scale_each(x, "scale", as_array("scale", scale))


@checks.public
def flip_gradient(x: Any, l: TensorLike = 1.0) -> Any:  # noqa: E741
    """Gradient reversal: returns `x`, and multiplies its gradient by `-l`, which may be traced."""
    return _scale_each(x, "l", -as_array("l", l))


@builtin_op("_PassThrough", own_dtype=("x", "y"), listed=False)
def _pass_through(x: jax.Array, y: jax.Array) -> jax.Array:
    return y


@gradient_of("_PassThrough")
def _pass_through_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return grad, None


def grad_pass_through(f: Callable[..., Any]) -> Callable[..., Any]:
    """Returns `f` with the gradient of the identity: a straight-through estimator.

    `f` must return one array for each array among its positional arguments, of the same shape.
    """

    @functools.wraps(f)
    def passing_through(*args: Any, **kwargs: Any) -> Any:
        xs, rebuild = split_arrays(args, numbers=True)
        ys, tree = jax.tree.flatten(f(*rebuild(jax.lax.stop_gradient(xs)), **kwargs))
        shapes = [x.shape for x in xs], [jnp.shape(y) for y in ys]
        if shapes[0] != shapes[1]:
            raise ValueError(
                f"grad_pass_through: f must return the shapes of its arguments, {shapes[0]}, "
                f"got {shapes[1]}."
            )
        return jax.tree.unflatten(tree, map(_pass_through, xs, ys))

    return passing_through


def custom_gradient(f: Callable[..., Any] | None = None) -> Callable[..., Any]:
    """Decorator for a function that returns its result and its own gradient function.

    `f(*args, **kwargs)` returns `(y, grad_fn)`. `grad_fn` takes one gradient per array in `y`, and
    returns a gradient or None per array in `args`. Both may close over traced values. Keyword
    arguments and closed-over values that `y` depends on get their ordinary gradient.

    Forward mode works if `grad_fn` is linear. `f` is traced, as under jit.
    """
    if f is None:
        return custom_gradient

    def call(args: Any, kwargs: Any) -> tuple[Any, Callable[..., Any]]:
        result = f(*args, **kwargs)
        if not (isinstance(result, tuple) and len(result) == 2 and callable(result[1])):
            raise TypeError(f"custom_gradient: f must return (y, grad_fn), got {result!r:.80}.")
        return result

    @functools.wraps(f)
    def with_custom_gradient(*args: Any, **kwargs: Any) -> Any:
        xs, rebuild = split_arrays(args, numbers=True)
        run, captured = tracing.hoist_captured(lambda xs: call(rebuild(xs), kwargs)[0], xs)
        count, trees = len(xs), []
        traced = [i for i, value in enumerate(captured) if isinstance(value, jax.core.Tracer)]

        def forward(*inputs: jax.Array) -> Results:
            y = run(tracing.replaced(captured, traced, inputs[count:]), inputs[:count])
            trees.append(jax.tree.structure(y))
            return tuple(map(jnp.asarray, jax.tree.leaves(y))), ()

        def backward(inputs: Arrays, results: Results, grads: Sequence[Any]) -> list[Any]:
            grad_fn = call(rebuild(inputs[:count]), kwargs)[1]

            def gradient(op: Operation, *grads: Any) -> list[Any]:
                return jax.tree.leaves(grad_fn(*grads), is_leaf=lambda leaf: leaf is None)

            gradient.__name__ = getattr(grad_fn, "__name__", "grad_fn")
            op = Operation("custom_gradient", inputs[:count], results[0], {})
            given = apply_gradient(gradient, op, [f"array {i}" for i in range(count)], grads)

            def float_outputs(*captured: jax.Array) -> list[jax.Array]:
                return list(filter(tracing.has_gradient, forward(*inputs[:count], *captured)[0]))

            _, pullback = tracing.vjp_of_floats(float_outputs, *inputs[count:])
            return [*given, *pullback([grad for grad in grads if grad is not None])]

        inputs = [*tracing.vary_together(xs, [True] * count), *(captured[i] for i in traced)]
        outputs, _ = call_with_captured("custom_gradient", forward, backward, inputs)
        return jax.tree.unflatten(trees[0], outputs)

    return with_custom_gradient
