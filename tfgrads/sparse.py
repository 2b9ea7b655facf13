"""The functions of `tf.sparse`."""

from tfgrads._ops.math.sparse_segments import segment_mean, segment_sqrt_n, segment_sum

__all__ = ["segment_mean", "segment_sqrt_n", "segment_sum"]
