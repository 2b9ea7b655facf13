"""The functions of `tf.linalg`."""

from tfgrads._tools.clipping import global_norm

__all__ = ["global_norm"]
