"""The functions of `tf.signal`."""

from tfgrads import _exports

_exports.publish(__name__)
