"""Normal draws between any two bounds, by inverting the distribution function in logarithms."""

from __future__ import annotations

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, WithSaved, builtin_op, gradient_of, saved_by
from tfgrads._core.arguments import checks
from tfgrads._forms import CPU, Form, guarded, in_best_form
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.philox import halves
from tfgrads._ops._common.shapes import Sizes, positions, summed_to
from tfgrads._ops.random import distributions, stream

_FAR = -60  # Below this logarithm, a probability nears the end of float32's range.


def _quantiles(seed: jax.Array, shape: Sizes, dtype: Any) -> list[jax.Array]:
    """u and 1 - u for the quantile u of each sample."""
    source = stream.Stream(*halves(stream.checked_seed(seed)))
    return stream.fraction_and_rest(source.items(positions(shape), 2), np.dtype(dtype))


def _inverse_log_ndtr(log_p: jax.Array) -> jax.Array:
    """The x at which the normal distribution function has this logarithm."""
    far = jnp.minimum(log_p, _FAR)

    def step(_: Any, x: jax.Array) -> jax.Array:  # Newton's, with the slope of the far tail.
        return x + (jax.scipy.special.log_ndtr(x) - far) / (x + 1 / x)

    x = jax.lax.fori_loop(0, 3, step, -jnp.sqrt(-2 * far - jnp.log(-4 * math.pi * far)))
    return jnp.where(log_p < _FAR, x, jax.scipy.special.ndtri(jnp.exp(log_p)))


def _between(a: jax.Array, b: jax.Array, u: jax.Array, rest: jax.Array) -> jax.Array:
    """The x with Φ(x) = (1 - u) Φ(a) + u Φ(b). Of that and Φ(-x), the smaller keeps its digits."""

    def in_logarithms(a: jax.Array, b: jax.Array, u: jax.Array, rest: jax.Array) -> jax.Array:
        log_u, log_rest = stream.logs_of(u, rest)
        ends = jax.scipy.special.log_ndtr(jnp.stack([a, b, -a, -b]))
        below, above = (jnp.logaddexp(log_rest + ends[i], log_u + ends[i + 1]) for i in (0, 2))
        return jnp.where(below < above, 1, -1) * _inverse_log_ndtr(jnp.minimum(below, above))

    def directly(a: jax.Array, b: jax.Array, u: jax.Array, rest: jax.Array) -> jax.Array:
        below, above = (rest * _ndtr(sign * a) + u * _ndtr(sign * b) for sign in (1, -1))
        smaller = jnp.minimum(below, above)
        x = jnp.where(below < above, 1, -1) * jax.scipy.special.ndtri(smaller)
        return guarded(smaller > math.exp(_FAR), x, in_logarithms, a, b, u, rest)

    return in_best_form(in_logarithms, a, b, u, rest, forms=[Form("directly", [CPU], directly)])


def _ndtr(x: jax.Array) -> jax.Array:
    return jax.lax.erfc(-x * 0.5**0.5) / 2


def _check_parameters(arguments: dict[str, Any]) -> None:
    distributions.check_positive("stddevs", arguments["stddevs"])
    bounds = arguments["minvals"], arguments["maxvals"]
    distributions.check_known("minvals must be less than maxvals", np.less, *bounds)


@builtin_op(
    "StatelessParameterizedTruncatedNormal",
    static_inputs=("shape",),
    own_dtype=("seed",),
    prepare=_check_parameters,
)
def truncated_normal_op(
    shape: Sizes,
    seed: jax.Array,
    means: jax.Array,
    stddevs: jax.Array,
    minvals: jax.Array,
    maxvals: jax.Array,
) -> WithSaved:
    """Normal numbers between `minvals` and `maxvals`, other than TensorFlow's for this seed."""
    shape = distributions.sizes_of(shape)
    parameters = {"means": means, "stddevs": stddevs, "minvals": minvals, "maxvals": maxvals}
    checks.floating("means", means)
    checks.same_dtype(**parameters)
    for argument, x in parameters.items():
        checks.broadcasts_to(argument, x, "shape", shape)
    mean, stddev, low, high = map(widened, parameters.values())
    u, rest = _quantiles(seed, shape, mean.dtype)
    a, b = jnp.broadcast_arrays((low - mean) / stddev, (high - mean) / stddev)
    x = _between(a, b, u, rest)
    drawn = jnp.clip(mean + stddev * x, low, high)
    drawn = jnp.where((stddev > 0) & (low < high), drawn, jnp.nan)
    return WithSaved(drawn.astype(means.dtype), stream.logs_of(rest, u))


def gradients(op: Operation, grad: jax.Array, bounds_stay: bool) -> list[Any]:
    """A sample keeps its quantile as a bound moves (Figurnov, Mohamed and Mnih, 2018).

    Unless `bounds_stay`, the mean and deviation get gradients as if the bounds moved with them.
    """
    _, seed, *parameters = op.inputs
    mean, stddev, low, high = wide = [widened(x) for x in parameters]
    is_rounded = mean.dtype != parameters[0].dtype
    sample = truncated_normal_op(grad.shape, seed, *wide) if is_rounded else op.outputs[0]
    x = (sample - mean) / stddev
    slopes = [1, x]
    for bound, log_share in zip((low, high), saved_by(op)):
        z = (jnp.where(jnp.isinf(bound), sample, bound) - mean) / stddev
        slope = jnp.where(jnp.isinf(bound), 0, jnp.exp((x - z) * (x + z) / 2 + log_share))
        slopes.append(slope)
        if bounds_stay:
            slopes[:2] = slopes[0] - slope, slopes[1] - slope * z
    return [None, None, *(summed_to(widened(grad) * s, p.shape) for s, p in zip(slopes, wide))]


@gradient_of("StatelessParameterizedTruncatedNormal")
def _truncated_normal_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    return gradients(op, grad, bounds_stay=False)
