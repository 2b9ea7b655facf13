"""`nn.ctc_loss`, and its form in TensorFlow 1."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks, either
from tfgrads._core.op import first_output
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.sparse_tensor import SparseTensor, check_sparse
from tfgrads._ops.nn.ctc import arguments, ops

_dense_loss = first_output(ops.dense_loss_op)
_sparse_loss = first_output(ops.sparse_loss_op)
_v1_loss = first_output(ops.ctc_loss_op)


@checks.public
def ctc_loss(
    labels: TensorLike | SparseTensor,
    logits: TensorLike,
    label_length: TensorLike | None,
    logit_length: TensorLike,
    logits_time_major: bool = True,
    unique: Any = None,
    blank_index: int | None = None,
    name: str | None = None,
) -> jax.Array:
    """Each example's -log p(labels), summed over all alignments of its labels with its frames.

    An example with no alignment has an infinite loss and a gradient of zeros.

    Args:
        labels: Classes other than the blank, as [batch, width] or a `SparseTensor` of that shape.
        logits: [time, batch, classes], before the softmax.
        label_length: How many of each example's labels count. Sparse labels do not use it.
        logit_length: How many of each example's frames count.
        logits_time_major: False for logits of [batch, time, classes].
        unique: A hint for TensorFlow's speed, which is not used.
        blank_index: The blank's class, which may count from the end. Sparse labels need it, and for
            dense ones it is 0 by default.

    Returns:
        A loss for each example.

    Example:
        >>> logits = jnp.zeros((2, 1, 2))  # Two even frames read as [1] in three ways of four.
        >>> print(jnp.exp(-nn.ctc_loss([[1]], logits, [1], [2])))
        [0.75]
    """
    checks.flags(logits_time_major=logits_time_major)
    x = _by_time("logits", logits, logits_time_major)
    time, batch, classes = x.shape
    blank = arguments.as_blank(0 if blank_index is None else blank_index, classes)
    frames = _lengths("logit_length", logit_length, batch, time)
    if isinstance(labels, SparseTensor):
        if blank_index is None:
            raise checks.BadValue("blank_index must be given with sparse labels, got None.")
        values, size = _entries(labels, x, blank)
        return _sparse_loss(x, labels.indices, values, frames, blank=blank, size=size)

    rows = as_indices("labels", as_array("labels", labels))
    _check_rows(rows.shape, batch)
    lengths = _lengths("label_length", label_length, batch, rows.shape[1])
    known, counts = arguments.concrete_integers(labels, 2), checks.concrete(label_length)
    if known is not None and counts is not None:
        is_used = np.arange(rows.shape[1]) < counts[:, None]
        arguments.check_labels("labels", known, is_used, classes, blank)
    return _dense_loss(x, rows, lengths, frames, blank=blank)


@checks.public
def ctc_loss_v1(
    labels: SparseTensor,
    inputs: TensorLike | None = None,
    sequence_length: TensorLike | None = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: TensorLike | None = None,
) -> jax.Array:
    """As `nn.ctc_loss`, for sparse labels and with the last class as the blank.

    Args:
        labels: A `SparseTensor` of [batch, width]. Values from the blank up may fill a row's end.
        inputs: The logits, [time, batch, classes].
        sequence_length: How many of each example's frames count.
        preprocess_collapse_repeated: Drops each label that repeats the one before it.
        ctc_merge_repeated: False reads a class in consecutive frames as so many labels.
        ignore_longer_outputs_than_inputs: Gives a loss of 0, not infinity, to an example with more
            labels than frames.
        time_major: False for logits of [batch, time, classes].
        logits: Another name for `inputs`.

    Returns:
        A loss for each example.
    """
    check_sparse("labels", labels)
    checks.flags(time_major=time_major)
    x = _by_time("inputs", either(inputs=inputs, logits=logits), time_major)
    _check_rows(labels.dense_shape, x.shape[1])
    return _v1_loss(
        x,
        labels.indices,
        labels.values,
        sequence_length,
        preprocess_collapse_repeated=preprocess_collapse_repeated,
        ctc_merge_repeated=ctc_merge_repeated,
        ignore_longer_outputs_than_inputs=ignore_longer_outputs_than_inputs,
        size=labels.dense_shape[1],
    )


def _by_time(argument: str, logits: Any, is_time_major: bool) -> jax.Array:
    arguments.check_logits(argument, x := as_array(argument, logits))
    return x if is_time_major else jnp.swapaxes(x, 0, 1)


def _lengths(argument: str, value: Any, batch: int, most: int) -> jax.Array:
    lengths = arguments.as_lengths(argument, as_array(argument, value), batch)
    checks.indices_in_range(argument, value, most + 1)
    return lengths


def _check_rows(shape: tuple[int, ...], batch: int) -> None:
    if len(shape) != 2 or shape[0] != batch:
        raise checks.BadValue(
            f"labels must be a matrix with a row for each of {batch} examples, got shape {shape}."
        )


def _entries(labels: SparseTensor, logits: jax.Array, blank: int) -> tuple[jax.Array, int]:
    """The checked values, and the most that one example can have."""
    _check_rows(labels.dense_shape, logits.shape[1])
    names = "the indices of labels", "labels"
    longest = arguments.check_entries(names, labels.indices, labels.values, logits.shape, blank)
    return as_indices("labels", labels.values), longest or labels.dense_shape[1]
