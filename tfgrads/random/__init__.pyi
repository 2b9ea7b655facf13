# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._ops.random.stateful import categorical as categorical
from tfgrads.random import experimental as experimental
from tfgrads._ops.random.stateless import fold_in as fold_in
from tfgrads._ops.random.stateful import gamma as gamma
from tfgrads._ops.random.stateful import normal as normal
from tfgrads._ops.random.stateful import poisson as poisson
from tfgrads._ops._common.keys import set_seed as set_seed
from tfgrads._ops.random.stateful import shuffle as shuffle
from tfgrads._ops.random.stateless import split as split
from tfgrads._ops.random.stateless import stateless_categorical as stateless_categorical
from tfgrads._ops.random.stateless import stateless_gamma as stateless_gamma
from tfgrads._ops.random.stateless import stateless_normal as stateless_normal
from tfgrads._ops.random.stateless import stateless_parameterized_truncated_normal as stateless_parameterized_truncated_normal
from tfgrads._ops.random.stateless import stateless_poisson as stateless_poisson
from tfgrads._ops.random.stateless import stateless_truncated_normal as stateless_truncated_normal
from tfgrads._ops.random.stateless import stateless_uniform as stateless_uniform
from tfgrads._ops.random.stateful import truncated_normal as truncated_normal
from tfgrads._ops.random.stateful import uniform as uniform

__all__ = ['categorical', 'experimental', 'fold_in', 'gamma', 'normal', 'poisson', 'set_seed',
    'shuffle', 'split', 'stateless_categorical', 'stateless_gamma', 'stateless_normal',
    'stateless_parameterized_truncated_normal', 'stateless_poisson', 'stateless_truncated_normal',
    'stateless_uniform', 'truncated_normal', 'uniform']
