"""Ready-made gradient functions for overrides. They take no name in the registry."""

from tfgrads import _exports
from tfgrads._tools.rules import (
    deconvnet_relu as deconvnet_relu,
    guided_relu as guided_relu,
    pass_through as pass_through,
    true_fused_batch_norm as true_fused_batch_norm,
    true_projective_transform as true_projective_transform,
    true_scatter_update as true_scatter_update,
    true_softmax_cross_entropy as true_softmax_cross_entropy,
    true_truncated_normal as true_truncated_normal,
)

_exports.publish(__name__)
