"""`load` and `from_tf`. What they need is imported only when they are called."""

from typing import Any

Variables = dict[str, Any]
GROUPS = ("trainable", "non_trainable")
