"""C++ kernels for CPU. They speed up the references and are never required."""

from tfgrads._native.dispatch import kernel_forms

__all__ = ["kernel_forms"]
