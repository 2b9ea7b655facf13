"""Elementwise activations, each with the Grad op that backpropagates through it."""

from __future__ import annotations

import functools

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, as_function, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.math.arithmetic import negative

_SELU_SCALE = 1.0507009873554804934
_SELU_FLOOR = 1.7580993408473768599  # Selu tends to minus this.


def _check_grad_inputs(gradients: jax.Array, argument: str, x: jax.Array) -> None:
    checks.same_dtype(gradients=gradients, **{argument: x})
    checks.shape(argument, x, gradients.shape, "like gradients")


def _widened_grad_inputs(
    gradients: jax.Array, argument: str, x: jax.Array
) -> tuple[jax.Array, jax.Array]:
    checks.floating("gradients", gradients)
    _check_grad_inputs(gradients, argument, x)
    return widened(gradients), widened(x)


@as_function
@builtin_op("Relu")
def relu(features: jax.Array) -> jax.Array:
    """max(features, 0). NaN passes through; the gradient is 0 at 0 and at NaN.

    Args:
        features: Floats or integers of any shape.

    Returns:
        An array of the shape and dtype of `features`.
    """
    checks.real("features", features)
    return jnp.maximum(features, 0)


@gradient_of("Relu")
def _relu_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return relu_grad(grad, op.outputs[0])  # The next layer keeps the output alive anyway.


@builtin_op("ReluGrad")
def relu_grad(gradients: jax.Array, features: jax.Array) -> jax.Array:
    """`gradients` where `features` is positive, and 0 elsewhere, even for a NaN gradient."""
    checks.real("gradients", gradients)
    _check_grad_inputs(gradients, "features", features)
    return jnp.where(features > 0, gradients, 0)


@gradient_of("ReluGrad")
def _relu_grad_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return relu_grad(grad, op.inputs[1]), None


@as_function
@builtin_op("Relu6")
def relu6(features: jax.Array) -> jax.Array:
    """min(max(features, 0), 6). NaN passes through; the gradient is 0 at 0, at 6 and at NaN.

    Args:
        features: Floats or integers of any shape.

    Returns:
        An array of the shape and dtype of `features`.
    """
    checks.real("features", features)
    return jnp.minimum(jnp.maximum(features, 0), 6)


@gradient_of("Relu6")
def _relu6_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return relu6_grad(grad, op.outputs[0])


@builtin_op("Relu6Grad")
def relu6_grad(gradients: jax.Array, features: jax.Array) -> jax.Array:
    """`gradients` where `features` lies strictly between 0 and 6, and 0 elsewhere."""
    checks.real("gradients", gradients)
    _check_grad_inputs(gradients, "features", features)
    return jnp.where((features > 0) & (features < 6), gradients, 0)


@gradient_of("Relu6Grad")
def _relu6_grad_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return relu6_grad(grad, op.inputs[1]), None


def _leak(x: jax.Array, features: jax.Array, alpha: float) -> jax.Array:
    checks.number("alpha", alpha)
    return jnp.where(features > 0, x, (alpha * widened(x)).astype(x.dtype))


@builtin_op("LeakyRelu")
def leaky_relu_op(features: jax.Array, *, alpha: float = 0.2) -> jax.Array:
    """`features` where positive, and `alpha * features` elsewhere. The gradient at 0 is `alpha`."""
    checks.floating("features", features)
    return _leak(features, features, alpha)


@gradient_of("LeakyRelu")
def _leaky_relu_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return leaky_relu_grad(grad, op.inputs[0], **op.attrs)


@builtin_op("LeakyReluGrad")
def leaky_relu_grad(gradients: jax.Array, features: jax.Array, *, alpha: float = 0.2) -> jax.Array:
    """`gradients` where `features` is positive, and `alpha * gradients` elsewhere."""
    checks.floating("gradients", gradients)
    _check_grad_inputs(gradients, "features", features)
    return _leak(gradients, features, alpha)


@gradient_of("LeakyReluGrad")
def _leaky_relu_grad_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return leaky_relu_grad(grad, op.inputs[1], **op.attrs), None


def _exponential_unit(features: jax.Array, scale: float, floor: float) -> jax.Array:
    checks.floating("features", features)
    x = widened(features)
    return jnp.where(x < 0, floor * jnp.expm1(x), scale * x).astype(features.dtype)


def _exponential_unit_gradient(
    op: Operation, grad: jax.Array, scale: float, floor: float
) -> jax.Array:
    """Works from the input, because `output + floor` has no digits left far below zero."""
    x = widened(op.inputs[0])
    linear = x >= 0
    return widened(grad) * jnp.where(linear, scale, floor * jnp.exp(jnp.where(linear, 0, x)))


@as_function
@builtin_op("Elu")
def elu(features: jax.Array) -> jax.Array:
    """exp(features) - 1 below zero, and `features` elsewhere.

    Args:
        features: Floats of any shape.

    Returns:
        An array of the shape and dtype of `features`.
    """
    return _exponential_unit(features, 1.0, 1.0)


@gradient_of("Elu")
def _elu_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return _exponential_unit_gradient(op, grad, 1.0, 1.0)


@builtin_op("EluGrad")
def elu_grad(gradients: jax.Array, outputs: jax.Array) -> jax.Array:
    """Backpropagates through Elu, given its outputs: the slope is `outputs + 1` below zero."""
    g, y = _widened_grad_inputs(gradients, "outputs", outputs)
    return jnp.where(y >= 0, g, g * (y + 1)).astype(gradients.dtype)


