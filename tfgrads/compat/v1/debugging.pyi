# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads import Assert as Assert
from tfgrads._ops.array.check_numerics import assert_all_finite_v1 as assert_all_finite
from tfgrads.compat.v1 import assert_equal as assert_equal
from tfgrads.compat.v1 import assert_greater as assert_greater
from tfgrads.compat.v1 import assert_greater_equal as assert_greater_equal
from tfgrads.debugging import assert_integer as assert_integer
from tfgrads.compat.v1 import assert_less as assert_less
from tfgrads.compat.v1 import assert_less_equal as assert_less_equal
from tfgrads.compat.v1 import assert_near as assert_near
from tfgrads.compat.v1 import assert_negative as assert_negative
from tfgrads.compat.v1 import assert_non_negative as assert_non_negative
from tfgrads.compat.v1 import assert_non_positive as assert_non_positive
from tfgrads.compat.v1 import assert_none_equal as assert_none_equal
from tfgrads.compat.v1 import assert_positive as assert_positive
from tfgrads.debugging import assert_proper_iterable as assert_proper_iterable
from tfgrads.compat.v1 import assert_rank as assert_rank
from tfgrads.compat.v1 import assert_rank_at_least as assert_rank_at_least
from tfgrads.compat.v1 import assert_rank_in as assert_rank_in
from tfgrads.debugging import assert_same_float_dtype as assert_same_float_dtype
from tfgrads.compat.v1 import assert_scalar as assert_scalar
from tfgrads.debugging import assert_shapes as assert_shapes
from tfgrads.debugging import assert_type as assert_type
from tfgrads.debugging import check_numerics as check_numerics
from tfgrads.math import is_finite as is_finite
from tfgrads.math import is_inf as is_inf
from tfgrads.math import is_nan as is_nan

__all__ = ['Assert', 'assert_all_finite', 'assert_equal', 'assert_greater', 'assert_greater_equal',
    'assert_integer', 'assert_less', 'assert_less_equal', 'assert_near', 'assert_negative',
    'assert_non_negative', 'assert_non_positive', 'assert_none_equal', 'assert_positive',
    'assert_proper_iterable', 'assert_rank', 'assert_rank_at_least', 'assert_rank_in',
    'assert_same_float_dtype', 'assert_scalar', 'assert_shapes', 'assert_type', 'check_numerics',
    'is_finite', 'is_inf', 'is_nan']
