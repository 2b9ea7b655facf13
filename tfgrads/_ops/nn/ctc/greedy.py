"""The op CTCGreedyDecoder and its function: best path decoding, as in Graves et al. (2006)."""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import builtin_op, debugging, output_tuple
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._core.constants import computed
from tfgrads._jax import tracing
from tfgrads._ops._common.dtypes import index_dtype
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import padded
from tfgrads._ops._common.sharding import left_to_xla
from tfgrads._ops._common.sparse_tensor import SparseTensor, assembled, padding_index
from tfgrads._ops.nn.ctc.arguments import as_blank, as_lengths, check_logits

_OUTPUTS = ("decoded_indices", "decoded_values", "decoded_shape", "log_probability")


def _best_paths(logits: jax.Array, frames: jax.Array, merge: bool, blank: int) -> tuple:
    """An entry for each frame, of which the spare ones are padding, and each path's cost."""
    time, batch, _ = logits.shape
    best = logits.argmax(2).T.astype(index_dtype())
    is_valid = ((frames >= 0) & (frames <= time))[:, None]
    is_frame = is_valid & (jnp.arange(time) < frames[:, None])
    is_kept = is_frame & (best != blank)
    if merge:
        is_kept &= best != padded(best, [(1, 0)], -1)[:, :-1]
    indices = jnp.stack(
        [jax.lax.broadcasted_iota(best.dtype, best.shape, 0), is_kept.cumsum(1) - 1], 2
    )
    indices = jnp.where(is_kept[..., None], indices, padding_index((batch, time)))
    cost = jnp.where(is_frame, -widened(logits.max(2)).T, 0).sum(1, keepdims=True)
    return (
        indices.reshape(batch * time, 2).astype(index_dtype()),
        jnp.where(is_kept, best, 0).ravel(),
        jnp.where(is_valid, cost, jnp.nan).astype(logits.dtype),
    )


@jax.jit(static_argnums=(2, 3))
@debugging.one_step
def _compiled_paths(logits: jax.Array, frames: jax.Array, merge: bool, blank: int) -> tuple:
    function = functools.partial(_best_paths, merge=merge, blank=blank)
    batch = jax.P(tracing.spec_of(logits)[1], None)
    return left_to_xla(
        (batch, jax.P(batch[0]), batch), function, jax.lax.stop_gradient(logits), frames
    )


def _decode(inputs: Any, lengths: Any, merge: bool, blank_index: Any) -> tuple[SparseTensor, Any]:
    if not tracing.any_traced((inputs, lengths)) and tracing.is_compiling():
        return computed(lambda: _decode(inputs, lengths, merge, blank_index))
    checks.flags(merge_repeated=merge)
    check_logits("inputs", logits := as_array("inputs", inputs))
    time, batch, classes = logits.shape
    frames = as_lengths("sequence_length", as_array("sequence_length", lengths), batch)
    checks.indices_in_range("sequence_length", lengths, time + 1)
    indices, values, cost = _compiled_paths(
        logits, frames, bool(merge), as_blank(blank_index, classes)
    )
    if (known := checks.concrete(indices)) is None:
        return assembled(indices, values, (batch, time)), cost
    is_entry = known[:, 0] < batch
    shape = batch, int(known[is_entry, 1].max(initial=-1)) + 1
    indices, values = jax.device_put((known[is_entry], np.asarray(values)[is_entry]))
    return assembled(indices, values, shape), cost


@builtin_op("CTCGreedyDecoder", outputs=_OUTPUTS, on_host=True, gradient="none")
def CTCGreedyDecoder(
    inputs: TensorLike,
    sequence_length: TensorLike,
    *,
    merge_repeated: bool = False,
    blank_index: int = -1,
    name: str | None = None,
) -> Any:
    """The parts of what `nn.ctc_greedy_decoder` returns. The shape is a NumPy array."""
    decoded, cost = _decode(inputs, sequence_length, merge_repeated, blank_index)
    is_static = all(isinstance(size, int) for size in decoded.shape)
    shape = (np if is_static else jnp).array(decoded.shape, index_dtype())
    return output_tuple(*_OUTPUTS)(decoded.indices, decoded.values, shape, cost)


@checks.public
def ctc_greedy_decoder(
    inputs: TensorLike,
    sequence_length: TensorLike,
    merge_repeated: bool = True,
    blank_index: int | None = None,
) -> tuple[list[SparseTensor], jax.Array]:
    """Each frame's likeliest class, without the repeats and then without the blanks.

    Args:
        inputs: The logits, [time, batch, classes].
        sequence_length: How many of each example's frames count.
        merge_repeated: False keeps the repeats.
        blank_index: The blank's class, by default the last.

    Returns:
        A list of one `SparseTensor` of labels, and minus the sum of each example's largest logits,
        [batch, 1]. The labels are as wide as their longest row. If the arguments are traced they
        are [batch, time], with a padding entry for each frame that gives no label.
    """
    blank = -1 if blank_index is None else blank_index
    decoded, cost = _decode(inputs, sequence_length, merge_repeated, blank)
    return [decoded], cost
