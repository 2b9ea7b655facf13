"""Batch normalisation with a given mean and variance, which get gradients too."""

from __future__ import annotations

import functools

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of, one_step
from tfgrads._core.arguments import TensorLike, as_array, checks, either
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops._common.shapes import common_shape
from tfgrads._ops.nn.channels import Channels


@jax.jit
@one_step
def _normalize(
    x: jax.Array,
    mean: jax.Array,
    variance: jax.Array,
    offset: jax.Array | None,
    scale: jax.Array | None,
    variance_epsilon: jax.Array | float,
) -> jax.Array:
    """Subtracts the mean first: folding it into the offset would lose digits."""
    wide = accumulator(x.dtype)
    factor = jax.lax.rsqrt(variance.astype(wide) + jnp.asarray(variance_epsilon, wide))
    if scale is not None:
        factor = factor * scale.astype(wide)
    y = (x.astype(wide) - mean.astype(wide)) * factor
    return (y if offset is None else y + offset.astype(wide)).astype(x.dtype)


def _backward(
    *inputs: jax.Array, variance_epsilon: float, scale_after_normalization: bool
) -> tuple[jax.Array, ...]:
    t, m, v, gamma, backprop = map(widened, inputs)
    channels = Channels.of(t, "NHWC")
    inverse_root = jax.lax.rsqrt(v + variance_epsilon)
    factor = inverse_root * gamma if scale_after_normalization else inverse_root
    db = channels.sum(backprop)
    dg = channels.sum(backprop * ((t - m) * inverse_root))
    dv = -0.5 * dg * inverse_root * factor
    dg = dg if scale_after_normalization else jnp.zeros_like(dg)
    return tuple(x.astype(inputs[0].dtype) for x in (backprop * factor, -db * factor, dv, db, dg))


def _check(t: jax.Array, epsilon: float, scaled: bool, **vectors: jax.Array) -> None:
    checks.floating("t", t)
    checks.rank("t", t, 4)
    checks.same_dtype(t=t, **vectors)
    for argument, vector in vectors.items():
        Channels.of(t, "NHWC").check_vector(argument, vector, "t")
    checks.number("variance_epsilon", epsilon)
    checks.flags(scale_after_normalization=scaled)


@builtin_op("BatchNormWithGlobalNormalization")
def global_normalization_op(
    t: jax.Array,
    m: jax.Array,
    v: jax.Array,
    beta: jax.Array,
    gamma: jax.Array,
    *,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> jax.Array:
    """(t - m) / sqrt(v + variance_epsilon) * gamma + beta, for NHWC `t` and vectors per channel.

    `gamma` is left out unless `scale_after_normalization` is set.
    """
    _check(t, variance_epsilon, scale_after_normalization, m=m, v=v, beta=beta, gamma=gamma)
    return _normalize(t, m, v, beta, gamma if scale_after_normalization else None, variance_epsilon)


@gradient_of("BatchNormWithGlobalNormalization")
def _global_normalization_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, ...]:
    t, m, v, _, gamma = op.inputs
    return global_normalization_grad(t, m, v, gamma, grad, **op.attrs)


@builtin_op("BatchNormWithGlobalNormalizationGrad", outputs=("dx", "dm", "dv", "db", "dg"))
def global_normalization_grad(
    t: jax.Array,
    m: jax.Array,
    v: jax.Array,
    gamma: jax.Array,
    backprop: jax.Array,
    *,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> tuple[jax.Array, ...]:
    """The gradients of BatchNormWithGlobalNormalization for t, m, v, beta and gamma.

    That of `gamma` is zero unless `scale_after_normalization` is set.
    """
    _check(t, variance_epsilon, scale_after_normalization, m=m, v=v, gamma=gamma)
    checks.same_dtype(t=t, backprop=backprop)
    checks.shape("backprop", backprop, t.shape, "like t")
    return _backward(
        *(t, m, v, gamma, backprop),
        variance_epsilon=variance_epsilon,
        scale_after_normalization=scale_after_normalization,
    )


@gradient_of("BatchNormWithGlobalNormalizationGrad")
def _global_normalization_grad_gradient(
    op: Operation, *grads: jax.Array | None
) -> tuple[jax.Array, ...]:
    backward = functools.partial(_backward, **op.attrs)

    def used_outputs(*inputs: jax.Array) -> list[jax.Array]:
        return [y for y, grad in zip(backward(*inputs), grads) if grad is not None]

    return jax.vjp(used_outputs, *op.inputs)[1]([grad for grad in grads if grad is not None])


@checks.public
def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike | None,
    scale: TensorLike | None,
    variance_epsilon: TensorLike,
    name: str | None = None,
) -> jax.Array:
    """(x - mean) / sqrt(variance + variance_epsilon) * scale + offset, in the dtype of `x`.

    All arguments broadcast together and get gradients. With half-precision `x`, the others may be
    float32.

    Args:
        x: Floats of any shape.
        mean, variance: The statistics, such as those from `moments`.
        offset, scale: The learned shift and gain, or None to leave one out.
        variance_epsilon: Keeps the divisor above zero.

    Returns:
        An array like `x`.
    """
    values = as_array("x", x)
    checks.floating("x", values)
    given = dict(
        mean=mean, variance=variance, offset=offset, scale=scale, variance_epsilon=variance_epsilon
    )
    arrays = {
        argument: as_array(argument, value, accumulator(values.dtype))
        for argument, value in given.items()
        if value is not None or argument not in ("offset", "scale")
    }
    common_shape(x=values.shape, **{argument: array.shape for argument, array in arrays.items()})
    return _normalize(values, *map(arrays.get, given))


@checks.public
def batch_norm_with_global_normalization(
    input: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    beta: TensorLike | None,
    gamma: TensorLike | None,
    variance_epsilon: TensorLike,
    scale_after_normalization: bool,
    name: str | None = None,
) -> jax.Array:
    """`batch_normalization` with offset `beta` and, if asked for, scale `gamma`.

    Args:
        input: Floats, with the channels last.
        mean, variance, beta, gamma: Vectors with an entry for each channel.
        variance_epsilon: Keeps the divisor above zero.
        scale_after_normalization: Whether to multiply by `gamma`.

    Returns:
        An array like `input`.
    """
    checks.flags(scale_after_normalization=scale_after_normalization)
    scale = gamma if scale_after_normalization else None
    return batch_normalization(input, mean, variance, beta, scale, variance_epsilon)


@checks.public
def batch_norm_with_global_normalization_v1(
    t: TensorLike | None = None,
    m: TensorLike | None = None,
    v: TensorLike | None = None,
    beta: TensorLike | None = None,
    gamma: TensorLike | None = None,
    variance_epsilon: TensorLike | None = None,
    scale_after_normalization: bool | None = None,
    name: str | None = None,
    input: TensorLike | None = None,
    mean: TensorLike | None = None,
    variance: TensorLike | None = None,
) -> jax.Array:
    """`nn.batch_norm_with_global_normalization`, with `t`, `m` and `v` as old names."""
    return batch_norm_with_global_normalization(
        either(input=input, t=t),
        either(mean=mean, m=m),
        either(variance=variance, v=v),
        beta,
        gamma,
        variance_epsilon,  # type: ignore[arg-type]
        scale_after_normalization or False,
    )
