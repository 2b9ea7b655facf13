"""Lets Flax NNX objects change inside a trace, as they do inside NNX's own transforms."""

from collections.abc import Callable
from typing import Any

import jax
from flax import nnx

from tfgrads._core.tracing import replaced

_TAG = "tfgrads"


def keeping_changes(
    traced: Callable[[Callable[[], Any]], Any], function: Callable[[Any], Any], tree: Any
) -> Any:
    """`traced(lambda: function(tree))`. The function gets copies, whose changes are copied back."""
    leaves, structure = jax.tree.flatten(tree, _is_stateful)
    positions = [i for i, leaf in enumerate(leaves) if _is_stateful(leaf)]
    if not positions:
        return traced(lambda: function(tree))

    def split(objects: Any) -> Any:
        with nnx.split_context(_TAG) as context:
            return context.split(objects)

    def merged(parts: Any, is_inner: bool) -> Any:
        with nnx.merge_context(_TAG, is_inner) as context:
            return context.merge(*parts)

    def on_copies() -> Any:
        copies = merged(parts, is_inner=True)
        before = _snapshot(copies)
        result = function(jax.tree.unflatten(structure, replaced(leaves, positions, copies)))
        after = _snapshot(copies)
        is_same = before[0] == after[0] and all(a is b for a, b in zip(before[1], after[1]))
        return result, None if is_same else split(copies)

    with nnx.update_context(_TAG):
        parts = split([leaves[i] for i in positions])
        result, changed = traced(on_copies)
        if changed:  # A model from outside an enclosing transform may be read, but not written.
            merged(changed, is_inner=False)
    return result


def _snapshot(objects: Any) -> tuple[Any, list[Any]]:
    graph, state = nnx.split(objects)
    return graph, jax.tree.leaves(state)


def _is_stateful(leaf: Any) -> bool:
    return isinstance(leaf, nnx.Pytree | nnx.Variable)
