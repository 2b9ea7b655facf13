"""TensorFlow's gradient ops for JAX."""

import importlib as _importlib

from tfgrads import compat, linalg, math, nn, raw_ops, rules, saliency, test
from tfgrads._core.op import define_op
from tfgrads._core.operation import Operation
from tfgrads._core.overrides import gradient_override_map
from tfgrads._core.registry import RegisterGradient, get_gradient_function, list_ops, no_gradient
from tfgrads._importer.compare import compare
from tfgrads._importer.from_tf import from_tf
from tfgrads._native.dispatch import native_kernels
from tfgrads._ops.array.gather import gather
from tfgrads._ops.array.identity import identity, stop_gradient
from tfgrads._tools.clipping import clip_by_global_norm, clip_by_norm
from tfgrads._tools.gradients import gradients
from tfgrads._tools.indexed_slices import IndexedSlices, add_n, convert_to_tensor, scalar_mul
from tfgrads._tools.override_gradients import override_gradients
from tfgrads._tools.recompute import recompute_grad
from tfgrads._tools.reversible import rev_block
from tfgrads._tools.surgery import custom_gradient, flip_gradient, grad_pass_through, scale_gradient

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    if name in ("flax", "optimizers"):  # They need extras, so they load on first use.
        return _importlib.import_module(f"tfgrads.{name}")
    raise AttributeError(f"module 'tfgrads' has no attribute {name!r}")


__all__ = [
    "IndexedSlices",
    "Operation",
    "RegisterGradient",
    "add_n",
    "clip_by_global_norm",
    "clip_by_norm",
    "compare",
    "compat",
    "convert_to_tensor",
    "custom_gradient",
    "define_op",
    "flip_gradient",
    "from_tf",
    "gather",
    "get_gradient_function",
    "grad_pass_through",
    "gradient_override_map",
    "gradients",
    "identity",
    "linalg",
    "list_ops",
    "math",
    "native_kernels",
    "nn",
    "no_gradient",
    "override_gradients",
    "raw_ops",
    "recompute_grad",
    "rev_block",
    "rules",
    "saliency",
    "scalar_mul",
    "scale_gradient",
    "stop_gradient",
    "test",
]
