"""TensorFlow's gradient ops for JAX."""

from tfgrads import compat, nn, raw_ops
from tfgrads._core.op import define_op
from tfgrads._core.operation import Operation
from tfgrads._core.overrides import gradient_override_map
from tfgrads._core.registry import RegisterGradient, get_gradient_function, list_ops, no_gradient
from tfgrads._native.dispatch import native_kernels
from tfgrads._ops.array.identity import identity, stop_gradient

__version__ = "0.1.0"

__all__ = [
    "Operation",
    "RegisterGradient",
    "compat",
    "define_op",
    "get_gradient_function",
    "gradient_override_map",
    "identity",
    "list_ops",
    "native_kernels",
    "nn",
    "no_gradient",
    "raw_ops",
    "stop_gradient",
]
