"""Forward and backward passes that reach every kernel, for inputs of any rank-4 shape."""

import jax
import jax.numpy as jnp

from tfgrads import nn


def _vector(x, axis=-1):
    return jnp.linspace(0.5, 2, x.shape[axis])


def _batch_norm(data_format, **options):
    def program(x):
        v = _vector(x, data_format.index("C"))
        return nn.fused_batch_norm(x, v, v, v, v, data_format=data_format, **options)[0]

    return program


def _cross_entropy(x):
    labels = jnp.arange(x[..., 0].size).reshape(x.shape[:-1]) * 7 % x.shape[-1]
    return nn.sparse_softmax_cross_entropy_with_logits(labels, x)


def _fractional(pool):
    def program(x):
        ratio = [min(x.shape[1], 1.44), min(x.shape[2], 2.3)]
        return pool(x, ratio, overlapping=x.shape[0] % 2 == 1, seed=1)[0]

    return program


PROGRAMS = {
    "batch_norm": _batch_norm("NHWC"),
    "batch_norm_channels_first": _batch_norm("NCHW"),
    "batch_norm_frozen": _batch_norm("NHWC", is_training=False),
    "bias_add": lambda x: nn.bias_add(x, x[:1, 0, 0].sum(0)),
    "cross_entropy": _cross_entropy,
    "fractional_max_pool": _fractional(nn.fractional_max_pool),
    "fractional_avg_pool": _fractional(nn.fractional_avg_pool),
}


def forward_and_backward(name):
    def run(x):
        y, pullback = jax.vjp(PROGRAMS[name], x)
        noise = jnp.arange(y.size).reshape(y.shape) * 37 % 101 / 64 - 0.75
        return y, pullback(noise.astype(y.dtype))[0]

    return run
