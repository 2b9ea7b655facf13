"""Adding a bias per channel, and summing its gradient."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from tfgrads import _native
from tfgrads._core import Operation, builtin_op, dispatched, gradient_of
from tfgrads._core.arguments import TensorLike, checks, freeze
from tfgrads._forms import in_best_form
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.nn.channels import Channels


def _channels(argument: str, x: jax.Array, data_format: str) -> Channels:
    checks.one_of("data_format", data_format, ("NHWC", "NCHW"))
    checks.numeric(argument, x)
    checks.min_rank(argument, x, 2)
    return Channels.of(x, data_format)


def _add(value: jax.Array, bias: jax.Array, data_format: str) -> jax.Array:
    channels = _channels("value", value, data_format)
    channels.check_vector("bias", bias, "value")
    checks.same_dtype(value=value, bias=bias)
    return value + channels.spread(bias)


@builtin_op("BiasAdd")
def bias_add_op(value: jax.Array, bias: jax.Array, *, data_format: str = "NHWC") -> jax.Array:
    """Adds `bias` along the last axis of `value` (NHWC) or along axis 1 (NCHW), at any rank."""
    return _add(value, bias, data_format)


@builtin_op("BiasAddV1")
def bias_add_v1(value: jax.Array, bias: jax.Array) -> jax.Array:
    """Adds `bias` along the last axis of `value`."""
    return _add(value, bias, "NHWC")


@gradient_of("BiasAdd", "BiasAddV1")
def _bias_add_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    return grad, bias_add_grad(grad, **op.attrs)


@builtin_op("BiasAddGrad")
def bias_add_grad(out_backprop: jax.Array, *, data_format: str = "NHWC") -> jax.Array:
    """The gradient of a bias: sums `out_backprop` over all axes but the channels."""
    channels = _channels("out_backprop", out_backprop, data_format)

    def total(grad: jax.Array) -> jax.Array:
        return channels.sum(widened(grad))

    forms = _native.kernel_forms("channel_sum", channels.sizes)
    return in_best_form(total, out_backprop, forms=forms).astype(out_backprop.dtype)


@gradient_of("BiasAddGrad")
def _bias_add_grad_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    (out_backprop,) = op.inputs
    channels = Channels.of(out_backprop, op.attrs["data_format"])
    return jnp.zeros_like(out_backprop) + channels.spread(grad)  # Keeps an explicit sharding.


@dispatched("value", "bias")
@checks.public
def bias_add(
    value: TensorLike, bias: TensorLike, data_format: str | None = None, name: str | None = None
) -> jax.Array:
    """Adds a bias to each channel.

        y[..., c] = value[..., c] + bias[c]

    The gradient of `value` is dy itself. That of `bias` sums over all other axes, in float32 or
    better:

        d bias[c] = Σ dy[..., c]

    Args:
        value: Numbers of rank 2 or more.
        bias: A vector with one entry per channel, of the same dtype.
        data_format: "N...C" (the default) for channels last, or "NC..." for channels on axis 1.

    Returns:
        An array like `value`.

    Example:
        >>> x = jnp.zeros((3, 2))
        >>> print(jax.grad(lambda bias: nn.bias_add(x, bias).sum())(jnp.zeros(2)))
        [3. 3.]
    """
    layout = freeze("data_format", "NHWC" if data_format is None else data_format)
    if not (isinstance(layout, str) and layout[:1] == "N" and "C" in (layout[1:2], layout[-1])):
        raise checks.BadValue(f"data_format must look like 'N...C' or 'NC...', got {layout!r}.")
    return bias_add_op(value, bias, data_format="NCHW" if layout[1] == "C" else "NHWC")
