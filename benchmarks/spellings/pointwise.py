"""Activations, softmax, normalisation and selection, against their obvious spellings."""

import jax
import jax.numpy as jnp

from benchmarks.spellings.pair import Pair
from tfgrads import math, nn, raw_ops

_ACTIVATIONS = [(32, 32, 32, 64)]
_LOGITS = (4096, 1000)
_TINY = "tiny results and gradients keep their digits"
_TAILS = "digits in the tails, and the limits at infinity"
_RANGE = "squares do not overflow"
_NAN = "NaN ranks highest, whatever its sign bit"


def _lrn(x: jax.Array) -> jax.Array:
    squares = jax.lax.reduce_window(x * x, 0.0, jax.lax.add, (1, 1, 1, 5), (1, 1, 1, 1), "SAME")
    return x * (1 + 1e-4 * squares) ** -0.75


def _sigmoid_cross_entropy(labels: jax.Array, x: jax.Array) -> jax.Array:
    return -labels * jax.nn.log_sigmoid(x) - (1 - labels) * jax.nn.log_sigmoid(-x)


def _dropout(x: jax.Array) -> jax.Array:
    return jnp.where(jax.random.bernoulli(jax.random.key(0), 0.9, x.shape), x / 0.9, 0)


PAIRS = [
    *(
        Pair(name, _ACTIVATIONS, getattr(nn, name), getattr(jax.nn, name))
        for name in ("relu", "relu6", "elu", "selu", "softplus")
    ),
    Pair("silu", _ACTIVATIONS, nn.silu, jax.nn.silu, _TAILS),
    Pair("leaky_relu", _ACTIVATIONS, nn.leaky_relu, lambda x: jax.nn.leaky_relu(x, 0.2)),
    Pair("softsign", _ACTIVATIONS, nn.softsign, jax.nn.soft_sign),
    Pair("gelu", _ACTIVATIONS, nn.gelu, lambda x: jax.nn.gelu(x, approximate=False), _TAILS),
    Pair("gelu, tanh", _ACTIVATIONS, lambda x: nn.gelu(x, approximate=True), jax.nn.gelu, _TAILS),
    Pair("softmax", [_LOGITS], nn.softmax, jax.nn.softmax, _TINY),
    Pair("log_softmax", [_LOGITS], nn.log_softmax, jax.nn.log_softmax, _TINY),
    Pair(
        "softmax_cross_entropy_with_logits",
        [_LOGITS, _LOGITS],
        nn.softmax_cross_entropy_with_logits,
        lambda labels, x: -jnp.sum(labels * jax.nn.log_softmax(x), -1),
        _TINY,
    ),
    Pair(
        "sigmoid_cross_entropy_with_logits",
        [_LOGITS, _LOGITS],
        nn.sigmoid_cross_entropy_with_logits,
        _sigmoid_cross_entropy,
    ),
    Pair(
        "lrn", _ACTIVATIONS, lambda x: nn.lrn(x, 2, 1, 1e-4, 0.75), _lrn, f"{_RANGE}, and {_TINY}"
    ),
    Pair(
        "l2_loss",
        [_LOGITS],
        nn.l2_loss,
        lambda x: jnp.sum(x * x) / 2,
        "halving first keeps the sum in range",
    ),
    Pair(
        "l2_normalize",
        [_LOGITS],
        lambda x: nn.l2_normalize(x, -1),
        lambda x: x * jax.lax.rsqrt(jnp.maximum(jnp.sum(x * x, -1, keepdims=True), 1e-12)),
        _RANGE,
    ),
    Pair(
        "moments",
        _ACTIVATIONS,
        lambda x: jnp.stack(nn.moments(x, (0, 1, 2))),
        lambda x: jnp.stack([x.mean((0, 1, 2)), x.var((0, 1, 2))]),
        "a large offset cancels exactly",
    ),
    Pair(
        "BatchNormWithGlobalNormalization",
        [*_ACTIVATIONS, (64,), (64,), (64,), (64,)],
        lambda x, m, v, beta, gamma: raw_ops.BatchNormWithGlobalNormalization(
            x, m, v * v, beta, gamma, variance_epsilon=1e-3, scale_after_normalization=True
        ),
        lambda x, m, v, beta, gamma: (x - m) * (jax.lax.rsqrt(v * v + 1e-3) * gamma) + beta,
    ),
    Pair(
        "squared_difference", [_LOGITS, (1000,)], math.squared_difference, lambda x, y: (x - y) ** 2
    ),
    Pair("dropout", _ACTIVATIONS, lambda x: nn.dropout(x, 0.1, key=jax.random.key(0)), _dropout),
    Pair("top_k", [_LOGITS], lambda x: nn.top_k(x, 5)[0], lambda x: jax.lax.top_k(x, 5)[0], _NAN),
    Pair(
        "approx_max_k",
        [(256, 1000)],
        lambda x: nn.approx_max_k(x, 5)[0],
        lambda x: jax.lax.approx_max_k(x, 5)[0],
        _NAN,
    ),
    Pair(
        "NthElement",
        [(256, 255)],
        lambda x: raw_ops.NthElement(x, 127),
        lambda x: jnp.sort(x)[:, 127],
    ),
]
