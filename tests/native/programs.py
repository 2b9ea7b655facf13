"""Forward and backward passes that reach every kernel, for inputs of any rank-4 shape."""

import jax
import jax.numpy as jnp

from tfgrads import accelerate, nn


def _vector(x, axis=-1):
    return jnp.linspace(0.5, 2, x.shape[axis])


def _batch_norm(data_format, **options):
    def program(x):
        v = _vector(x, data_format.index("C"))
        return nn.fused_batch_norm(x, v, v, v, v, data_format=data_format, **options)[0]

    return program


def _cross_entropy(x, **options):
    labels = jnp.arange(x[..., 0].size).reshape(x.shape[:-1]) * 7 % x.shape[-1]
    return nn.sparse_softmax_cross_entropy_with_logits(labels, x, **options)


def _fractional(pool):
    def program(x):
        ratio = [min(x.shape[1], 1.44), min(x.shape[2], 2.3)]
        return pool(x, ratio, overlapping=x.shape[0] % 2 == 1, seed=1)[0]

    return program


def _convolution(function, size, stride, outputs, padding="SAME", **options):
    def program(x):
        channels = x.shape[1 if options.get("data_format") else -1]
        shape = (*size, channels, outputs)
        # Made from x, so that the filter's gradient is part of x's.
        seed = jnp.resize(x, shape) if x.size else jnp.ones(shape, x.dtype)
        seed = jnp.where(jnp.isfinite(seed), seed, 1)  # Forms differ on infinity times padding.
        return function(x, seed, stride, padding, **options)

    return program


def _jax_pools(x):
    sums = jax.lax.reduce_window(x, 0.0, jax.lax.add, (1, 2, 3, 1), (1, 2, 1, 1), "SAME")
    return sums + jax.lax.reduce_window(
        x, -jnp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 1, 1), "SAME"
    )


def _blocks(x):
    """Batch norm and ReLU: before a depthwise convolution, before a 1x1 one, and with a sum."""
    norm, v = (
        _batch_norm("NHWC"),
        _vector(x).astype(x.dtype) + jnp.where(jnp.isfinite(x), x, 0).sum() / 2**20,
    )
    w = jnp.cos(jnp.arange(9)[:, None] + v).astype(x.dtype)
    y = nn.depthwise_conv2d(nn.relu6(norm(x)), w.reshape(3, 3, -1, 1), [1, 2, 1, 1], "SAME")
    z = nn.conv2d(nn.relu(norm(-x)), w.T[None, None], 1, "SAME")
    return jnp.concatenate([a.ravel() for a in (y, z, nn.relu(norm(2 * x) + x))])


def _shared_batch_norm(x):
    return jax.vmap(_batch_norm("NHWC", axis_name="part"), axis_name="part")(jnp.stack([x, x / 2]))


PROGRAMS = {
    "conv": _convolution(nn.conv2d, (3, 3), 1, 41),
    "conv_strided": _convolution(
        nn.conv2d, (1, 4), [2, 3], 7, dilations=[1, 2], data_format="NCHW"
    ),
    "conv_unpadded": _convolution(nn.conv2d, (2, 1), 1, 300, "VALID"),
    "depthwise": _convolution(nn.depthwise_conv2d, (3, 3), [1, 1, 1, 1], 1),
    "depthwise_strided": _convolution(nn.depthwise_conv2d, (2, 7), [1, 3, 2, 1], 1),
    "depthwise_dilated": _convolution(nn.depthwise_conv2d, (3, 3), [1] * 4, 1, dilations=[5, 36]),
    "conv_dilated": _convolution(nn.conv2d, (3, 2), [2, 1], 5, dilations=[7, 50]),
    "max_pool": lambda x: nn.max_pool2d(x, 3, 2, "SAME"),
    "avg_pool_channels_first": lambda x: nn.avg_pool2d(x, [2, 3], [3, 1], "SAME", "NCHW"),
    "jax_pools": accelerate(_jax_pools),
    "fused_blocks": accelerate(_blocks),
    "batch_norm_shared": _shared_batch_norm,
    "softmax": nn.softmax,
    "log_softmax": nn.log_softmax,
    "dense_cross_entropy": lambda x: nn.softmax_cross_entropy_with_logits(x[::-1] ** 2, x),
    "lrn": lambda x: nn.lrn(x, 4, 2.0, 0.5, 0.75),
    "top_k": lambda x: nn.top_k(x, min(3, x.shape[-1]))[0],
    "batch_norm": _batch_norm("NHWC"),
    "batch_norm_channels_first": _batch_norm("NCHW"),
    "batch_norm_frozen": _batch_norm("NHWC", is_training=False),
    "bias_add": lambda x: nn.bias_add(x, x[:1, 0, 0].sum(0)),
    "cross_entropy": _cross_entropy,
    "smoothed": lambda x: _cross_entropy(x, ignore_index=0, label_smoothing=0.1, z_loss=0.01),
    "fractional_max_pool": _fractional(nn.fractional_max_pool),
    "fractional_avg_pool": _fractional(nn.fractional_avg_pool),
}
DEEP_PROGRAMS = {
    "conv_wide": _convolution(nn.conv2d, (3, 3), 1, 200, [(0, 0), (2, 0), (0, 3), (0, 0)]),
    "conv_deep": _convolution(nn.conv2d, (3, 3), 1, 133),
    "conv_deep_strided": _convolution(nn.conv2d, (3, 5), [1, 2], 128, dilations=[2, 1]),
}


def forward_and_backward(name, programs=PROGRAMS):
    def run(x):
        y, pullback = jax.vjp(programs[name], x)
        noise = jnp.arange(y.size).reshape(y.shape) * 37 % 101 / 64 - 0.75
        return y, pullback(noise.astype(y.dtype))[0]

    return run
