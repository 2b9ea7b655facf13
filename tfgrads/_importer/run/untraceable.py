"""Where a size that depends on data stops jit, finds the cut that leaves it out."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import registry
from tfgrads._importer.graph import advice, inlining
from tfgrads._importer.graph.graphs import Graph, Node
from tfgrads._importer.run import padded
from tfgrads._importer.run.inputs import Spec
from tfgrads._importer.run.interpreter import Frame
from tfgrads._jax import tracing


def add_cut(
    error: Exception, graph: Graph, specs: Mapping[str, Spec], inputs: Sequence[Any]
) -> None:
    is_about_sizes = len(error.args) == 1 and any(word in str(error) for word in ("jit", "traced"))
    if not is_about_sizes or not tracing.is_compiling():
        return
    opened, bad = inlining.inlined(graph), list[Node]()
    jax.eval_shape(lambda: bad.extend(_untraceable(opened, specs, inputs)))
    sizes = {name: math.prod(spec.shape or ()) for name, spec in specs.items()}  # type: ignore[arg-type]
    if bad and (cut := advice.around(opened, bad, sizes)):
        error.args = (f"{error} This cut for load leaves out such sizes: {cut}",)


def _untraceable(graph: Graph, specs: Mapping[str, Any], inputs: Sequence[Any]) -> list[Node]:
    """Those that fail or give a padded array, and those behind them that may do so."""
    variables = {
        name: jnp.zeros(spec.shape, jax.dtypes.canonicalize_dtype(spec.dtype))
        for name, spec in specs.items()
    }
    frame, bad = Frame(variables, jax.random.key(0), True), []
    values: dict[Any, Any] = dict(zip(graph.inputs, inputs)) | {None: None}
    for node in graph.nodes:
        if not all(x in values for x in node.reads):
            inner = [node, *(x for function in node.functions for x in function.all_nodes())]
            definitions = (registry.DEFINITIONS.get(x.op) for x in inner if x.op != "Range")
            bad += [node] * any(x and x.sized_by for x in definitions)
            continue
        try:
            frame.run_node(node, values)
        except (ValueError, TypeError):
            bad.append(node)
        else:
            bad += [node] * any(isinstance(values[y], padded.Padded) for y in node.outputs)
    return bad
