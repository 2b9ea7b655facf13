"""What differs in `tf.compat.v1.linalg`. The rest is as in v2."""

from tfgrads import _exports
from tfgrads._ops.array.reshaping import matrix_transpose as transpose
from tfgrads._ops.math.norms import norm_v1 as norm

__getattr__ = _exports.inherit(__name__)
