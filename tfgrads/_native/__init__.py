"""C++ kernels for CPU. They speed up the XLA definitions and are never required."""

from tfgrads._native.dispatch import accelerated

__all__ = ["accelerated"]
