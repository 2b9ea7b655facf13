"""Normalisation, losses, products and recurrent cells."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax

from benchmarks.breadth.inputs import Sized, fixed, half, ids, many, normal, uniform, weights
from benchmarks.breadth.row import Row, call, keyed

_TOKENS = many(2048)
_LOGITS, _VECTOR = normal(_TOKENS, 1000), normal(1000)
_LAST, _FIRST = normal(many(16), Sized(14, 56), 56, 64), normal(many(16), 64, Sized(14, 56), 56)
_CHANNEL, _VARIANCE = normal(64), uniform(64, low=0.5)
_SOFT_LABELS = fixed(uniform(_TOKENS, 1000).then(lambda p: p / p.sum(1, keepdims=True)))
_TINY = "Tiny results and gradients keep their digits"
_OFFSET = "A large offset cancels exactly"


def _layer_norm(m: Any, x: Any, scale: Any, offset: Any) -> Any:
    return m.nn.batch_normalization(x, *m.nn.moments(x, [-1], keepdims=True), offset, scale, 1e-5)


def _plain_layer_norm(x: Any, scale: Any, offset: Any) -> Any:
    return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(
        x.var(-1, keepdims=True) + 1e-5
    ) * scale + offset


def _plain_normalization(x: Any, mean: Any, variance: Any, offset: Any, scale: Any) -> Any:
    return (x - mean) * (lax.rsqrt(variance + 1e-3) * scale) + offset


def _batch_norm(layout: str) -> Row:
    def plain(x: Any, scale: Any, offset: Any) -> Any:
        axes = tuple(i for i, axis in enumerate(layout) if axis != "C")
        y = jax.nn.standardize(x, axes, epsilon=1e-3)
        return y * jnp.expand_dims(scale, axes) + jnp.expand_dims(offset, axes)

    return Row(
        f"fused_batch_norm, {layout}",
        [_LAST if layout == "NHWC" else _FIRST, _CHANNEL, _CHANNEL],
        lambda m, *inputs: m.compat.v1.nn.fused_batch_norm(*inputs, data_format=layout)[0],
        plain,
    )


def _plain_lrn(x: Any) -> Any:
    squares = lax.reduce_window(x * x, 0.0, lax.add, (1, 1, 1, 5), (1, 1, 1, 1), "SAME")
    return x * (2 + 1e-4 * squares) ** -0.75


def _dropout(m: Any, x: Any, seed: Any) -> Any:
    return m.nn.dropout(x, 0.1, **keyed(m, seed))


def _plain_dropout(x: Any, seed: Any) -> Any:
    return jnp.where(jax.random.bernoulli(jax.random.key(seed), 0.9, x.shape), x / 0.9, 0)


def _attention(m: Any, q: Any, k: Any, v: Any) -> Any:
    return m.einsum("bhqk,bkhd->bqhd", m.nn.softmax(m.einsum("bqhd,bkhd->bhqk", q, k) / 8), v)


def _ctc(m: Any, labels: Any, logits: Any) -> Any:
    lengths = (np.full(x.shape[0], x.shape[1], np.int32) for x in (labels, logits))
    return m.nn.ctc_loss(labels + 1, logits, *lengths, logits_time_major=False, blank_index=0)


def _plain_ctc(labels: Any, logits: Any) -> Any:
    return optax.ctc_loss(logits, jnp.zeros(logits.shape[:2]), labels + 1, jnp.zeros(labels.shape))


def _greedy(m: Any, logits: Any) -> Any:
    return m.nn.ctc_greedy_decoder(logits, np.full(logits.shape[1], logits.shape[0], np.int32))[1]


def _lstm(m: Any, x: Any, w: Any, b: Any) -> Any:
    state, peephole = m.zeros([x.shape[1], b.shape[0] // 4]), m.zeros([b.shape[0] // 4])
    inputs = dict(x=x, cs_prev=state, h_prev=state, w=w, b=b, seq_len_max=x.shape[0])
    peepholes = dict.fromkeys(["wci", "wcf", "wco"], peephole)
    return m.raw_ops.BlockLSTM(**inputs, **peepholes, forget_bias=0.0, cell_clip=-1.0)[6]


def _plain_lstm(x: Any, w: Any, b: Any) -> Any:
    def step(state: Any, x: Any) -> Any:
        i, g, f, o = jnp.split(jnp.concatenate([x, state[1]], 1) @ w + b, 4, 1)
        c = jax.nn.sigmoid(f) * state[0] + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (c, h), h

    return lax.scan(step, (jnp.zeros((x.shape[1], len(b) // 4)),) * 2, x)[1]


def _gru(m: Any, d_h: Any, *inputs: Any) -> Any:
    """With its Grad op, since TensorFlow registers no gradient."""
    named = dict(zip(["x", "h_prev", "w_ru", "w_c", "b_ru", "b_c"], inputs))
    r, u, c, h = m.raw_ops.GRUBlockCell(**named)
    return h, *m.raw_ops.GRUBlockCellGrad(**named, r=r, u=u, c=c, d_h=d_h)


_GRU_INPUTS = [
    *[normal(many(256), 256)] * 3,
    weights(512, 512),
    weights(512, 256),
    normal(512),
    normal(256),
]

ROWS = [
    Row("bias_add, NHWC", [_LAST, _CHANNEL], call("nn.bias_add"), jnp.add),
    Row(
        "bias_add, NCHW",
        [_FIRST, _CHANNEL],
        call("nn.bias_add", "NCHW"),
        lambda x, b: x + b[:, None, None],
    ),
    _batch_norm("NHWC"),
    _batch_norm("NCHW"),
    Row(
        "batch_normalization",
        [_LAST, _CHANNEL, _VARIANCE, _CHANNEL, _CHANNEL],
        call("nn.batch_normalization", 1e-3),
        _plain_normalization,
    ),
    Row(
        "batch_norm_with_global_normalization",
        [_LAST, _CHANNEL, _VARIANCE, _CHANNEL, _CHANNEL],
        call("nn.batch_norm_with_global_normalization", 1e-3, True),
        _plain_normalization,
    ),
    Row(
        "moments",
        [_LAST],
        call("nn.moments", [0, 1, 2]),
        lambda x: (x.mean((0, 1, 2)), x.var((0, 1, 2))),
        _OFFSET,
    ),
    Row("layer norm", [_LOGITS, _VECTOR, _VECTOR], _layer_norm, _plain_layer_norm, _OFFSET),
    Row(
        "layer norm, bfloat16",
        [half(_LOGITS), half(_VECTOR), half(_VECTOR)],
        _layer_norm,
        _plain_layer_norm,
        _OFFSET,
    ),
    Row("lrn", [normal(many(8), 27, 27, 96)], call("nn.lrn", 2, 2.0, 1e-4, 0.75), _plain_lrn),
    Row("dropout", [_LOGITS, ids(100)], _dropout, _plain_dropout, is_random=True),
    Row("softmax, rows", [_LOGITS], call("nn.softmax"), jax.nn.softmax, _TINY),
    Row(
        "softmax, channels", [_FIRST], call("nn.softmax", 1), lambda x: jax.nn.softmax(x, 1), _TINY
    ),
    Row("log_softmax", [_LOGITS], call("nn.log_softmax"), jax.nn.log_softmax, _TINY),
    Row(
        "softmax_cross_entropy_with_logits",
        [_SOFT_LABELS, _LOGITS],
        call("nn.softmax_cross_entropy_with_logits"),
        lambda labels, x: optax.softmax_cross_entropy(x, labels),
    ),
    Row(
        "sparse_softmax_cross_entropy_with_logits",
        [ids(1000, _TOKENS), _LOGITS],
        call("nn.sparse_softmax_cross_entropy_with_logits"),
        lambda labels, x: optax.softmax_cross_entropy_with_integer_labels(x, labels),
    ),
    Row(
        "sigmoid_cross_entropy_with_logits",
        [fixed(uniform(_TOKENS, 1000)), _LOGITS],
        call("nn.sigmoid_cross_entropy_with_logits"),
        lambda labels, x: optax.sigmoid_binary_cross_entropy(x, labels),
    ),
    Row(
        "weighted_cross_entropy_with_logits",
        [fixed(uniform(_TOKENS, 1000)), _LOGITS],
        call("nn.weighted_cross_entropy_with_logits", 3.0),
        lambda z, x: -3 * z * jax.nn.log_sigmoid(x) - (1 - z) * jax.nn.log_sigmoid(-x),
    ),
    Row(
        "linear_cross_entropy",
        [ids(8000, many(1024)), normal(many(1024), 128), weights(128, 8000).then(np.transpose)],
        call("nn.linear_cross_entropy", reduction="mean"),
        lambda labels, x, w: optax.softmax_cross_entropy_with_integer_labels(
            x @ w.T, labels
        ).mean(),
        tensorflow=lambda m, labels, x, w: m.reduce_mean(
            m.nn.sparse_softmax_cross_entropy_with_logits(labels, m.matmul(x, w, transpose_b=True))
        ),
    ),
    Row("ctc_loss", [ids(29, many(32), 20), normal(many(32), 150, 30)], _ctc, _plain_ctc),
    Row("ctc_greedy_decoder", [fixed(normal(200, many(64), 30))], _greedy),
    Row("matmul", [normal(many(1024), 768), weights(768, 768)], call("matmul"), jnp.matmul),
    Row(
        "matmul, transposed",
        [normal(many(1024), 768), weights(512, 768)],
        call("matmul", transpose_b=True),
        lambda a, b: a @ b.T,
    ),
    Row(
        "matmul, bfloat16",
        [half(normal(many(1024), 768)), half(weights(768, 768))],
        call("matmul"),
        jnp.matmul,
    ),
    Row("matmul, many of 4x4", [normal(many(50_000), 4, 4)] * 2, call("matmul"), jnp.matmul),
    Row("matmul, many of 64x64", [normal(many(256), 64, 64)] * 2, call("matmul"), jnp.matmul),
    Row("matvec", [_LOGITS, _VECTOR], call("linalg.matvec"), jnp.matvec),
    Row(
        "tensordot",
        [normal(many(512), 16, 32), weights(16, 32, 256)],
        call("tensordot", 2),
        jnp.tensordot,
    ),
    Row(
        "einsum, attention",
        [normal(many(4), Sized(32, 256), 8, 64)] * 3,
        _attention,
        jax.nn.dot_product_attention,
    ),
    Row(
        "xw_plus_b",
        [normal(many(1024), 256), weights(256, 1000), _VECTOR],
        call("compat.v1.nn.xw_plus_b"),
        lambda x, w, b: x @ w + b,
    ),
    Row(
        "BlockLSTM",
        [normal(50, many(32), 128), weights(384, 1024), normal(1024)],
        _lstm,
        _plain_lstm,
    ),
    Row("GRUBlockCell", [*map(fixed, _GRU_INPUTS)], _gru),
]
