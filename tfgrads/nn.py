"""The functions of `tf.nn`."""

from tfgrads._ops.nn.bias_add import bias_add

__all__ = ["bias_add"]
from tfgrads._staging.conv_nn import *  # noqa: F403
from tfgrads._staging.point_nn import *  # noqa: F403
from tfgrads._staging.pool_nn import *  # noqa: F403
