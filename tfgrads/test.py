"""The gradient checker of `tf.test`."""

from tfgrads._tools.assert_gradients import assert_gradients
from tfgrads._tools.checker import compute_gradient

__all__ = ["assert_gradients", "compute_gradient"]
