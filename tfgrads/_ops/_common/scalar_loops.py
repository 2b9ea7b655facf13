"""Loops that take one number at a time, for forms on a CPU.

XLA compiles a loop into plain machine code if a trip touches less than a kilobyte. Otherwise a trip
costs twenty times as much. A copy of an array counts, and XLA makes one if a value that is read
from an array is used both in its update and elsewhere. So such a value is read a trip ahead.
Under vmap each read would be a gather, so these loops are not for that.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._forms import CPU, Form, in_best_form
from tfgrads._ops._common.rows import scattered

LEAST_LENGTH = 2048
_DIGIT_BITS = 11


def scalar_form(
    name: str, run: Callable[..., Any], serves: Callable[..., bool], **options: Any
) -> Form:
    return Form(name, [CPU], run, serves, under_vmap=False, **options)


def is_long(length: Any) -> bool:
    return isinstance(length, int) and LEAST_LENGTH <= length < 2**31


def entry(x: jax.Array, place: Any) -> jax.Array:
    """`x[place]`. A place past the end means the last."""
    return jax.lax.dynamic_index_in_dim(x, place, keepdims=False, allow_negative_indices=False)


def with_entry(x: jax.Array, place: Any, value: Any) -> jax.Array:
    return jax.lax.dynamic_update_index_in_dim(x, value, place, 0, allow_negative_indices=False)


def for_each(count: int, step: Callable[[jax.Array, Any], Any], start: Any) -> Any:
    """`fori_loop`, which counts in int32 whatever the mode."""

    def trip(state: Any) -> Any:
        return state[0] + 1, step(*state)

    return jax.lax.while_loop(lambda state: state[0] < count, trip, (np.int32(0), start))[1]


def _counting_order(digits: jax.Array) -> jax.Array:
    counts = scattered(jnp.zeros(2**_DIGIT_BITS, np.int32), digits, 1, "add")
    starts = jnp.cumsum(counts, dtype=np.int32) - counts

    def place(i: jax.Array, state: Any) -> Any:
        free, order, slot = state
        free = with_entry(free, entry(digits, i), slot + 1)
        return free, with_entry(order, slot, i), entry(free, entry(digits, i + 1))

    return for_each(len(digits), place, (starts, jnp.zeros_like(digits), starts[digits[0]]))[1]


def radix_order(keys: jax.Array) -> jax.Array:
    """The stable order of a vector of unsigned integers. A narrow range takes fewer passes."""
    keys -= keys.min()

    def by_next_digit(state: Any) -> Any:
        order, rest, most = state
        moves = _counting_order((rest & 2**_DIGIT_BITS - 1).astype(np.int32))
        order, rest = (x.at[moves].get(mode="promise_in_bounds") for x in (order, rest))
        return order, rest >> _DIGIT_BITS, most >> _DIGIT_BITS

    start = jnp.arange(len(keys), dtype=np.int32), keys, keys.max()
    return jax.lax.while_loop(lambda state: state[2] > 0, by_next_digit, start)[0]


def merged_slots(a: jax.Array, b: jax.Array) -> jax.Array:
    """For each key of a and then of b, its place among the distinct keys of both.

    Each is in order, and holds neither negative keys nor the dtype's largest.
    """
    end = np.iinfo(a.dtype).max
    lists = [jnp.pad(x, (0, 1), constant_values=end) for x in (a, b)]

    def take_least(state: Any) -> Any:
        places, heads, slots, last, slot = state
        least = jnp.minimum(*heads)
        slot += least != last
        # A head that has to wait is written over later.
        slots = [with_entry(x, i, slot) for x, i in zip(slots, places)]
        places = [i + (head == least) for i, head in zip(places, heads)]
        return places, [*map(entry, lists, places)], slots, least, slot

    slots = [jnp.zeros(len(x), np.int32) for x in lists]
    start = [np.int32(0)] * 2, [x[0] for x in lists], slots, a.dtype.type(-1), np.int32(-1)
    slots = jax.lax.while_loop(lambda state: jnp.minimum(*state[1]) < end, take_least, start)[2]
    return jnp.concatenate([x[:-1] for x in slots])


def true_places(flags: jax.Array, size: int) -> tuple[jax.Array, jax.Array]:
    """Where the first `size` true flags of a vector are, then -1s; and how many are true in all."""
    dtype = jnp.result_type(int) if isinstance(flags.size, int) and flags.size >> 31 else np.int32

    def by_scatter(flags: jax.Array) -> tuple[jax.Array, jax.Array]:
        slots = jnp.where(flags, jnp.cumsum(flags, dtype=dtype) - 1, -1)
        places = jnp.arange(flags.size, dtype=dtype)
        return scattered(jnp.full(size, -1, dtype), slots, places, "set"), flags.sum(dtype=dtype)

    def by_loop(flags: jax.Array) -> tuple[jax.Array, jax.Array]:
        def note(i: jax.Array, state: Any) -> Any:
            return with_entry(state[0], state[1], i), state[1] + entry(flags, i)

        places, count = for_each(
            flags.size, note, (jnp.zeros(size + 1, dtype), jnp.zeros((), dtype))
        )
        return jnp.where(jnp.arange(size, dtype=dtype) < count, places[:-1], -1), count

    form = scalar_form("scalar_loop", by_loop, lambda x: is_long(x.size) and isinstance(size, int))
    return in_best_form(by_scatter, flags, forms=[form])


def true_coordinates(flags: jax.Array, size: int) -> tuple[jax.Array, jax.Array]:
    """`true_places` for any shape, with a row of coordinates for each."""
    places, count = true_places(flags.ravel(), size)
    rows = jnp.stack([*jnp.unravel_index(places, flags.shape), places], 1)[:, :-1]
    return jnp.where(places[:, None] < 0, -1, rows), count
