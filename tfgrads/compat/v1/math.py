"""What differs in `tf.compat.v1.math`. The rest is as in v2."""

from tfgrads import _exports
from tfgrads._ops.math.bins import bincount_v1 as bincount
from tfgrads._ops.math.reduction_functions import (
    argmax_v1 as argmax,
    argmin_v1 as argmin,
    count_nonzero_v1 as count_nonzero,
    reduce_all_v1 as reduce_all,
    reduce_any_v1 as reduce_any,
    reduce_logsumexp_v1 as reduce_logsumexp,
    reduce_max_v1 as reduce_max,
    reduce_mean_v1 as reduce_mean,
    reduce_min_v1 as reduce_min,
    reduce_prod_v1 as reduce_prod,
    reduce_sum_v1 as reduce_sum,
)
from tfgrads._ops.nn.in_top_k import in_top_k_v1 as in_top_k
from tfgrads._ops.nn.softmax.functions import log_softmax_v1 as log_softmax, softmax_v1 as softmax

__getattr__ = _exports.inherit(__name__)
