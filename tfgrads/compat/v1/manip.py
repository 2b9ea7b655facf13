"""The functions of `tf.compat.v1.manip`."""

from tfgrads import _exports
from tfgrads._ops.array.blocks import (
    batch_to_space as batch_to_space_nd,
    space_to_batch as space_to_batch_nd,
)
from tfgrads._ops.array.reordering import reverse as reverse, roll as roll
from tfgrads._ops.array.reshaping import reshape as reshape
from tfgrads._ops.array.scatter import gather_nd_v1 as gather_nd, scatter_nd as scatter_nd
from tfgrads._ops.array.tiling import tile as tile

_exports.publish(__name__)
