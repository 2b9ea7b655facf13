"""`load` and `from_tf`. What they need is imported only when they are called."""

import jax

Variables = dict[str, dict[str, jax.Array]]
GROUPS = ("trainable", "non_trainable")
