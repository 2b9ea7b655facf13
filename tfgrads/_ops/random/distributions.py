"""Each distribution's arguments, checked, and a draw from a JAX key or TensorFlow's stream."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import default_modes
from tfgrads._core.arguments import as_array, checks, limits
from tfgrads._ops._common.dtypes import FLOATS, jax_dtype
from tfgrads._ops._common.keys import check_no_stray_key, key_of, seeded
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops._common.shapes import as_shape, common_shape, integer
from tfgrads._ops._common.threefry import drawn
from tfgrads._ops.random import stream
from tfgrads._ops.random.stream import Stream

Source = jax.Array | Stream
_INTEGERS = ("int32", "int64", "uint32", "uint64")
_MOST_BY_GUMBEL = 32  # It resolves rare classes better than a search, but costs a pass a sample.
_MOST_BY_REJECTION = 2**14  # Above this rate, JAX's Poisson sampler loses its digits in float32.


def supply_key(arguments: dict[str, Any]) -> None:
    """Folds a raw op's two seeds into its key. To such an op, two zeros mean no seed."""
    check_no_stray_key(arguments.items())
    seed, seed2 = (integer(name, arguments[name]) for name in ("seed", "seed2"))
    key = arguments["key"]
    key = seeded(key_of(key, seed), seed2) if seed or seed2 else key_of(key, None)
    arguments.update(key=key, seed=0, seed2=0)


def sizes_of(shape: Any) -> tuple[int, ...]:
    sizes = as_shape("shape", shape)
    limits.check("the size of shape", [math.prod(sizes), *sizes], limits.ELEMENTS)
    return sizes


def _parameters(shape: Any, dtype: np.dtype, **values: Any) -> list[jax.Array]:
    """The values in the draw's dtype. They may widen its shape, as in TensorFlow."""
    arrays = {argument: as_array(argument, value, dtype) for argument, value in values.items()}
    common_shape(shape=shape, **{argument: x.shape for argument, x in arrays.items()})
    return list(arrays.values())


def _within(shape: Any, dtype: np.dtype, **values: Any) -> list[jax.Array]:
    arrays = [as_array(argument, value, accumulator(dtype)) for argument, value in values.items()]
    for argument, x in zip(values, arrays):
        checks.broadcasts_to(argument, x, "shape", shape)
    return [jnp.broadcast_to(x, shape) for x in arrays]


def check_known(rule: str, holds: Any, *values: Any) -> None:
    known = [checks.concrete(value) for value in values]
    if not any(x is None for x in known) and not np.all(holds(*known)):
        raise checks.BadValue(f"{rule}, got {' and '.join(f'{x!s:.60}' for x in known)}.")


@default_modes()
def uniform(source: Source, shape: Any, minval: Any, maxval: Any, dtype: Any) -> jax.Array:
    shape, dtype = sizes_of(shape), jax_dtype("dtype", dtype, *FLOATS, *_INTEGERS)
    if dtype.kind in "iu":
        return _integers(source, shape, minval, maxval, dtype)
    low, high = _parameters(shape, dtype, minval=minval, maxval=1 if maxval is None else maxval)
    draw: Any = stream.uniform if isinstance(source, Stream) else partial(drawn, jax.random.uniform)
    return draw(source, shape=shape, dtype=dtype) * (high - low) + low


def _integers(source: Source, shape: Any, minval: Any, maxval: Any, dtype: np.dtype) -> jax.Array:
    if isinstance(source, Stream) and minval is None and maxval is None:
        return stream.bits(source, shape, dtype)
    if minval is None or maxval is None:
        raise checks.BadValue(f"minval and maxval are needed for {dtype}.")
    for argument, bound in (("minval", minval), ("maxval", maxval)):
        if not isinstance(bound, int):  # A Python int may fit uint32 and not JAX's default.
            checks.integer(argument, as_array(argument, bound))
            checks.rank(argument, as_array(argument, bound), 0)
    if 0 not in shape:
        check_known("minval must be less than maxval", np.less, minval, maxval)
    low, high = _parameters(shape, dtype, minval=minval, maxval=maxval)
    if isinstance(source, Stream):
        return stream.integers(source, shape, low, high)
    return jax.random.randint(source, shape, low, high, dtype)


