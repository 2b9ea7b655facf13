# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads.random import fold_in as stateless_fold_in
from tfgrads.random import split as stateless_split

__all__ = ['stateless_fold_in', 'stateless_split']
