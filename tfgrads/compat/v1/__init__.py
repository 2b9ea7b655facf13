"""The spellings of `tf.compat.v1`."""

from tfgrads._core.overrides import gradient_override_map
from tfgrads._core.registry import RegisterGradient, no_gradient
from tfgrads._ops.array.gather import gather_v1 as gather
from tfgrads._ops.array.identity import identity, stop_gradient
from tfgrads._ops.math.squared_difference import squared_difference
from tfgrads._tools.clipping import clip_by_global_norm, clip_by_norm, global_norm
from tfgrads._tools.gradients import gradients
from tfgrads._tools.indexed_slices import IndexedSlices, add_n, scalar_mul
from tfgrads._tools.surgery import custom_gradient, grad_pass_through
from tfgrads.compat.v1 import nn, test

__all__ = [
    "IndexedSlices",
    "RegisterGradient",
    "add_n",
    "clip_by_global_norm",
    "clip_by_norm",
    "custom_gradient",
    "gather",
    "global_norm",
    "grad_pass_through",
    "gradient_override_map",
    "gradients",
    "identity",
    "nn",
    "no_gradient",
    "scalar_mul",
    "squared_difference",
    "stop_gradient",
    "test",
]
