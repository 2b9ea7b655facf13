"""What runs in place of another library's norm."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.reverse_mode import Arrays, Results, differentiable
from tfgrads._jax import tracing
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import summed_to
from tfgrads._ops.nn.fused_batch_norm.ops import fused_batch_norm_v3

_NOT_GIVEN = np.zeros(0, np.float32)


class Norm(NamedTuple):
    """Over these axes. An RMS norm is not centred."""

    axes: tuple[int, ...]
    epsilon: float
    is_centred: bool

    def mean(self, x: jax.Array) -> jax.Array:
        """XLA is slow to sum at once along axes that lie apart, as a group norm's do."""
        last_kept = max({*range(x.ndim)} - {*self.axes}, default=-1)
        outer = (*(axis for axis in self.axes if axis < last_kept),)
        return (x.mean(outer, keepdims=True) if outer else x).mean(self.axes, keepdims=True)

    def statistics(self, x: jax.Array) -> tuple[jax.Array, jax.Array]:
        if not self.is_centred:
            return jnp.zeros_like(squares := self.mean(jnp.square(x))), squares
        return self.mean(x), self.mean(jnp.square(x - self.mean(x)))


def in_few_passes(norm: Norm, x: jax.Array, scale: Any, offset: Any) -> tuple[jax.Array, ...]:
    """The result, the mean and the variance. `scale` and `offset` broadcast to x, or are None."""
    ones = jnp.ones([1] * x.ndim, np.float32)
    arrays = x, ones if scale is None else scale, 0 * ones if offset is None else offset
    y = _standardised(norm)(*tracing.vary_together(arrays, [True] * 3))
    return y, *norm.statistics(widened(x))


def by_channel(norm: Norm, x: jax.Array, scale: Any, offset: Any) -> tuple[jax.Array, ...]:
    """The same by our batch norm, for a norm that leaves one axis."""
    (kept,) = (axis for axis in range(x.ndim) if axis not in norm.axes)
    shape = [n if axis == kept else 1 for axis, n in enumerate(x.shape)]
    vectors = [
        jnp.broadcast_to(v, shape).ravel()
        for v in (1.0 if scale is None else scale, 0.0 if offset is None else offset)
    ]
    before, channels = math.prod(x.shape[:kept]), x.shape[kept]
    is_last = kept == x.ndim - 1
    images = x.reshape(before, 1, 1, channels) if is_last else x.reshape(before, channels, -1, 1)
    images = x if x.ndim == 4 and kept in (1, 3) else images
    options: Any = dict(epsilon=norm.epsilon, data_format="NHWC" if is_last else "NCHW")
    y, _, _, *found, _ = fused_batch_norm_v3(
        images, *(v.astype(np.float32) for v in vectors), _NOT_GIVEN, _NOT_GIVEN, **options
    )
    return y.reshape(x.shape), *_of_input(norm, x, (*(v.reshape(shape) for v in found),))


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _of_input(norm: Norm, x: jax.Array, statistics: Any) -> Any:
    """Our batch norm's statistics have no gradient, but the user's had."""
    return statistics


@_of_input.defjvp
def _(norm: Norm, inputs: Any, tangents: Any) -> Any:
    moved = jax.jvp(lambda x: norm.statistics(widened(x)), inputs[:1], tangents[:1])[1]
    return _of_input(norm, *inputs), moved


def _weighted_sum(x: jax.Array, weights: jax.Array, shape: Sequence[int]) -> jax.Array:
    """`x * weights`, summed to a shape. As a sum, XLA would write the weights out at x's size."""
    own, kept = ([axis for axis, n in enumerate(s) if n != 1] for s in (weights.shape, shape))
    labels = [*range(x.ndim)]
    return jnp.einsum(x, labels, weights.squeeze(), own, kept, precision="highest").reshape(shape)


@functools.lru_cache(maxsize=64)
def _standardised(norm: Norm) -> Any:
    """It keeps only x for its gradient, which reads that in a few passes."""

    def parts(x: jax.Array) -> tuple[jax.Array, jax.Array]:
        mean, variance = norm.statistics(x)
        return x - mean if norm.is_centred else x, jax.lax.rsqrt(variance + norm.epsilon)

    def result(x: jax.Array, scale: jax.Array, offset: jax.Array) -> jax.Array:
        centred, inverse = parts(widened(x))
        return (centred * inverse * widened(scale) + widened(offset)).astype(x.dtype)

    def forward(*arrays: jax.Array) -> Results:
        return (result(*arrays),), ()

    def backward(arrays: Arrays, _: Results, grads: Sequence[Any]) -> list[Any]:
        x, scale, offset, grad = map(widened, (*arrays, grads[0]))
        centred, inverse = parts(x)
        # Along these axes the scale is constant, so the sums that follow are of smaller arrays.
        inner = (*(axis for axis in norm.axes if scale.shape[axis] == offset.shape[axis] == 1),)
        plain, along = (v.sum(inner, keepdims=True) for v in (grad, grad * centred))
        count = math.prod(x.shape[axis] for axis in norm.axes)
        slope = _weighted_sum(along, scale, inverse.shape) * (inverse**2 / count)
        pull = grad * scale - centred * slope
        pull -= _weighted_sum(plain, scale, inverse.shape) / count if norm.is_centred else 0
        found = (
            pull * inverse,
            _weighted_sum(along, inverse, scale.shape),
            summed_to(plain, offset.shape),
        )
        return [y.astype(x.dtype) for x, y in zip(arrays, found)]

    return jax.jit(lambda *arrays: differentiable("Norm", forward, backward)(*arrays)[0][0])
