"""The ops of batch normalisation, their Grad ops, and the gradients of both."""

import functools
from collections.abc import Hashable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import checks
from tfgrads._core.op import OpFunction, builtin_op
from tfgrads._core.operation import Operation, saved_by
from tfgrads._core.registry import gradient_of
from tfgrads._core.specialised import WithSaved
from tfgrads._ops._common.numerics import accumulator
from tfgrads._ops.nn.channels import Channels
from tfgrads._ops.nn.fused_batch_norm import forms, reference
from tfgrads._ops.nn.fused_batch_norm.reference import Batch, Standardiser

_OUTPUTS = ("y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2")
_BACKPROPS = ("x_backprop", "scale_backprop", "offset_backprop")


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


def _define_forward(op_type: str, outputs: tuple[str, ...]) -> OpFunction:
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
        batch = _batch(x, epsilon, data_format, axis_name)
        checks.flags(is_training=is_training)
        factor: Any = exponential_avg_factor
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
            y, by, used = forms.normalise_by_own_statistics(
                batch, x, scale, offset, jax.lax.stop_gradient(guess)
            )
            count = batch.count(used.dtype)
            unbiased = used * (count / jnp.maximum(count - 1, 1))
            if not averages:
                mean, variance = (
                    v if x.size else jnp.full_like(v, jnp.nan) for v in (by.mean, unbiased)
                )
            elif x.size:
                mean, variance = _moved(mean, by.mean, factor), _moved(variance, unbiased, factor)
        else:
            by, used = Standardiser.given(mean, variance, epsilon), variance
            y = reference.normalise(batch, x, scale, offset, by)
            if not x.size:
                mean = variance = jnp.full_like(mean, jnp.nan)
        results = y, mean, variance, by.mean, used, jnp.zeros(0, used.dtype)
        return WithSaved(results[: len(outputs)], by)

    statistics = ("mean", "variance")
    own_dtype = ("scale", "offset", *statistics)
    return builtin_op(
        op_type,
        outputs=outputs,
        own_dtype=own_dtype,
        constants=statistics,
        traced_attrs=("exponential_avg_factor",),
    )(forward)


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


def _grad_op(
    y_backprop: jax.Array,
    x: jax.Array,
    scale: jax.Array,
    reserve_space_1: jax.Array,
    reserve_space_2: jax.Array,
    *,
    epsilon: float = 0.0001,
    data_format: str = "NHWC",
    is_training: bool = True,
    axis_name: Hashable | None = None,
) -> WithSaved:
    """The gradients of batch normalisation for x, scale and offset, then two empty arrays.

    The reserve spaces are the mean and the biased variance: those of x in training, and the
    population's in freeze mode. They get no gradient. In training, the derivative of this op by x
    includes the way that they depend on x.
    """
    batch = _batch(x, epsilon, data_format, axis_name)
    checks.flags(is_training=is_training)
    checks.shape("y_backprop", y_backprop, x.shape, "like x")
    checks.same_dtype(x=x, y_backprop=y_backprop)
    scale, mean, variance = _per_channel(
        batch, x, scale=scale, reserve_space_1=reserve_space_1, reserve_space_2=reserve_space_2
    )
    by = Standardiser.given(mean, variance, epsilon)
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
def _grad_op_v3(
    y_backprop: jax.Array,
    x: jax.Array,
    scale: jax.Array,
    reserve_space_1: jax.Array,
    reserve_space_2: jax.Array,
    reserve_space_3: jax.Array,
    *,
    epsilon: float = 0.0001,
    data_format: str = "NHWC",
    is_training: bool = True,
    axis_name: Hashable | None = None,
) -> WithSaved:
    """As `FusedBatchNormGrad`. It ignores `reserve_space_3`."""
    return _grad_op(
        y_backprop,
        x,
        scale,
        reserve_space_1,
        reserve_space_2,
        epsilon=epsilon,
        data_format=data_format,
        is_training=is_training,
        axis_name=axis_name,
    )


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
