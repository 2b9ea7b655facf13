"""Reading each example's own classes from [time, batch, classes], and the transpose."""

from collections.abc import Callable

import jax
import jax.numpy as jnp

from tfgrads._forms import GPU, TPU, Form, in_best_form

_FEW = 64  # Up to so many classes, a product with a one-hot matrix suits a CPU too.


def take_columns(x: jax.Array, columns: jax.Array) -> jax.Array:
    """x[t, b, columns[b, i]], for an x without infinities."""

    def by_index(x: jax.Array, columns: jax.Array) -> jax.Array:
        return jnp.take_along_axis(x, columns[None], 2, mode="promise_in_bounds")

    def by_product(x: jax.Array, columns: jax.Array) -> jax.Array:
        return jnp.einsum("tbc,bic->tbi", x, _one_hot(columns, x), precision="highest")

    return _either(by_index, by_product, x, columns)


def add_to_columns(x: jax.Array, columns: jax.Array, values: jax.Array) -> jax.Array:
    """x, with values[t, b, i] added at [t, b, columns[b, i]]."""

    def by_index(x: jax.Array, columns: jax.Array, values: jax.Array) -> jax.Array:
        in_frame = jax.vmap(lambda row, at, v: row.at[at].add(v, mode="promise_in_bounds"))
        return jax.vmap(in_frame, (0, None, 0))(x, columns, values)

    def by_product(x: jax.Array, columns: jax.Array, values: jax.Array) -> jax.Array:
        return x + jnp.einsum("tbi,bic->tbc", values, _one_hot(columns, x), precision="highest")

    return _either(by_index, by_product, x, columns, values)


def _one_hot(columns: jax.Array, x: jax.Array) -> jax.Array:
    return jax.nn.one_hot(columns, x.shape[2], dtype=x.dtype)


def _either(
    by_index: Callable, by_product: Callable, x: jax.Array, *others: jax.Array
) -> jax.Array:
    """A chip always takes the product, whose sums repeat where a parallel scatter's would not."""
    if isinstance(x.shape[2], int) and x.shape[2] <= _FEW:
        return by_product(x, *others)
    return in_best_form(by_index, x, *others, forms=[Form("matrix", [GPU, TPU], by_product)])
