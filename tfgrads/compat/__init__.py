"""The spellings of `tf.compat`."""

from tfgrads import _exports
from tfgrads.compat import v1 as v1

_exports.publish(__name__)
