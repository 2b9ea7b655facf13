"""`load`, `from_tf` and `compare`. What they need is imported only when they are called."""

from collections.abc import Callable
from typing import Any

import jax

Variables = dict[str, dict[str, jax.Array]]
Apply = Callable[..., tuple[Any, Variables]]
