"""Finds the 64-bit arithmetic that could wrap round, since without x64 mode JAX does it in 32."""

from collections.abc import Iterator

import numpy as np

from tfgrads._importer.folding import FOLDED_INTEGERS, LONG
from tfgrads._importer.formats.nodes import flat
from tfgrads._importer.graph import Graph, Node

_SUMS = ("Add", "AddV2", "Sub")
_GROWING = (
    *_SUMS,
    *("Mul", "Pow", "Square", "SquaredDifference", "LeftShift", "Bitcast", "AddN", "Cumprod"),
    *("Sum", "Prod", "Cumsum", "MatMul", "BatchMatMulV2", "BatchMatMulV3", "Einsum", "BiasAdd"),
    *("SegmentSum", "SegmentProd", "UnsortedSegmentSum", "UnsortedSegmentProd", "ScatterNd"),
)
_SHAPES = ("Shape", "ShapeN", "Size", "Rank", "VariableShape")
_SMALL_STEP = 2**16  # A counter or an offset.


def at_risk(graph: Graph) -> Iterator[Node]:
    """What follows from constants and shapes is computed in 64 bits, and is no risk."""
    exact: set[str] = set()
    for node in graph.nodes:
        for inner in node.graphs:
            yield from at_risk(inner)
        if node.op == "Const":
            exact.update(node.outputs if node.attrs["value"].size <= FOLDED_INTEGERS else ())
        elif node.op in _SHAPES or (node.inputs and exact.issuperset(flat(node.inputs))):
            exact.update(() if node.is_random else node.outputs)
        elif node.types and node.types[0] in LONG and _can_grow(node, graph):
            yield node


def _can_grow(node: Node, graph: Graph) -> bool:
    makers = [graph.makers.get(graph.source(x)) for x in flat(node.inputs)]
    if node.op == "Cast":  # From a float that may be large, or an unsigned integer.
        return node.source_type.startswith(("float32", "float64", "bfloat", "uint32"))
    if node.op in ("Sum", "Cumsum") and makers[0] and makers[0].source_type == "bool":
        return False
    constants = [maker.attrs["value"] for maker in makers if maker and maker.op == "Const"]
    largest = min(
        (np.abs(x.astype(float)).max(initial=0) for x in constants if x.size <= FOLDED_INTEGERS),
        default=np.inf,
    )
    if node.op in _SUMS or node.op == "Mul":
        return largest > (1 if node.op == "Mul" else _SMALL_STEP)
    return node.op in _GROWING
