"""The draws that follow from a seed of two integers, which may be traced."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks, is_typed
from tfgrads._ops._common.keys import drawing
from tfgrads._ops._common.shapes import integer
from tfgrads._ops.random import distributions, stream
from tfgrads._ops.random.gamma import stateless_v2
from tfgrads._ops.random.stream import Stream, checked_seed, stream_of
from tfgrads._ops.random.truncated_normal import truncated_normal_op


def _stream(seed: TensorLike, alg: Any = "philox") -> Stream:
    name = getattr(alg, "name", alg)  # Of a `tf.random.Algorithm`.
    checks.one_of("alg", name.lower() if isinstance(name, str) else name, ("auto_select", "philox"))
    return stream_of(checked_seed(seed))


@drawing
def stateless_uniform(
    shape: TensorLike,
    seed: TensorLike,
    minval: TensorLike | None = 0,
    maxval: TensorLike | None = None,
    dtype: Any = np.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> jax.Array:
    """TensorFlow's uniform numbers for this seed.

    Args:
        shape: The concrete shape of the result.
        seed: Two integers, which may be traced. The same seed always gives the same numbers.
        minval, maxval: As for `uniform`. For integers, None as both stands for their whole range.
        dtype: The result's dtype.
        alg: The generator. It must be Philox, which is the default.

    Returns:
        An array of that shape and dtype.
    """
    return distributions.uniform(_stream(seed, alg), shape, minval, maxval, dtype)


@drawing
def stateless_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = np.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> jax.Array:
    """TensorFlow's normal numbers for this seed, up to rounding.

    Args:
        shape: The concrete shape of the result.
        seed: Two integers, which may be traced. The same seed always gives the same numbers.
        mean, stddev: The mean and the standard deviation, which broadcast to `shape`.
        dtype: The result's dtype.
        alg: The generator. It must be Philox, which is the default.

    Returns:
        An array of that shape and dtype.
    """
    return distributions.normal(_stream(seed, alg), shape, mean, stddev, dtype, cut=False)


@drawing
def stateless_truncated_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = np.float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> jax.Array:
    """TensorFlow's truncated normal numbers for this seed, up to rounding.

    Args:
        shape: The concrete shape of the result.
        seed: Two integers, which may be traced. The same seed always gives the same numbers.
        mean, stddev: The mean and the standard deviation, which broadcast to `shape`.
        dtype: The result's dtype.
        alg: The generator. It must be Philox, which is the default.

    Returns:
        An array of that shape and dtype.
    """
    return distributions.normal(_stream(seed, alg), shape, mean, stddev, dtype, cut=True)


@drawing
def stateless_categorical(
    logits: TensorLike,
    num_samples: int,
    seed: TensorLike,
    dtype: Any = np.int64,
    name: str | None = None,
) -> jax.Array:
    """As `categorical`. The seed decides the classes, which are not TensorFlow's.

    Args:
        logits: Unnormalised log-probabilities, [batch, classes].
        num_samples: How many classes to draw for each row.
        seed: Two integers, which may be traced. The same seed always gives the same numbers.
        dtype: The result's dtype.

    Returns:
        Integers of shape [batch, num_samples].
    """
    return distributions.categorical(_stream(seed).jax_key, logits, num_samples, dtype)


@drawing
def stateless_multinomial(
    logits: TensorLike,
    num_samples: int,
    seed: TensorLike,
    output_dtype: Any = np.int64,
    name: str | None = None,
) -> jax.Array:
    """The old name for `stateless_categorical`, with `output_dtype` as its `dtype`."""
    return stateless_categorical(logits, num_samples, seed, output_dtype)


@drawing
def stateless_gamma(
    shape: TensorLike,
    seed: TensorLike,
    alpha: TensorLike,
    beta: TensorLike | None = None,
    dtype: Any = np.float32,
    name: str | None = None,
) -> jax.Array:
    """TensorFlow's gamma numbers for this seed, up to rounding.

    Args:
        shape: The concrete shape of the result.
        seed: Two integers, which may be traced. The same seed always gives the same numbers.
        alpha, beta: The concentrations, and the rates, which are 1 by default. They broadcast to
            `shape`.
        dtype: The result's dtype.

    Returns:
        An array of that shape and dtype.
    """
    sizes = distributions.sizes_of(shape)

    def draw(alpha: jax.Array) -> jax.Array:
        checks.broadcasts_to("alpha with beta", alpha, "shape", sizes)
        alpha = jnp.broadcast_to(alpha, sizes[len(sizes) - alpha.ndim :])
        return stateless_v2(sizes, checked_seed(seed), alpha)

    return distributions.gamma(draw, alpha, beta, dtype)


@drawing
def stateless_parameterized_truncated_normal(
    shape: TensorLike,
    seed: TensorLike,
    means: TensorLike = 0.0,
    stddevs: TensorLike = 1.0,
    minvals: TensorLike = -2.0,
    maxvals: TensorLike = 2.0,
    name: str | None = None,
) -> jax.Array:
    """Normal numbers between `minvals` and `maxvals`, other than TensorFlow's for this seed.

    As in TensorFlow, `means` and `stddevs` get gradients as if the bounds moved with them. For the
    true derivative, see `rules.true_truncated_normal`.

    Args:
        shape: The concrete shape of the result.
        seed: Two integers, which may be traced. The same seed always gives the same numbers.
        means, stddevs: Those of the distribution before it is cut. They broadcast to `shape`.
        minvals, maxvals: The bounds, which broadcast too, and may be infinite.

    Returns:
        Floats of that shape.
    """
    return truncated_normal_op(shape, seed, means, stddevs, minvals, maxvals)


@drawing
def stateless_poisson(
    shape: TensorLike,
    seed: TensorLike,
    lam: TensorLike,
    dtype: Any = np.int32,
    name: str | None = None,
) -> jax.Array:
    """Poisson counts that follow from this seed, though they are not TensorFlow's.

    Args:
        shape: The concrete shape of the result.
        seed: Two integers, which may be traced. The same seed always gives the same numbers.
        lam: The rates, which broadcast to `shape`.
        dtype: The result's dtype.

    Returns:
        An array of that shape and dtype.
    """
    return distributions.poisson(_stream(seed).jax_key, shape, lam, dtype)


@drawing
def split(seed: TensorLike, num: int = 2, alg: Any = "auto_select") -> jax.Array:
    """TensorFlow's `num` new seeds from this one, one a row.

    Args:
        seed: Two integers, which may be traced. The same seed always gives the same numbers.
        num: How many seeds to make.
        alg: The generator. It must be Philox, which is the default.

    Returns:
        An array of shape [num, 2].
    """
    return stream.bits(
        _stream(seed, alg), (integer("num", num, least=0), 2), checked_seed(seed).dtype
    )


@drawing
def fold_in(seed: TensorLike, data: TensorLike, alg: Any = "auto_select") -> jax.Array:
    """TensorFlow's new seed from this one and an integer, such as the step.

    Args:
        seed: Two integers, which may be traced. The same seed always gives the same numbers.
        data: An integer scalar, which may be traced.
        alg: The generator. It must be Philox, which is the default.

    Returns:
        A new seed of two integers.
    """
    number = as_array("data", data, None if is_typed(data) else np.int32)
    checks.integer("data", as_array("data", data))
    checks.rank("data", number, 0)
    return jnp.stack([stream.bits(_stream(seed, alg), (), number.dtype), number])
