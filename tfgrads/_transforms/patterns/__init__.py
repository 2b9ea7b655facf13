"""What `accelerate` looks for. A pattern sees what those above it have made."""

from tfgrads._jax.editor import Pattern
from tfgrads._transforms.patterns import batch_norm_activation, convolution, max_pool, sum_pool

PATTERNS: list[Pattern] = [
    batch_norm_activation.fused,
    convolution.after_batch_norm,
    convolution.STAND_INS,
    max_pool.STAND_INS,
    sum_pool.gradient,
    sum_pool.STAND_INS,
]
