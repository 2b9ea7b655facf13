"""Philox4x32-10, which is TensorFlow's generator (Salmon et al., 2011). NumPy's is the 4x64 one.

It works alike on NumPy's and JAX's arrays of uint32. Pairs of those stand for TensorFlow's uint64s,
which JAX may lack.
"""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np


def philox(counter: Sequence[Any], key: Sequence[Any]) -> tuple[Any, ...]:
    """Four random words from a counter of four words and a key of two."""
    (c0, c1, c2, c3), (k0, k1) = counter, key
    for _ in range(10):
        (p_high, p_low), (q_high, q_low) = _product(0xD2511F53, c0), _product(0xCD9E8D57, c2)
        c0, c1, c2, c3 = q_high ^ c1 ^ k0, q_low, p_high ^ c3 ^ k1, p_low
        k0, k1 = k0 + np.uint32(0x9E3779B9), k1 + np.uint32(0xBB67AE85)
    return c0, c1, c2, c3


def halves(x: Any) -> tuple[Any, Any]:
    """The low and the high word of each integer, widened to 64 bits."""
    return x.astype(np.uint32), ((x >> 16) >> 16).astype(np.uint32)


def _product(factor: int, x: Any) -> tuple[Any, Any]:
    """The high and low words of a 64-bit product."""
    word = np.uint32(factor)
    if isinstance(x, jax.Array):
        return jax.lax.mulhi(x, word), word * x
    return (x.astype(np.uint64) * word >> 32).astype(np.uint32), word * x
