# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads.random import categorical as categorical
from tfgrads.random import experimental as experimental
from tfgrads.random import fold_in as fold_in
from tfgrads.random import gamma as gamma
from tfgrads._ops.random.stateful import multinomial as multinomial
from tfgrads.random import normal as normal
from tfgrads._ops.random.stateful import poisson_v1 as poisson
from tfgrads.random import set_seed as set_random_seed
from tfgrads.random import set_seed as set_seed
from tfgrads.random import shuffle as shuffle
from tfgrads.random import split as split
from tfgrads.random import stateless_categorical as stateless_categorical
from tfgrads.random import stateless_gamma as stateless_gamma
from tfgrads._ops.random.stateless import stateless_multinomial as stateless_multinomial
from tfgrads.random import stateless_normal as stateless_normal
from tfgrads.random import stateless_parameterized_truncated_normal as stateless_parameterized_truncated_normal
from tfgrads.random import stateless_poisson as stateless_poisson
from tfgrads.random import stateless_truncated_normal as stateless_truncated_normal
from tfgrads.random import stateless_uniform as stateless_uniform
from tfgrads.random import truncated_normal as truncated_normal
from tfgrads.random import uniform as uniform

__all__ = ['categorical', 'experimental', 'fold_in', 'gamma', 'multinomial', 'normal', 'poisson',
    'set_random_seed', 'set_seed', 'shuffle', 'split', 'stateless_categorical', 'stateless_gamma',
    'stateless_multinomial', 'stateless_normal', 'stateless_parameterized_truncated_normal',
    'stateless_poisson', 'stateless_truncated_normal', 'stateless_uniform', 'truncated_normal',
    'uniform']
