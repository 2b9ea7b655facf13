"""What differs in `tf.compat.v1.random`. The rest is as in v2."""

from tfgrads import _exports
from tfgrads._ops._common.keys import set_seed as set_random_seed
from tfgrads._ops.random.stateful import multinomial as multinomial, poisson_v1 as poisson
from tfgrads._ops.random.stateless import stateless_multinomial as stateless_multinomial

__getattr__ = _exports.inherit(__name__)