@gradient_of("EluGrad")
def _elu_grad_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    gradients, outputs = op.inputs
    return elu_grad(grad, outputs), jnp.where(outputs >= 0, 0, grad * gradients)


@as_function
@builtin_op("Selu")
def selu(features: jax.Array) -> jax.Array:
    """1.7581 (exp(features) - 1) below zero, and 1.0507 `features` elsewhere, 0 included.

    Args:
        features: Floats of any shape.

    Returns:
        An array of the shape and dtype of `features`.
    """
    return _exponential_unit(features, _SELU_SCALE, _SELU_FLOOR)


@gradient_of("Selu")
def _selu_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return _exponential_unit_gradient(op, grad, _SELU_SCALE, _SELU_FLOOR)


@builtin_op("SeluGrad")
def selu_grad(gradients: jax.Array, outputs: jax.Array) -> jax.Array:
    """Backpropagates through Selu, given its outputs: the slope is `outputs + 1.7581` below 0."""
    g, y = _widened_grad_inputs(gradients, "outputs", outputs)
    return (g * jnp.where(y >= 0, _SELU_SCALE, y + _SELU_FLOOR)).astype(gradients.dtype)


@gradient_of("SeluGrad")
def _selu_grad_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    gradients, outputs = op.inputs
    return selu_grad(grad, outputs), jnp.where(outputs >= 0, 0, grad * gradients)


@as_function
@builtin_op("Softplus")
def softplus(features: jax.Array) -> jax.Array:
    """log(1 + exp(features)), without overflow.

    Args:
        features: Floats of any shape.

    Returns:
        An array of the shape and dtype of `features`.
    """
    checks.floating("features", features)
    x = widened(features)
    return (jnp.maximum(x, 0) + jnp.log1p(jnp.exp(-jnp.abs(x)))).astype(features.dtype)


@gradient_of("Softplus")
def _softplus_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return softplus_grad(grad, op.inputs[0])


@builtin_op("SoftplusGrad")
def softplus_grad(gradients: jax.Array, features: jax.Array) -> jax.Array:
    """Backpropagates through Softplus: `gradients * sigmoid(features)`."""
    g, x = _widened_grad_inputs(gradients, "features", features)
    return (g / (1 + jnp.exp(-x))).astype(gradients.dtype)


@gradient_of("SoftplusGrad")
def _softplus_grad_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    gradients, x = map(widened, op.inputs)
    through_sigmoid = softplus_grad(widened(grad), x)
    # sigmoid(-x) stands for 1 - sigmoid(x), which cancels.
    return through_sigmoid, softplus_grad(gradients * through_sigmoid, -x)


@as_function
@builtin_op("Softsign")
def softsign(features: jax.Array) -> jax.Array:
    """features / (1 + |features|), which is 1 or -1 at the infinities.

    Args:
        features: Floats of any shape.

    Returns:
        An array of the shape and dtype of `features`.
    """
    checks.floating("features", features)
    x = jnp.clip(widened(features), -(2.0**60), 2.0**60)  # Beyond these it rounds to 1 or -1.
    return (x / (1 + jnp.abs(x))).astype(features.dtype)


@gradient_of("Softsign")
def _softsign_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return softsign_grad(grad, op.inputs[0])


@builtin_op("SoftsignGrad")
def softsign_grad(gradients: jax.Array, features: jax.Array) -> jax.Array:
    """Backpropagates through Softsign: `gradients / (1 + |features|)²`."""
    g, x = _widened_grad_inputs(gradients, "features", features)
    shrink = 1 / (1 + jnp.abs(x))
    return (g * shrink * shrink).astype(gradients.dtype)


@gradient_of("SoftsignGrad")
def _softsign_grad_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    gradients, x = map(widened, op.inputs)
    through_slope = softsign_grad(widened(grad), x)
    return through_slope, -2 * jnp.sign(x) * gradients * through_slope / (1 + jnp.abs(x))


@checks.public
def leaky_relu(features: TensorLike, alpha: float = 0.2, name: str | None = None) -> jax.Array:
    """`features` where positive, and `alpha * features` elsewhere. The gradient at 0 is `alpha`.

    Args:
        features: Floats, or integers, which become float32.
        alpha: A concrete slope. The default is TensorFlow's; `jax.nn.leaky_relu` has 0.01.

    Returns:
        Floats in the shape of `features`.
    """
    x = as_array("features", features)
    integer = jnp.issubdtype(x.dtype, jnp.integer)
    return leaky_relu_op(x.astype(jnp.float32) if integer else x, alpha=alpha)


@functools.partial(jax.jit, static_argnums=1, inline=True)
def _crelu(x: jax.Array, axis: int) -> jax.Array:
    return relu(jnp.concatenate([x, -x], axis))


@checks.public
def crelu(features: TensorLike, axis: int = -1, name: str | None = None) -> jax.Array:
    """relu(features) and relu(-features), joined along `axis`, which doubles in size.

    Args:
        features: Real numbers with one axis or more.
        axis: The axis to join along.

    Returns:
        An array like `features`, twice as long along `axis`.
    """
    x = as_array("features", features)
    checks.real("features", x)
    return _crelu(x, checks.axis("axis", freeze("axis", axis), x.ndim))


def crelu_v1(features: TensorLike, name: str | None = None, axis: int = -1) -> jax.Array:
    """`nn.crelu`, with `name` before `axis`."""
    return crelu(features, axis, name)


@checks.public
def log_sigmoid(x: TensorLike, name: str | None = None) -> jax.Array:
    """log(sigmoid(x)), without overflow.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    x = as_array("x", x)
    checks.floating("x", x)
    return negative(softplus(negative(x)))
