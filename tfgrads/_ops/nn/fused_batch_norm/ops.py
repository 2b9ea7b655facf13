"""The ops of batch normalisation, their Grad ops, and the gradients of both."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tfgrads._core import (
    Operation,
    OpFunction,
    WithSaved,
    builtin_op,
    gradient_of,
    saved_by,
    taking,
)
from tfgrads._core.arguments import checks
from tfgrads._ops._common.numerics import accumulator
from tfgrads._ops.nn.channels import Channels
from tfgrads._ops.nn.fused_batch_norm import forms, reference
from tfgrads._ops.nn.fused_batch_norm.reference import Batch, Standardiser

_OUTPUTS = ("y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2")
_BACKPROPS = ("x_backprop", "scale_backprop", "offset_backprop")
_FACTS: dict[str, Any] = dict(
    own_dtype=("scale", "offset", "mean", "variance"),
    constants=("mean", "variance"),
    traced_attrs=("exponential_avg_factor",),
)


def _batch(x: jax.Array, epsilon: float, data_format: str, axis_name: Hashable | None) -> Batch:
    checks.one_of("data_format", data_format, ("NHWC", "NCHW", "NDHWC", "NCDHW"))
    checks.floating("x", x)
    if x.ndim != len(data_format):
        raise checks.BadValue(
            f"x must have rank {len(data_format)} for data_format {data_format}, got {x.shape}."
        )
    checks.number("epsilon", epsilon, least=0)
    return Batch(Channels.of(x, data_format), epsilon, axis_name)


def _per_channel(batch: Batch, x: jax.Array, **vectors: jax.Array) -> list[jax.Array]:
    for argument, vector in vectors.items():
        checks.real(argument, vector)
        batch.channels.check_vector(argument, vector, "x")
    return [vector.astype(accumulator(x.dtype)) for vector in vectors.values()]


def _moved(average: jax.Array, value: jax.Array, factor: Any) -> jax.Array:
    kept, factor = (jnp.asarray(share, value.dtype) for share in (1 - factor, factor))
    return jnp.where(factor == 1, value, kept * average + factor * value)


def _normalised(
    batch: Batch,
    is_training: bool,
    factor: Any,
    arrays: Sequence[jax.Array],
    sides: Sequence[jax.Array] = (),
    activation: str | None = None,
    is_read: bool = True,
    frozen: Callable[..., jax.Array] = reference.normalise,
) -> WithSaved:
    x, scale, offset, mean, variance = arrays
    checks.flags(is_training=is_training)
    if isinstance(factor, jax.Array):
        checks.real("exponential_avg_factor", factor)
        checks.rank("exponential_avg_factor", factor, 0)
    else:
        checks.number("exponential_avg_factor", factor)
    averages = isinstance(factor, jax.Array) or factor != 1
    scale, offset = _per_channel(batch, x, scale=scale, offset=offset)
    if not is_training or averages:
        if scale.size and not (mean.size and variance.size):
            raise checks.BadValue(
                "mean and variance are needed when is_training is False or "
                "exponential_avg_factor is not 1."
            )
        mean, variance = _per_channel(batch, x, mean=mean, variance=variance)
    if is_training:
        has_mean = mean.shape == scale.shape
        guess = mean.real.astype(scale.dtype) if has_mean else jnp.zeros_like(scale)
        arrays = x, scale, offset, jax.lax.stop_gradient(guess)
        if activation:
            y, by, used = forms.normalise_and_activate(batch, sides, activation, is_read, *arrays)
        else:
            y, by, used = forms.normalise_by_own_statistics(batch, *arrays)
        count = batch.count(used.dtype)
        unbiased = used * (count / jnp.maximum(count - 1, 1))
        if not averages:
            mean, variance = (
                v if x.size else jnp.full_like(v, jnp.nan) for v in (by.mean, unbiased)
            )
        elif x.size:
            mean, variance = _moved(mean, by.mean, factor), _moved(variance, unbiased, factor)
    else:
        by, used = Standardiser.given(mean, variance, batch.epsilon), variance
        y = frozen(batch, x, scale, offset, by)
        y = forms.activated(y, sides, activation) if activation else y
        if not x.size:
            mean = variance = jnp.full_like(mean, jnp.nan)
    return WithSaved((y, mean, variance, by.mean, used, jnp.zeros(0, used.dtype)), by)


def _forward(count: int, frozen: Callable[..., jax.Array]) -> Callable[..., WithSaved]:
    """An op's function, with so many outputs. In freeze mode, `frozen` computes y."""

    def forward(
        x: jax.Array,
        scale: jax.Array,
        offset: jax.Array,
        mean: jax.Array,
        variance: jax.Array,
        *,
        epsilon: float = 0.0001,
        exponential_avg_factor: float = 1,
        data_format: str = "NHWC",
        is_training: bool = True,
        axis_name: Hashable | None = None,
    ) -> WithSaved:
        """Batch normalisation; see `nn.fused_batch_norm`.

        Reserve spaces 1 and 2 hold the mean and the biased variance that were used.
        """
        batch, arrays = (
            _batch(x, epsilon, data_format, axis_name),
            (x, scale, offset, mean, variance),
        )
        results = _normalised(batch, is_training, exponential_avg_factor, arrays, frozen=frozen)
        return WithSaved(results.outputs[:count], results.saved)

    return forward


