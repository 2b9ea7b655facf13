"""The gradient checker of `tf.compat.v1.test`."""

from tfgrads import _exports
from tfgrads._tools.checking.checker import (
    compute_gradient_error as compute_gradient_error,
    compute_gradient_v1 as compute_gradient,
)

__getattr__ = _exports.inherit(__name__)
