"""The spellings of `tf.compat.v1`."""

from tfgrads.compat.v1 import nn

__all__ = ["nn"]
