"""What `accelerate` looks for. A pattern sees what those above it have made."""

from tfgrads._jax.editor import Pattern
from tfgrads._ops._common import threefry
from tfgrads._transforms.patterns import (
    attention,
    batch_norm_activation,
    broadcasts,
    convolution,
    cross_entropy,
    max_pool,
    norms,
    products,
    recurrent,
    sum_pool,
)

PATTERNS: list[Pattern] = [
    attention.tiled,
    attention.tiled_ops,
    cross_entropy.summed,
    cross_entropy.of_each_row,
    norms.fused,
    recurrent.hoisted,
    products.dense,
    broadcasts.of_halves,
    threefry.BITS,
    batch_norm_activation.fused,
    convolution.after_batch_norm,
    convolution.STAND_INS,
    max_pool.STAND_INS,
    sum_pool.gradient,
    sum_pool.STAND_INS,
]
