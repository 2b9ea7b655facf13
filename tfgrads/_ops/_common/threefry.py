"""JAX's own draws, with the same bits, sooner on a CPU.

There JAX takes Threefry's rounds (Salmon et al., 2011) in a loop over whole arrays. Written out,
they stay in registers, and fuse with what reads them.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._forms import CPU, Form
from tfgrads._forms.stand_ins import Offer, StandInEditor, StandIns
from tfgrads._ops._common.ranking import first_extreme, stable_order
from tfgrads._ops._common.shapes import positions

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)
_PARITY = np.uint32(0x1BD11BDA)
_LEAST_DRAWS = 2048


def _bits(key: jax.Array, shape: Sequence[int]) -> jax.Array:
    if not jax.threefry_partitionable.value:
        return jax.random.bits(key, shape, np.uint32)
    return bits_at(jax.random.key_data(key), positions(shape))


def bits_at(words: jax.Array, places: jax.Array) -> jax.Array:
    """What the key of these two words gives the entries at these places in an array."""
    first, second = words
    keys = first, second, first ^ second ^ _PARITY
    x, y = first, places + second
    for group in range(1, 6):
        for turn in _ROTATIONS[(group - 1) % 2]:
            x += y
            y = (y << turn | y >> 32 - turn) ^ x
        x, y = x + keys[group % 3], y + keys[(group + 1) % 3] + np.uint32(group)
    return x ^ y


def _bits_offer(
    key: Any, *results: Any, bit_width: int, shape: Sequence[int], **options: Any
) -> Offer:
    size, is_threefry = math.prod(shape), str(key.dtype) == "key<fry>"
    # Newer jax can draw several streams, in another order or sharded. Those are left to it.
    is_plain = options.pop("num_streams", 1) == 1 and all(x is None for x in options.values())
    suits = is_threefry and is_plain and bit_width == 32 and isinstance(size, int)
    run: Any = functools.partial(_bits, shape=shape)
    for _ in key.shape:
        run = jax.vmap(run)
    form = Form("unrolled", [CPU], run)
    return Offer("", [form] if suits and _LEAST_DRAWS <= size < 2**32 else [])


def _sort_offer(*types: Any, dimension: int, num_keys: int, **_: Any) -> Offer:
    """A shuffle sorts by random bits."""

    def run(keys: jax.Array, *others: jax.Array) -> list[jax.Array]:
        order = stable_order(keys, dimension)
        return [jnp.take_along_axis(x, order, dimension) for x in (keys, *others)]

    form = Form("packed", [CPU], run, least_size=_LEAST_DRAWS)
    return Offer("", [form] if num_keys == 1 and types[0].dtype == np.uint32 else [])


def _argmax_offer(x: Any, result: Any, *, axes: Sequence[int], **_: Any) -> Offer:
    """Fused into XLA's search for a class, the draws would be made one at a time."""
    form = Form("apart", [CPU], lambda x: first_extreme(x, axes[0], True).astype(result.dtype))
    return Offer("", [form])


BITS = StandIns({"random_bits": _bits_offer})
_OFFERS: Any = {"random_bits": _bits_offer, "sort": _sort_offer, "argmax": _argmax_offer}
_EDITOR = StandInEditor(StandIns(_OFFERS))


def drawn(draw: Callable[..., jax.Array], key: jax.Array, *arrays: Any, **options: Any) -> Any:
    """Calls one of `jax.random`'s functions. The options must be hashable."""
    return _drawn(draw, tuple(options.items()), key, *arrays)


@jax.jit(static_argnums=(0, 1), inline=True)
def _drawn(draw: Callable[..., jax.Array], options: Any, *arrays: jax.Array) -> Any:
    return _EDITOR.call(lambda *arrays: draw(*arrays, **dict(options)), *arrays)
