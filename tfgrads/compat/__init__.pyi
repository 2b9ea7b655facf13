# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads.compat import v1 as v1

__all__ = ['v1']
