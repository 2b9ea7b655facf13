"""Special functions."""

import functools

from tfgrads._core.arguments import checks
from tfgrads._ops._common.elementwise import elementwise

special_op = functools.partial(elementwise, check=checks.floating, same_shape=True)
