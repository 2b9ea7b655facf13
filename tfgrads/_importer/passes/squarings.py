"""Bounds the loop of `tf.linalg.expm`, so that it has a gradient under jit."""

import dataclasses

import jax.numpy as jnp
import numpy as np

from tfgrads._importer.graph.graphs import LOOPS, Graph, Node


def with_bounded_squarings(graph: Graph) -> Graph:
    return dataclasses.replace(graph, nodes=[_bounded(graph, node) for node in graph.nodes])


def _bounded(graph: Graph, loop: Node) -> Node:
    """A loop that counts up from 0 to the binary logarithm of a finite float takes few steps."""
    if loop.op not in LOOPS or loop.problem or "matrix_exponential" not in loop.name:
        return loop
    makers = (graph.makers.get(graph.source(x)) for x in loop.inputs[0])
    limits = [node for node in makers if node and node.op == "Max"]
    if len(limits) != 1 or not any(x.op == "IsFinite" for x in graph.nodes):
        return loop
    steps = jnp.finfo(np.dtype(limits[0].types[0])).maxexp
    return dataclasses.replace(loop, attrs={**loop.attrs, "most_steps": int(steps)})
