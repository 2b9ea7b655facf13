"""What a gradient function is given, and the checks on what it returns."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import debugging, overrides, registry
from tfgrads._core.registry import GradientFunction
from tfgrads._jax import tracing

_running = contextvars.ContextVar("running", default="")


@dataclasses.dataclass(frozen=True, eq=False)
class Operation:
    """One call of an op, as its gradient function sees it.

    Attributes:
        type: The op's name.
        inputs: Its inputs, in order. Static ones, such as an axis, are NumPy arrays.
        outputs: Its outputs, in order.
        attrs: Its attributes as Python values, ready to pass on to another op.
    """

    type: str
    inputs: tuple[Any, ...]
    outputs: tuple[jax.Array, ...]
    attrs: Mapping[str, Any]
    _saved: tuple[jax.Array, ...] = ()
    _forward: Callable[..., Any] | None = None  # From `inputs` to `outputs`, in plain JAX.

    @property
    def name(self) -> str:
        return self.type

    def get_attr(self, name: str) -> Any:
        """Returns an attribute as TensorFlow does: a string as bytes, a sequence as a list."""
        if name == "T" and name not in self.attrs:
            floats = [x for x in self.inputs if tracing.has_gradient(x)]
            return (floats or self.inputs)[0].dtype
        if name not in self.attrs:
            raise ValueError(f"{self.type}: no attribute {name!r}; it has {list(self.attrs)}.")
        value = self.attrs[name]
        if isinstance(value, str):
            return value.encode()
        return list(value) if isinstance(value, tuple) else value


@contextlib.contextmanager
def set_to(variable: contextvars.ContextVar, value: Any) -> Iterator[Any]:
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


def running(op: str) -> contextlib.AbstractContextManager[Any]:
    """Names what is traced within. A helper op goes by the name of its caller."""
    is_helper = op.startswith("_")
    return set_to(_running, (is_helper and _running.get()) or op.lstrip("_"))


def running_op() -> str:
    return _running.get()


def saved_by(op: Operation) -> tuple[jax.Array, ...]:
    """The arrays that the op's forward function returned in `WithSaved`."""
    return op._saved


def derived_gradient(op: Operation, *grads: jax.Array | None) -> list[Any]:
    """The gradient of an op whose forward function JAX differentiates just as TensorFlow does."""
    assert op._forward is not None
    outputs, pullback = tracing.vjp_of_floats(op._forward, *op.inputs)
    given = [
        tracing.zeros(jax.typeof(y).to_ct_aval()) if grad is None else conjugate(grad)
        for y, grad in zip(outputs, grads, strict=True)
    ]
    return list(map(conjugate, pullback(tuple(given))))


def linear_gradient(op: Operation, *grads: jax.Array | None) -> list[Any]:
    """The gradient of an op that is linear in its float inputs together: its transpose."""
    # Zeros serve as well as the inputs, which then need not be kept for the backward pass.
    inputs = [tracing.zeros(jax.typeof(x)) if tracing.has_gradient(x) else x for x in op.inputs]
    return derived_gradient(dataclasses.replace(op, inputs=tuple(inputs)), *grads)


def apply_gradient(
    gradient: GradientFunction | None, op: Operation, names: Sequence[str], grads: Sequence[Any]
) -> list[Any]:
    """Calls a gradient function by TensorFlow's conventions; returns what JAX expects.

    Args:
        gradient: The function, or None for an op without a gradient.
        op: The call to differentiate.
        names: The names of its inputs, for errors.
        grads: A gradient per output; None where the output is unused or an integer.
    """
    if gradient is None or all(grad is None for grad in grads):
        return [None] * len(names)
    if not registry.is_builtin(gradient):
        grads = [
            jnp.zeros_like(y) if grad is None and tracing.has_gradient(y) else grad
            for y, grad in zip(op.outputs, grads, strict=True)
        ]
    modes = debugging.default_modes() if registry.is_builtin(gradient) else contextlib.nullcontext()
    with overrides.active(()), modes:
        returned = gradient(op, *map(conjugate, grads))
    input_grads = list(returned) if isinstance(returned, tuple | list) else [returned]
    debugging.show_nans(input_grads)
    source = f"{op.type}: the gradient function {getattr(gradient, '__name__', gradient)!r}"
    if len(input_grads) != len(names):
        raise ValueError(
            f"{source} must return one gradient or None for each input ({', '.join(names)}), "
            f"so {len(names)}, got {len(input_grads)}."
        )
    return [
        conjugate(_as_gradient_of(x, grad, source, name))
        for x, grad, name in zip(op.inputs, input_grads, names, strict=True)
    ]


def conjugate(grad: Any) -> Any:
    """Converts a complex gradient between JAX's convention and TensorFlow's."""
    return jnp.conj(grad) if grad is not None and jnp.iscomplexobj(grad) else grad


def _as_gradient_of(x: Any, grad: Any, source: str, name: str) -> jax.Array | None:
    if grad is None or not tracing.has_gradient(x):
        return None
    grad = jnp.asarray(grad)
    if grad.shape != x.shape:
        raise ValueError(f"{source} must return shape {x.shape} for {name}, got {grad.shape}.")
    grad = (grad if jnp.iscomplexobj(x) else grad.real).astype(x.dtype)
    return tracing.typed_like(grad, jax.typeof(x).to_ct_aval())
