"""A user's program, which Pyright checks against the installed wheel. It is not run.

A line with an ignore comment must be rejected, since Pyright reports one that is not needed.
"""

# pyright: reportUnnecessaryTypeIgnoreComment=error
from typing import assert_type

import jax
import jax.numpy as jnp

import tfgrads
from tfgrads import nn, raw_ops
from tfgrads.compat import v1

x = jnp.ones((2, 4, 4, 3))
assert_type(nn.relu(x), jax.Array)
assert_type(nn.relu(features=[1.0, -1.0], name="relu"), jax.Array)
assert_type(nn.fused_batch_norm(x, jnp.ones(3), jnp.zeros(3))[0], jax.Array)
assert_type(tfgrads.tensor_scatter_nd_add(jnp.ones(3), [[0]], [1.0]), jax.Array)
assert_type(tfgrads.matrix_square_root(jnp.eye(2)), jax.Array)
assert_type(raw_ops.BiasAddGrad(out_backprop=x, data_format="NHWC"), jax.Array)
assert_type(v1.reduce_sum(x, keep_dims=True), jax.Array)
assert_type(v1.nn.relu(x), jax.Array)
assert_type(tfgrads.load("model")[0], tfgrads.ImportedFunction)
assert_type(tfgrads.__version__, str)
layers = tfgrads.linen.Conv, tfgrads.flax.BatchNorm
optimizer = tfgrads.optimizers.Adam(1e-3, beta1=0.8)
gradient = jax.grad(tfgrads.accelerate(nn.l2_loss))
halves = tfgrads.cast(x, tfgrads.bfloat16)

tfgrads.acclerate(nn.relu)  # pyright: ignore[reportAttributeAccessIssue]
v1.nn.rellu(x)  # pyright: ignore[reportAttributeAccessIssue]
raw_ops.Rellu(x)  # pyright: ignore[reportAttributeAccessIssue]
nn.relu(x, alpha=0.1)  # pyright: ignore[reportCallIssue]
raw_ops.Conv2D(x, x, strides=[1, 1, 1, 1])  # pyright: ignore[reportCallIssue]
nn.bias_add(x, x, data_format=1)  # pyright: ignore[reportArgumentType]
