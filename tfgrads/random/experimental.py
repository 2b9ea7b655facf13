"""The old names in `tf.random.experimental`."""

from tfgrads import _exports
from tfgrads._ops.random import stateless as _stateless

stateless_fold_in = _stateless.fold_in
stateless_split = _stateless.split

_exports.publish(__name__)