def _define_forward(op_type: str, outputs: tuple[str, ...]) -> OpFunction:
    before_gradient = _forward(len(outputs), forms.normalise_frozen)
    define = builtin_op(op_type, outputs=outputs, before_gradient=before_gradient, **_FACTS)
    return define(_forward(len(outputs), reference.normalise))


_define_forward("FusedBatchNorm", _OUTPUTS)
_define_forward("FusedBatchNormV2", _OUTPUTS)
fused_batch_norm_v3 = _define_forward("FusedBatchNormV3", (*_OUTPUTS, "reserve_space_3"))


@gradient_of("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def _fused_batch_norm_gradient(op: Operation, grad: jax.Array | None, *_: Any) -> tuple[Any, ...]:
    if grad is None:  # As in TensorFlow, nothing flows through the returned statistics.
        return (None,) * 5
    x, scale = op.inputs[:2]
    attrs = {name: value for name, value in op.attrs.items() if name != "exponential_avg_factor"}
    return *_backward(grad, x, scale, *saved_by(op), **attrs), None, None


@builtin_op("_FusedBatchNormEx", listed=False, **_FACTS)
def activated_batch_norm(
    x: jax.Array,
    scale: jax.Array,
    offset: jax.Array,
    mean: jax.Array,
    variance: jax.Array,
    side_input: jax.Array,
    *,
    adds_side: bool,
    is_read: bool,
    activation: str,
    epsilon: float,
    data_format: str,
    is_training: bool,
    axis_name: None,
    exponential_avg_factor: float = 1,
) -> WithSaved:
    """FusedBatchNormV3, whose y is perhaps added to the side input, and then activated.

    It also returns its Standardiser, for a convolution that reads x in place of y. Then `is_read`
    is False.
    """
    batch, arrays = _batch(x, epsilon, data_format, axis_name), (x, scale, offset, mean, variance)
    sides = [side_input] if adds_side else []
    results = _normalised(
        batch, is_training, exponential_avg_factor, arrays, sides, activation, is_read
    )
    return WithSaved((*results.outputs, *results.saved), results.saved)


@gradient_of("_FusedBatchNormEx")
def _activated_gradient(op: Operation, grad: jax.Array | None, *_: Any) -> tuple[Any, ...]:
    if grad is None:
        return (None,) * len(op.inputs)
    (x, scale, offset), saved = op.inputs[:3], saved_by(op)
    attrs = {n: op.attrs[n] for n in ("epsilon", "data_format", "is_training", "axis_name")}
    grads = forms.backward_through_activation(
        _batch(x, attrs["epsilon"], attrs["data_format"], None),
        attrs["is_training"],
        op.attrs["adds_side"],
        op.attrs["activation"],
        functools.partial(_backward, **attrs),
        *(grad, x, scale.astype(saved[0].dtype), *saved, offset.astype(saved[0].dtype)),
        op.outputs[0],
    )
    return *grads[:3], None, None, grads[3] if op.attrs["adds_side"] else None


@builtin_op("_FusedBatchNormBackward", listed=False, linear_in=["grad"])
def _backward(
    grad: jax.Array,
    x: jax.Array,
    scale: jax.Array,
    mean: jax.Array,
    mean_remainder: jax.Array,
    inverse_deviation: jax.Array,
    *,
    epsilon: float,
    data_format: str,
    is_training: bool,
    axis_name: Hashable | None,
) -> WithSaved:
    """The Grad op, given finer statistics than the reserve spaces can hold."""
    batch = _batch(x, epsilon, data_format, axis_name)
    by = Standardiser(mean, mean_remainder, inverse_deviation)
    scale = scale.astype(mean.dtype)
    return WithSaved(forms.backward(batch, is_training, grad, x, scale, by), by)


class _GradAttributes(NamedTuple):
    epsilon: float = 0.0001
    data_format: str = "NHWC"
    is_training: bool = True
    axis_name: Hashable | None = None


@taking(_GradAttributes)
def _grad_op(
    y_backprop: jax.Array,
    x: jax.Array,
    scale: jax.Array,
    reserve_space_1: jax.Array,
    reserve_space_2: jax.Array,
    **attrs: Any,
) -> WithSaved:
    """The gradients of batch normalisation for x, scale and offset, then two empty arrays.

    The reserve spaces are the mean and the biased variance: those of x in training, and the
    population's in freeze mode. They get no gradient. In training, the derivative of this op by x
    includes the way that they depend on x.
    """
    is_training = attrs.pop("is_training")
    batch = _batch(x, **attrs)
    checks.flags(is_training=is_training)
    checks.shape("y_backprop", y_backprop, x.shape, "like x")
    checks.same_dtype(x=x, y_backprop=y_backprop)
    scale, mean, variance = _per_channel(
        batch, x, scale=scale, reserve_space_1=reserve_space_1, reserve_space_2=reserve_space_2
    )
    by = Standardiser.given(mean, variance, batch.epsilon)
    grads = forms.backward(batch, is_training, y_backprop, x, scale, by)
    unused = jnp.zeros(0, scale.dtype)
    return WithSaved((*grads, unused, unused), by)


_VECTORS = ("scale", "reserve_space_1", "reserve_space_2")
for _op_type in ("FusedBatchNormGrad", "FusedBatchNormGradV2"):
    _outputs = (*_BACKPROPS, "reserve_space_3", "reserve_space_4")
    builtin_op(_op_type, outputs=_outputs, own_dtype=_VECTORS, linear_in=["y_backprop"])(_grad_op)


@builtin_op(
    "FusedBatchNormGradV3",
    outputs=(*_BACKPROPS, "reserve_space_4", "reserve_space_5"),
    own_dtype=(*_VECTORS, "reserve_space_3"),
    linear_in=["y_backprop"],
)
@taking(_GradAttributes)
def _grad_op_v3(
    y_backprop: jax.Array,
    x: jax.Array,
    scale: jax.Array,
    reserve_space_1: jax.Array,
    reserve_space_2: jax.Array,
    reserve_space_3: jax.Array,
    **attrs: Any,
) -> WithSaved:
    """As `FusedBatchNormGrad`. It ignores `reserve_space_3`."""
    return _grad_op(y_backprop, x, scale, reserve_space_1, reserve_space_2, **attrs)


@gradient_of(
    "_FusedBatchNormBackward", "FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"
)
def _backward_gradient(op: Operation, *grads: jax.Array | None) -> tuple[Any, ...]:
    (y_backprop, x, scale), attrs, by = op.inputs[:3], op.attrs, Standardiser(*saved_by(op))
    batch = _batch(x, attrs["epsilon"], attrs["data_format"], attrs["axis_name"])
    backward = functools.partial(
        reference.differentiable_backward, batch, attrs["is_training"], by=by
    )

    def used_outputs(*inputs: jax.Array) -> list[jax.Array]:
        return [y for y, grad in zip(backward(*inputs), grads) if grad is not None]

    _, pullback = jax.vjp(used_outputs, y_backprop, x, scale.astype(by.mean.dtype))
    input_grads = pullback([grad for grad in grads[:3] if grad is not None])
    return *input_grads, *[None] * (len(op.inputs) - 3)
