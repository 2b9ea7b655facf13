"""The gradients of the SparseSegment ops as only the rows that were read."""

from __future__ import annotations

from typing import Any

import jax.numpy as jnp
import numpy as np

from tfgrads._core import builtin_op, output_tuple, registry
from tfgrads._core.arguments import as_array, checks
from tfgrads._core.constants import at_once
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.shapes import integer

_OUTPUTS = output_tuple("output", "sorted_unique_indices")


def _distinct(indices: Any, rows: int, size: Any) -> tuple[Any, Any]:
    """The sorted rows, and each index's place among them, which is outside them for a bad one."""
    checks.indices_in_range("indices", indices, rows)
    indices = at_once(lambda x: as_indices("indices", as_array("indices", x)), indices)
    checks.rank("indices", indices, 1)
    if (known := checks.concrete(indices)) is not None:
        unique, places = np.unique(known, return_inverse=True)
        spare = 0 if size is None else integer("size", size, least=len(unique)) - len(unique)
        return np.pad(unique, (0, spare)), places
    if size is None:
        raise checks.BadType("indices is traced. Pass size=, the most distinct ones there can be.")
    size = integer("size", size, least=0)
    unique, places = jnp.unique(indices, return_inverse=True, size=size, fill_value=0)
    return unique, jnp.where((indices >= 0) & (indices < rows), places, size)


def _define(kind: str) -> None:
    def op(
        grad: Any,
        indices: Any,
        segment_ids: Any,
        dense_output_dim0: Any,
        *,
        name: str | None = None,
        size: int | None = None,
    ) -> Any:
        unique, places = _distinct(indices, integer("dense_output_dim0", dense_output_dim0), size)
        dense_op = registry.OPS[f"SparseSegment{kind}Grad"]
        return _OUTPUTS(dense_op(grad, places, segment_ids, unique.shape[0]), unique)

    op.__name__ = f"SparseSegment{kind}GradV2"
    op.__doc__ = f"""The rows of SparseSegment{kind}Grad that `indices` names, and their numbers.

    Traced indices need `size`, the number of rows. Spare ones are zeros, numbered 0.
    """
    builtin_op(op.__name__, on_host=True, sized_by="size")(op)


for _kind in ("Sum", "Mean", "SqrtN"):
    _define(_kind)
