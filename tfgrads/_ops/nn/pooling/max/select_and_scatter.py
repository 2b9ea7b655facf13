"""XLA's select-and-scatter with float32 sums of half precision, for which JAX has no function."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._jax.lowering import Lowering
from tfgrads._jax.primitives import first_if_mapped, primitive, vmap_over


def add_at_maxima(
    source: jax.Array,
    operand: jax.Array,
    sizes: tuple[int, ...],
    strides: tuple[int, ...],
    pads: tuple[tuple[int, int], ...],
) -> jax.Array:
    """Zeros like `operand`, with each entry of `source` added at the first maximum of its window.

    A window with a NaN has no set winner, and XLA cannot partition any rule that would give it one.
    This has no derivative: use it in forms.
    """
    zero = np.zeros((), source.dtype)
    [sums] = _primitive.bind(operand, source, zero, window=(sizes, strides, pads))
    return sums.astype(source.dtype)


def _batch(axis: Any, arrays: Sequence[Any], dims: Sequence[Any], *, window: Any) -> Any:
    if first_if_mapped(dims) is None:
        return _primitive.bind(*arrays, window=window), [None]
    batches = vmap_over(axis)(lambda *xs: xs, tuple(dims[:2]))(*arrays[:2])
    window = tuple((first, *rest) for first, rest in zip((1, 1, (0, 0)), window))
    return _primitive.bind(*batches, arrays[2], window=window), [0]


def _padded_first(*arrays: jax.Array, window: Any) -> list[jax.Array]:
    """Off a TPU, XLA breaks ties in another order if the op itself pads."""
    sizes, strides, pads = window
    operand, source, zero = (x.astype(jnp.promote_types(x.dtype, np.float32)) for x in arrays)
    padded = jnp.pad(operand, pads, constant_values=-np.inf)
    [sums] = _primitive.bind(padded, source, zero, window=(sizes, strides, ((0, 0),) * len(pads)))
    for axis, ((low, _), size) in enumerate(zip(pads, operand.shape)):
        before, sums = (
            jax.lax.slice_in_dim(sums, *ends, axis=axis) for ends in [(0, low), (low, low + size)]
        )
        if low:  # The padding wins only a window of -inf, whose first element should.
            is_first = jax.lax.broadcasted_iota(np.int32, sums.shape, axis) == 0
            sums += jnp.where(is_first, before.sum(axis, keepdims=True), 0)
    return [sums]


def _lower_off_tpu(lowering: Lowering, *, window: Any) -> Any:
    if np.any(window[2]):
        return lowering.of(lambda *arrays: _padded_first(*arrays, window=window))
    return lowering.select_and_scatter(window)


_primitive = primitive(
    "tfgrads_select_and_scatter",
    None,
    lambda x, *_, window: [x.update(dtype=jnp.promote_types(x.dtype, np.float32))],
    lower=_lower_off_tpu,
    lower_on={"tpu": Lowering.select_and_scatter},
    batch=_batch,
)
