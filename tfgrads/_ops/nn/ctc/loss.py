"""The CTC loss of padded rows of labels, and its gradient."""

import functools

import jax
import jax.numpy as jnp

from tfgrads._core import WithSaved
from tfgrads._jax.tracing import max_dim, spec_of
from tfgrads._ops._common.indexing import nan_unless
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import padded
from tfgrads._ops._common.sharding import left_to_xla
from tfgrads._ops.nn.ctc.columns import add_to_columns, take_columns
from tfgrads._ops.nn.ctc.lattice import sum_over_alignments
from tfgrads._ops.nn.ctc.scaled import LOG_ZERO

_LANES = 8  # Rows are padded to whole vectors, since a CPU takes the remainder one by one.


def sharded_by_example(
    function: functools.partial, logits: jax.Array, *others: jax.Array
) -> WithSaved:
    """Calls a function that ends in `loss_and_gradient`. Its results are sharded as the logits."""
    whole, batch = jax.P(*spec_of(logits)), jax.P(spec_of(logits)[1])
    loss, gradient, *flags = left_to_xla((batch, whole, batch, batch), function, logits, *others)
    return WithSaved((loss, gradient), flags)


def loss_and_gradient(
    logits: jax.Array,
    labels: jax.Array,
    lengths: jax.Array,
    frames: jax.Array,
    is_valid: jax.Array | bool = True,
    *,
    blank: int,
    merge: bool = True,
) -> tuple[jax.Array, ...]:
    """The loss, its gradient, and whether each example is valid and has an alignment.

    The gradient is the softmax less each class's probability given the labels: equation 16 of
    Graves et al. (2006).

    Args:
        logits: [time, batch, classes].
        labels: [batch, width].
        lengths: How many of each example's labels count.
        frames: How many of each example's frames count.
        is_valid: False for an example with a fault that these arguments no longer show.
        blank: The blank's class, counted from the front.
        merge: Whether a class in consecutive frames is one label.
    """
    (time, _, classes), width = logits.shape, labels.shape[1]
    is_label = (labels >= 0) & (labels < classes) & (labels != blank)
    is_valid &= (is_label | (jnp.arange(width) >= lengths[:, None])).all(1)
    is_valid &= (lengths >= 0) & (lengths <= width) & (frames >= 0) & (frames <= time)
    labels = jnp.where(is_label, labels, blank).astype(jnp.int32)
    vectors = max_dim((width + _LANES - 1) // _LANES, 1)
    labels = padded(labels, [(0, vectors * _LANES - width)], blank)
    columns = padded(labels, [(1, 0)], blank)

    # A frame past the end holds a blank for certain, and so changes nothing.
    is_frame = (jnp.arange(time)[:, None] < frames)[..., None]
    is_used = is_frame & (jnp.arange(labels.shape[1]) < lengths[:, None])
    x = jnp.where(is_frame, widened(logits), 0)
    x = jnp.maximum(x - jax.lax.stop_gradient(x).max(2, keepdims=True), LOG_ZERO)
    weights = take_columns(x, columns)
    log_total, *visits = sum_over_alignments(
        weights[..., :1],
        jnp.where(is_used, weights[..., 1:], LOG_ZERO),
        lengths.astype(jnp.int32),
        labels[:, 1:] != labels[:, :-1] if merge else None,
    )

    # The softmax's denominators are the same for every alignment, so they come last.
    totals = jnp.exp(x).sum(2, keepdims=True)
    loss = jnp.maximum(jnp.where(is_frame, jnp.log(totals), 0).sum((0, 2)) - log_total, 0)
    is_possible = loss != jnp.inf
    gradient = add_to_columns(jnp.exp(x) / totals, columns, -jnp.concatenate(visits, 2))
    gradient = jnp.where(is_frame & is_possible[:, None], gradient, 0)
    return (
        nan_unless(is_valid, loss.astype(logits.dtype)),
        nan_unless(jnp.expand_dims(is_valid, 1), gradient.astype(logits.dtype)),
        jnp.asarray(is_valid),
        is_possible,
    )
