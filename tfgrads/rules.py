"""Ready-made gradient functions for overrides. They take no name in the registry."""

from tfgrads._tools.rules import (
    deconvnet_relu,
    guided_relu,
    pass_through,
    true_fused_batch_norm,
    true_scatter_update,
    true_softmax_cross_entropy,
)

__all__ = [
    "deconvnet_relu",
    "guided_relu",
    "pass_through",
    "true_fused_batch_norm",
    "true_scatter_update",
    "true_softmax_cross_entropy",
]
