# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads.test import assert_gradients as assert_gradients
from tfgrads._tools.checking.checker import compute_gradient_v1 as compute_gradient
from tfgrads._tools.checking.checker import compute_gradient_error as compute_gradient_error

__all__ = ['assert_gradients', 'compute_gradient', 'compute_gradient_error']
