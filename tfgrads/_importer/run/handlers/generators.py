"""`tf.random.Generator`. Its variable holds Philox's counter of 128 bits, and then its key."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer.run.interpreter import Frame, Handle, handles
from tfgrads._ops.random.stream import AUTO_SELECT, PHILOX

_BLOCKS_PER_NUMBER = 256


@handles("RngReadAndSkip", writes=True)
def _read_and_skip(frame: Frame, resource: Handle, alg: Any, delta: Any) -> jax.Array:
    if (known := checks.concrete(alg)) is None or known not in (PHILOX, AUTO_SELECT):
        raise checks.BadValue("a Generator must use the algorithm Philox, which is the default.")
    state = frame.variables[resource]
    words = state.astype(np.uint64)
    step = frame.array("delta", delta).astype(np.uint64).reshape(()) * _BLOCKS_PER_NUMBER
    low = words[0] + step
    frame.variables[resource] = words.at[0].set(low).at[1].add(low < step).astype(state.dtype)
    return jnp.asarray(state)[:3]


@handles("RngSkip", writes=True)
def _skip(frame: Frame, resource: Handle, algorithm: Any, delta: Any) -> tuple[()]:
    _read_and_skip(frame, resource, algorithm, delta)
    return ()
