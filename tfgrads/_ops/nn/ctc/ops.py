"""The ops CTCLoss and CTCLossV2, and the two behind `nn.ctc_loss`, which take any blank."""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, OpFunction, WithSaved, builtin_op, gradient_of, saved_by
from tfgrads._core.arguments import checks, shape_of
from tfgrads._core.operation import derived_gradient
from tfgrads._jax.tracing import min_dim
from tfgrads._ops._common.indexing import as_indices, spoiled
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import integer
from tfgrads._ops._common.sparse_tensor import as_coordinates
from tfgrads._ops.nn.ctc.arguments import as_lengths, check_entries, check_logits
from tfgrads._ops.nn.ctc.loss import loss_and_gradient, sharded_by_example
from tfgrads._ops.nn.ctc.sparse_labels import as_rows

_loss_op = functools.partial(builtin_op, outputs=("loss", "gradient"))


def _of_entries(
    logits: jax.Array,
    indices: jax.Array,
    values: jax.Array,
    frames: jax.Array,
    *,
    blank: int,
    size: int | None,
    fillers: bool = False,
    collapse: bool = False,
    merge: bool = True,
    ignore_longer: bool = False,
) -> tuple[jax.Array, ...]:
    time, batch, _ = logits.shape
    # An example with more labels than frames has no alignment, so no row need be longer.
    width = min_dim(min_dim(time, values.size), time if size is None else size)
    rows = as_rows(indices, values, batch, width, collapse, blank if fillers else None)
    is_valid = rows.is_valid & (frames >= 0) & (frames <= time)
    is_valid &= True if size is None else rows.lengths <= size
    is_ignored = ignore_longer & (rows.entries > frames)
    is_too_long = ~is_ignored & (rows.lengths > frames)
    is_run = ~is_ignored & ~is_too_long
    lengths, frames = jnp.where(is_run, rows.lengths, 0), jnp.where(is_run, frames, 0)
    loss, gradient, is_valid, is_possible = loss_and_gradient(
        logits, rows.labels, lengths, frames, is_valid, blank=blank, merge=merge
    )
    return loss + jnp.where(is_too_long, jnp.inf, 0), gradient, is_valid, is_possible & ~is_too_long


def _define(op_type: str, is_blank_last: bool, doc: str) -> OpFunction:
    def prepare(arguments: dict[str, Any]) -> None:
        if len(shape := shape_of(arguments["inputs"])) != 3 or shape[2] == 0:
            return
        checks.indices_in_range("sequence_length", arguments["sequence_length"], shape[0] + 1)
        names, blank = ("labels_indices", "labels_values"), shape[2] - 1 if is_blank_last else 0
        indices, values = map(arguments.get, names)
        longest, size = (
            check_entries(names, indices, values, shape, blank, is_blank_last),
            arguments["size"],
        )
        arguments["size"] = longest if size is None else integer("size", size, least=longest or 0)

    def forward(
        inputs: jax.Array,
        labels_indices: jax.Array,
        labels_values: jax.Array,
        sequence_length: jax.Array,
        *,
        preprocess_collapse_repeated: bool = False,
        ctc_merge_repeated: bool = True,
        ignore_longer_outputs_than_inputs: bool = False,
        size: int | None = None,
    ) -> WithSaved:
        checks.flags(
            preprocess_collapse_repeated=preprocess_collapse_repeated,
            ctc_merge_repeated=ctc_merge_repeated,
            ignore_longer_outputs_than_inputs=ignore_longer_outputs_than_inputs,
        )
        check_logits("inputs", inputs)
        time, batch, classes = inputs.shape
        indices = as_coordinates("labels_indices", labels_indices, (batch, time))
        checks.shape("labels_values", labels_values, indices.shape[:1], "one per row of indices")
        function = functools.partial(
            _of_entries,
            blank=classes - 1 if is_blank_last else 0,
            size=size,
            fillers=is_blank_last,
            collapse=bool(preprocess_collapse_repeated),
            merge=ctc_merge_repeated,
            ignore_longer=bool(ignore_longer_outputs_than_inputs),
        )
        values = as_indices("labels_values", labels_values)
        frames = as_lengths("sequence_length", sequence_length, batch)
        return sharded_by_example(function, inputs, indices, values, frames)

    forward.__doc__ = doc
    integers = ("labels_indices", "labels_values", "sequence_length")
    return _loss_op(op_type, own_dtype=integers, prepare=prepare, sized_by="size")(forward)


ctc_loss_op = _define(
    "CTCLoss",
    is_blank_last=True,
    doc="""The CTC loss of logits whose last class is the blank, and its gradient.

    See `compat.v1.nn.ctc_loss`. `size` is the most labels that an example has. It only saves time
    and memory, where the indices are traced.
    """,
)
_define("CTCLossV2", is_blank_last=False, doc="CTCLoss with class 0 as the blank.")


@_loss_op("_SparseCTCLoss", own_dtype=("indices", "values", "frames"), listed=False)
def sparse_loss_op(
    logits: jax.Array,
    indices: jax.Array,
    values: jax.Array,
    frames: jax.Array,
    *,
    blank: int,
    size: int,
) -> WithSaved:
    function = functools.partial(_of_entries, blank=blank, size=size)
    return sharded_by_example(function, logits, indices, values, frames)


@_loss_op("_DenseCTCLoss", own_dtype=("labels", "lengths", "frames"), listed=False)
def dense_loss_op(
    logits: jax.Array, labels: jax.Array, lengths: jax.Array, frames: jax.Array, *, blank: int
) -> WithSaved:
    function = functools.partial(loss_and_gradient, blank=blank)
    return sharded_by_example(function, logits, labels, lengths, frames)


@gradient_of("CTCLoss", "CTCLossV2", "_SparseCTCLoss", "_DenseCTCLoss")
def _ctc_loss_gradient(
    op: Operation, loss_grad: jax.Array | None, gradient_grad: jax.Array | None
) -> list[Any]:
    is_valid, is_possible = saved_by(op)
    terms = []
    if loss_grad is not None:
        # What follows an infinite loss may send back NaN, which must not reach shared weights.
        scale = spoiled(jnp.where(is_possible | ~is_valid, widened(loss_grad), 0), is_valid)
        terms.append(scale[:, None] * jnp.where(is_valid[:, None], op.outputs[1], 0))
    if gradient_grad is not None:
        terms.append(derived_gradient(op, None, gradient_grad)[0])
    return [sum(terms[1:], terms[0]), None, None, None]
