# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._tools.checking.assert_gradients import assert_gradients as assert_gradients
from tfgrads._tools.checking.checker import compute_gradient as compute_gradient

__all__ = ['assert_gradients', 'compute_gradient']
