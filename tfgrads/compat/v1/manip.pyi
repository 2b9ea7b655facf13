# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads import batch_to_space as batch_to_space_nd
from tfgrads.compat.v1 import gather_nd as gather_nd
from tfgrads import reshape as reshape
from tfgrads import reverse as reverse
from tfgrads import roll as roll
from tfgrads import scatter_nd as scatter_nd
from tfgrads import space_to_batch as space_to_batch_nd
from tfgrads import tile as tile

__all__ = ['batch_to_space_nd', 'gather_nd', 'reshape', 'reverse', 'roll', 'scatter_nd',
    'space_to_batch_nd', 'tile']
