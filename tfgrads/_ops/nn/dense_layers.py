"""The fully connected layers of TensorFlow 1."""

from __future__ import annotations

import functools

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import TensorLike, as_arrays, checks
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops.nn.activations import relu
from tfgrads._ops.nn.bias_add import bias_add_op


@functools.partial(jax.jit, static_argnames="rectified")
def _layer(x: jax.Array, weights: jax.Array, biases: jax.Array, rectified: bool) -> jax.Array:
    checks.numeric("x", x)
    checks.same_dtype(x=x, weights=weights, biases=biases)
    checks.min_rank("x", x, 2)
    checks.rank("weights", weights, 2)
    rows, columns = x.shape[-1], weights.shape[1]
    checks.shape("weights", weights, (rows, columns), f"a row per column of x {x.shape}")
    checks.shape("biases", biases, (columns,), f"one entry per column of weights {weights.shape}")
    product = jnp.matmul(x, weights, preferred_element_type=accumulator(x.dtype))
    y = bias_add_op(product, widened(biases)).astype(x.dtype)
    return relu(y) if rectified else y


@checks.public
def xw_plus_b(
    x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None
) -> jax.Array:
    """A dense layer: x @ weights + biases.

    Args:
        x: Of shape (batch, in).
        weights: Of shape (in, out).
        biases: Of shape (out,).

    Returns:
        An array of shape (batch, out).
    """
    return _layer(*as_arrays(x=x, weights=weights, biases=biases), rectified=False)


@checks.public
def relu_layer(
    x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None
) -> jax.Array:
    """A dense layer with a ReLU: relu(x @ weights + biases).

    Args:
        x: Of shape (batch, in).
        weights: Of shape (in, out).
        biases: Of shape (out,).

    Returns:
        An array of shape (batch, out).
    """
    return _layer(*as_arrays(x=x, weights=weights, biases=biases), rectified=True)
