"""The gradient checker of `tf.test`."""

from tfgrads import _exports
from tfgrads._tools.checking.assert_gradients import assert_gradients as assert_gradients
from tfgrads._tools.checking.checker import compute_gradient as compute_gradient

_exports.publish(__name__)
