"""The math, array and image ops that models use most, against their obvious spellings."""

import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from benchmarks.spellings.pair import Pair

_MATRIX, _IMAGES = (2048, 1000), (8, 64, 64, 32)
_IDS = np.random.default_rng(0).integers(0, 256, 2048)
_TAILS = "the gradient keeps its digits in the tails"

PAIRS = [
    Pair("sigmoid", [_MATRIX], tfgrads.sigmoid, jax.nn.sigmoid, _TAILS),
    Pair("tanh", [_MATRIX], tfgrads.tanh, jnp.tanh, _TAILS),
    Pair("multiply", [_MATRIX, _MATRIX[1:]], tfgrads.multiply, jnp.multiply),
    Pair("maximum", [_MATRIX, _MATRIX], tfgrads.maximum, jnp.maximum),
    Pair("erfc", [_MATRIX], tfgrads.math.erfc, jax.lax.erfc, "digits in the tail"),
    Pair("matmul", [_MATRIX, (1000, 256)], tfgrads.matmul, jnp.matmul),
    Pair("reduce_mean", [_MATRIX], lambda x: tfgrads.reduce_mean(x, 1), lambda x: x.mean(1)),
    Pair(
        "reduce_max",
        [_MATRIX],
        lambda x: tfgrads.reduce_max(x, 1),
        lambda x: x.max(1),
        "NaN is never skipped",
    ),
    Pair(
        "reduce_logsumexp",
        [_MATRIX],
        lambda x: tfgrads.reduce_logsumexp(x, 1),
        lambda x: jax.nn.logsumexp(x, 1),
        "tiny results keep their digits",
    ),
    Pair(
        "norm",
        [_MATRIX],
        lambda x: tfgrads.norm(x, axis=1),
        lambda x: jnp.linalg.norm(x, axis=1),
        "squares do not overflow",
    ),
    Pair("cumsum", [_MATRIX], lambda x: tfgrads.cumsum(x, 1), lambda x: x.cumsum(1)),
    Pair(
        "unsorted_segment_sum",
        [_MATRIX],
        lambda x: tfgrads.math.unsorted_segment_sum(x, _IDS, 256),
        lambda x: jax.ops.segment_sum(x, _IDS, 256),
    ),
    Pair(
        "concat", [_IMAGES] * 2, lambda *x: tfgrads.concat(x, 3), lambda *x: jnp.concat(x, axis=3)
    ),
    Pair(
        "pad, reflecting",
        [_IMAGES],
        lambda x: tfgrads.pad(x, [(0, 0), (2, 2), (2, 2), (0, 0)], "REFLECT"),
        lambda x: jnp.pad(x, [(0, 0), (2, 2), (2, 2), (0, 0)], "reflect"),
    ),
    *(
        Pair(
            f"resize, {method}",
            [_IMAGES],
            lambda x, method=method: tfgrads.image.resize(x, (128, 128), method),
            lambda x, method=method: jax.image.resize(x, (8, 128, 128, 32), method),
            "a NaN reaches only its neighbours",
        )
        for method in ("nearest", "bilinear")
    ),
]
