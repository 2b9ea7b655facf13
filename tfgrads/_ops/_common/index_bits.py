"""Row indices as booleans, which optax cannot move to other rows in silence.

optax scales every leaf of a tree by a factor of that leaf's dtype. That changes integers, but
leaves booleans as they are. Any other arithmetic changes their dtype, and is refused.
"""

import inspect
import itertools
import traceback
from types import FrameType

import jax
import jax.numpy as jnp
import numpy as np


def to_bits(indices: jax.Array) -> jax.Array:
    signed = indices.astype(f"int{8 * indices.dtype.itemsize}")[..., None]
    return (signed >> _places(signed.dtype, signed.ndim)) & 1 == 1


def from_bits(bits: jax.Array) -> jax.Array:
    if bits.dtype != np.bool_:
        raise TypeError(
            "IndexedSlices: a transformation took the indices for numbers. Scale the learning "
            "rate, clip with tfgrads.clip_by_global_norm, or make the gradient dense."
        )
    dtype = np.dtype(f"int{bits.shape[-1]}")
    return (bits.astype(dtype) << _places(dtype, bits.ndim)).sum(-1, dtype)


def _places(dtype: np.dtype, rank: int) -> jax.Array:
    return jnp.expand_dims(jnp.arange(8 * dtype.itemsize, dtype=dtype), range(rank - 1))


def is_mapped_by_optax() -> bool:
    """Whether optax, or a transformation that it runs, gave the tree at hand to `jax.tree.map`.

    Only the call stack can tell: the leaves of `IndexedSlices` are public, so everyone else must
    get the integers, and once those are scaled nothing shows it.
    """
    maps = (jax.tree.map.__code__, jax.tree_util.tree_map.__code__)
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    within_jax = itertools.takewhile(lambda frame: _package(frame) in ("jax", "tfgrads"), frames)
    if not any(frame.f_code in maps for frame in within_jax):
        return False
    callers = [_package(frame) for frame in frames if frame.f_code not in maps]
    return "optax" in callers and callers[0] != "jax"  # jit and cond map over their operands too.


def _package(frame: FrameType) -> str:
    return frame.f_globals.get("__name__", "").partition(".")[0]
