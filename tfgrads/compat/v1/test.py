"""The gradient checker of `tf.compat.v1.test`."""

from tfgrads._tools.checker import compute_gradient_error, compute_gradient_v1 as compute_gradient

__all__ = ["compute_gradient", "compute_gradient_error"]