@default_modes()
def normal(source: Source, shape: Any, mean: Any, stddev: Any, dtype: Any, cut: bool) -> jax.Array:
    """`cut` leaves out what lies two standard deviations or more from the mean."""
    shape, dtype = sizes_of(shape), jax_dtype("dtype", dtype, *FLOATS)
    mean, stddev = _parameters(shape, dtype, mean=mean, stddev=stddev)
    wide = accumulator(dtype)  # In half precision JAX's normals have few values, and short tails.
    if isinstance(source, Stream):
        noise = (stream.truncated_normal if cut else stream.normal)(source, shape, dtype)
    elif cut:
        noise = drawn(jax.random.truncated_normal, source, -2, 2, shape=shape, dtype=wide).astype(
            dtype
        )
    else:
        noise = drawn(jax.random.normal, source, shape=shape, dtype=wide).astype(dtype)
    return noise * stddev + mean


def categorical(key: jax.Array, logits: Any, num_samples: Any, dtype: Any) -> jax.Array:
    dtype, scores = jax_dtype("dtype", dtype, "int32", "int64"), as_array("logits", logits)
    checks.floating("logits", scores)
    checks.rank("logits", scores, 2)
    if scores.shape[1] == 0:
        raise checks.BadValue(f"logits must have a class, got shape {scores.shape}.")
    shape = sizes_of([scores.shape[0], integer("num_samples", num_samples, least=0)])
    scores = jax.lax.stop_gradient(widened(jnp.where(jnp.isfinite(scores), scores, -jnp.inf)))
    if isinstance(shape[1], int) and shape[1] <= _MOST_BY_GUMBEL:
        classes = drawn(jax.random.categorical, key, scores[:, None], shape=shape)
    else:
        weights = jax.nn.softmax(scores)
        totals = jax.lax.cummax(jnp.where(weights > 0, jnp.cumsum(weights, 1), 0), 1)
        points = (1 - jax.random.uniform(key, shape, totals.dtype)) * totals[:, -1:]
        classes = jax.vmap(jnp.searchsorted)(totals, points)
    has_class = jnp.isfinite(scores).any(1, keepdims=True)
    return jnp.where(has_class, classes, scores.shape[1]).astype(dtype)


def check_positive(argument: str, value: Any) -> None:
    check_known(f"{argument} must be positive", lambda x: x > 0, value)


@default_modes()
def gamma(draw: Callable[[jax.Array], jax.Array], alpha: Any, beta: Any, dtype: Any) -> jax.Array:
    """`draw` gets alpha, broadcast with beta, and returns samples of rate 1."""
    dtype, beta = jax_dtype("dtype", dtype, *FLOATS), 1 if beta is None else beta
    check_positive("alpha", alpha)
    check_positive("beta", beta)
    alpha, beta = jnp.broadcast_arrays(*_parameters((), accumulator(dtype), alpha=alpha, beta=beta))
    return jnp.maximum((draw(alpha) / beta).astype(dtype), jnp.finfo(dtype).tiny)


def check_rate(argument: str, rate: Any) -> None:
    check_known(f"{argument} must be in [0, 2³⁰]", lambda x: (x >= 0) & (x <= 2**30), rate)


def poisson(key: jax.Array, shape: Any, lam: Any, dtype: Any) -> jax.Array:
    shape, dtype = sizes_of(shape), jax_dtype("dtype", dtype, *FLOATS, "int32", "int64")
    check_rate("lam", lam)
    (rate,) = _within(shape, np.dtype(np.float32), lam=lam)
    return _poisson(key, jax.lax.stop_gradient(rate), dtype)


@jax.jit(static_argnums=2)
@default_modes()
def _poisson(key: jax.Array, rate: jax.Array, dtype: np.dtype) -> jax.Array:
    # JAX has this one for its default generator alone.
    key = jax.random.wrap_key_data(jax.random.bits(key, (2,), np.uint32), impl="threefry2x32")
    other, is_large = jax.random.fold_in(key, 2**32 - 1), rate > _MOST_BY_REJECTION
    counts = drawn(jax.random.poisson, key, jnp.where(is_large, 0, rate), dtype=np.int32)

    def with_large(counts: jax.Array) -> jax.Array:
        """Cornish and Fisher's expansion, whose probabilities are off by less than 1 / rate."""
        z, whole = jax.random.normal(other, rate.shape, rate.dtype), jnp.floor(rate)
        rest = jnp.round(rate - whole + jnp.sqrt(rate) * z + (z * z - 1) / 6)
        return jnp.where(is_large, whole.astype(np.int32) + rest.astype(np.int32), counts)

    counts = jax.lax.cond(is_large.any(), with_large, lambda counts: counts, counts)
    is_valid = (rate >= 0) & (rate <= 2**30)
    return jnp.where(is_valid, counts.astype(dtype), -1 if dtype.kind == "i" else jnp.nan)
