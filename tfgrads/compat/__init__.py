"""The spellings of `tf.compat`."""

from tfgrads.compat import v1

__all__ = ["v1"]
