# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._importer.weights import latest_checkpoint as latest_checkpoint
from tfgrads._importer.weights import list_variables as list_variables
from tfgrads._importer.weights import load_checkpoint as load_checkpoint
from tfgrads._importer.weights import load_variable as load_variable

__all__ = ['latest_checkpoint', 'list_variables', 'load_checkpoint', 'load_variable']
