"""The ops that treat each row alone, and those that reduce the rows."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import registry
from tfgrads._importer.graph.graphs import Node
from tfgrads._importer.graph.nodes import flat
from tfgrads._importer.run.padded.arrays import Padded
from tfgrads._importer.run.padded.layout import Run, resolved

ELEMENTWISE = frozenset(
    """Cast StopGradient ZerosLike OnesLike Neg Abs Sign Square Sqrt Rsqrt Exp Log Log1p Relu Relu6
    Elu Selu LeakyRelu Sigmoid Tanh Softplus Erf Add AddV2 AddN Sub Mul RealDiv Div DivNoNan Pow
    Maximum Minimum SquaredDifference FloorDiv FloorMod Equal NotEqual Less LessEqual Greater
    GreaterEqual LogicalAnd LogicalOr LogicalNot SelectV2 ClipByValue""".split()  # noqa: SIM905
)
REDUCTIONS = ("Sum", "Mean", "Prod", "Max", "Min")


def aligned(operands: Sequence[Any], run: Any, broadcasts: bool = True) -> Any:
    """`run` of operands that must be equally long. If a plain one has that length, so do all."""
    padded = [x for x in flat(operands) if isinstance(x, Padded)]
    plain = [x for x in flat(operands) if not isinstance(x, Padded)]
    rank = padded[0].rows.ndim
    if any(x.ndim > rank for x in plain) or any(x.rows.ndim != rank for x in padded):
        raise padded[0].refusal()
    known = [len(x) for x in plain if x.ndim == rank and (len(x) != 1 or not broadcasts)]
    room = max(len(x.rows) for x in padded)

    def rows(x: Any) -> Any:
        return (
            x if not isinstance(x, Padded) else resolved(x, known[0]) if known else x.repeated(room)
        )

    (y,) = run(*jax.tree.map(rows, operands))
    size = functools.reduce(jnp.maximum, (x.size for x in padded))
    return y if known else padded[0].like(y, size=size)


def keeps_rows(node: Node, x: Padded, others: Sequence[Any]) -> bool:
    """Whether the op takes each row of its first argument to the same row of its result."""
    attrs, rank = node.attrs, x.rows.ndim
    if any(isinstance(other, Padded) for other in flat(others)):
        return False
    if node.op == "StridedSlice":
        special = attrs["ellipsis_mask"] | attrs["new_axis_mask"] | attrs["shrink_axis_mask"]
        is_whole = attrs["begin_mask"] & attrs["end_mask"] & ~special & 1
        return bool(is_whole) and isinstance(others[2], np.ndarray) and others[2][0] == 1
    if node.op in (*REDUCTIONS, "ExpandDims", "Squeeze"):
        axes = np.array(attrs["axis"]) if node.op == "Squeeze" else others[0]
        is_known = isinstance(axes, np.ndarray) and axes.size > 0
        return is_known and bool((axes % (rank + (node.op == "ExpandDims"))).all())
    if node.op == "MatMul":
        return not attrs["transpose_a"]
    return node.op in ("BiasAdd", "Softmax", "LogSoftmax", "SparseReshape") and rank > 1


def by_row(node: Node, x: Padded, others: Sequence[Any], run: Run) -> list[Any]:
    y, *rest = run(x.repeated(len(x.rows)), *others)
    is_first_column = node.op == "StridedSlice" and y.ndim == 1 and not np.any(others[0])
    return [x.like(y, spans=x.spans if is_first_column else None), *rest]


def reduced(node: Node, x: Padded, axes: Any) -> jax.Array:
    op, is_float = node.op, jnp.issubdtype(x.rows.dtype, jnp.inexact)
    low, high = (-np.inf, np.inf) if is_float else (jnp.iinfo(x.rows).min, jnp.iinfo(x.rows).max)
    rows = x.filled({"Prod": 1, "Max": low, "Min": high}.get(op, 0))
    result = registry.OPS["Sum" if op == "Mean" else op](rows, axes, **node.attrs)
    if op != "Mean":
        return result
    count = x.size * (rows.size // len(rows) // max(result.size, 1))
    return jax.lax.div(result, count.astype(result.dtype))
