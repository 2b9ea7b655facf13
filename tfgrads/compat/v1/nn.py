"""The functions of `tf.compat.v1.nn`."""

from tfgrads._ops.nn.bias_add import bias_add

__all__ = ["bias_add"]
from tfgrads._staging.conv_nn import *  # noqa: F403
from tfgrads._staging.conv_v1 import *  # noqa: F403
from tfgrads._staging.point_nn import *  # noqa: F403
from tfgrads._staging.point_v1 import *  # noqa: F403
from tfgrads._staging.pool_nn import *  # noqa: F403
from tfgrads._staging.pool_v1 import *  # noqa: F403
