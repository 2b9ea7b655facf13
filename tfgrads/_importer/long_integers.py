"""Finds the 64-bit arithmetic that could wrap round, since without x64 mode JAX does it in 32."""

from collections.abc import Iterator

import numpy as np

from tfgrads._importer.folding import FOLDED_INTEGERS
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
_COPIES = ("Identity", "Cast", "StridedSlice", "Reshape")
_SMALL_STEP = 2**16  # A counter or an offset.


def at_risk(graph: Graph) -> Iterator[Node]:
    """What follows from constants and shapes is computed in 64 bits, and is no risk."""
    exact: dict[str, float] = {}  # With how large each is taken to be.
    for node in graph.nodes:
        for inner in node.graphs:
            yield from at_risk(inner)
        inputs = flat(node.inputs)
        if node.op == "Const":
            value = node.attrs["value"]
            if value.size <= FOLDED_INTEGERS and value.dtype != object:
                exact[node.outputs[0]] = np.abs(value.astype(complex)).max(initial=0)
        elif node.op in _SHAPES:
            exact |= dict.fromkeys(node.outputs, _SMALL_STEP)
        elif inputs and not node.is_random and all(x in exact for x in inputs):
            exact |= dict.fromkeys(node.outputs, exact[inputs[0]] if node.op in _COPIES else np.inf)
        elif node.types and node.types[0] in ("int64", "uint64"):
            smallest = min((exact.get(x, np.inf) for x in inputs), default=np.inf)
            yield from [node] if _can_grow(node, graph, smallest) else []


def _can_grow(node: Node, graph: Graph, smallest_input: float) -> bool:
    if node.op == "Cast":  # From a float that may be large, or an unsigned integer.
        return node.source_type.startswith(("float32", "float64", "bfloat", "uint32"))
    if node.op in ("Sum", "Cumsum"):  # Unless it counts.
        maker = graph.makers.get(graph.source(node.inputs[0]))
        return maker is None or maker.source_type != "bool"
    if node.op in _SUMS or node.op == "Mul":
        return smallest_input > (1 if node.op == "Mul" else _SMALL_STEP)
    return node.op in _GROWING
