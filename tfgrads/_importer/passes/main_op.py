"""The step that TensorFlow runs after it has restored a SavedModel's variables."""

from collections.abc import Collection, Mapping

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._importer.graph.graphs import CALLS, Graph
from tfgrads._importer.graph.nodes import Body, post_order
from tfgrads._importer.passes.build import Builder
from tfgrads._importer.read.meta_graph import StoredModel
from tfgrads._importer.run.interpreter import Frame

# None of these makes a value larger than the variable that it goes to, so loading stays bounded.
_ALLOWED = {
    *("Const", "Fill", "Identity", "NoOp", "_Variable", "ReadVariableOp", *CALLS),
    *("Add", "AddV2", "Sub", "Mul", "RealDiv", "Neg", "Cast"),
    *(f"Assign{kind}{end}" for kind in ("", "Add", "Sub") for end in ("", "VariableOp")),
}


def assignments(source: StoredModel, variables: Collection[str]) -> Graph:
    """The part of it that writes these variables. Tables are filled where they are used."""

    def members(name: str) -> list[str]:
        return [*op.controls] if (op := source.op(name)).type == "NoOp" else []

    def graph_of(names: list[str]) -> Graph:
        return Builder(source, with_rules=False).graph(Body([], [], source.op, names))

    steps = [name for name in post_order(source.main_ops(), members) if not members(name)]
    graph = graph_of([name for name in steps if not graph_of([name]).written.isdisjoint(variables)])
    if others := sorted({node.op for node in graph.all_nodes()} - _ALLOWED):
        raise NotImplementedError(
            f"load: the SavedModel's main_op sets the variables {sorted(graph.written)[:3]} with "
            f"{others}, which loading does not run. Open it with TensorFlow, and save it again "
            "without a main_op."
        )
    graph.check_importable("load")
    return graph


def after(graph: Graph, values: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The new values of the variables that it writes."""

    def run(values: dict[str, jax.Array]) -> dict[str, jax.Array]:
        (frame := Frame(values, None, is_taken=True)).run(graph, [])
        return {name: frame.variables[name] for name in graph.written}

    if not graph.nodes:
        return {}
    with jax.enable_x64():
        held = {name: jnp.asarray(np.array(values[name])) for name in graph.variables}
        return jax.tree.map(np.array, jax.jit(run)(held))
