"""The functions of `tf.sparse`."""

from tfgrads._ops.math.segments.sparse import segment_mean, segment_sqrt_n, segment_sum

__all__ = ["segment_mean", "segment_sqrt_n", "segment_sum"]
