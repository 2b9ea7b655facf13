"""The checks of CTC's arguments. Those of values see only what is concrete."""

from typing import Any

import jax
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.shapes import integer


def check_logits(argument: str, logits: jax.Array) -> None:
    checks.floating(argument, logits)
    checks.rank(argument, logits, 3)
    if logits.shape[2] == 0:
        raise checks.BadValue(f"{argument} must have a class for the blank, got {logits.shape}.")


def as_lengths(argument: str, lengths: jax.Array, batch: int) -> jax.Array:
    checks.shape(argument, lengths, (batch,), "one for each example")
    return as_indices(argument, lengths)


def as_blank(blank_index: Any, classes: int) -> int:
    blank = integer("blank_index", blank_index)
    if not -classes <= blank < classes:
        raise checks.BadValue(
            f"blank_index must be in [{-classes}, {classes}) for {classes} classes, got {blank}."
        )
    return blank % classes


def concrete_integers(value: Any, rank: int) -> np.ndarray | None:
    """None if it is traced, or so malformed that the op will refuse it."""
    try:
        array = checks.concrete(value)
    except ValueError:
        return None
    return array if array is not None and array.dtype.kind in "iu" and array.ndim == rank else None


def check_labels(argument: str, labels: np.ndarray, is_used: Any, classes: int, blank: int) -> None:
    checks.indices_in_range(argument, np.where(is_used, labels, 0), classes)
    if (is_blank := is_used & (labels == blank)).any():
        raise checks.BadValue(
            f"{argument} must not hold the blank, {blank}, got it at position "
            f"{np.argwhere(is_blank)[0].tolist()}. Leave padding out of the labels or their length."
        )


def check_entries(
    names: tuple[str, str], indices: Any, values: Any, shape: Any, blank: int, fillers: bool = False
) -> int | None:
    """Checks sparse labels as `as_rows` does. Returns the most that one example has, if known."""
    indices, values = concrete_integers(indices, 2), concrete_integers(values, 1)
    _, batch, classes = shape
    if indices is None or indices.shape[1] != 2 or not isinstance(batch, int):
        return None
    rows, columns = indices.astype(np.int64).T
    is_inside = (rows >= 0) & (rows < batch) & (columns >= 0)
    is_padding = (rows == batch) & (columns > columns.max(where=is_inside, initial=-1))
    order = np.lexsort((columns, rows))
    order = order[is_inside[order]]
    earlier, later = order[:-1], order[1:]
    follows = rows[earlier] == rows[later]
    for faults, rule in (
        (np.flatnonzero(~is_inside & ~is_padding), f"be inside a batch of {batch}"),
        (later[follows & (columns[earlier] == columns[later])], "not repeat"),
    ):
        if faults.size:
            raise checks.BadValue(f"{names[0]} must {rule}, got {indices[faults[0]].tolist()}.")
    if values is not None and len(values) == len(indices):
        is_filler = fillers & (values >= blank)
        check_labels(names[1], values, is_inside & ~is_filler, classes, blank)
        if (faults := later[follows & is_filler[earlier] & ~is_filler[later]]).size:
            raise checks.BadValue(
                f"{names[1]} of {blank} (the blank) or more end an example, got the label "
                f"{values[faults[0]]} after one, at {indices[faults[0]].tolist()}."
            )
    return int(np.bincount(rows[is_inside]).max(initial=0))
