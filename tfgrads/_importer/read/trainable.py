"""Which variables of a SavedModel Keras would train."""

from collections.abc import Callable, Mapping
from typing import Any

from tfgrads._importer.graph.nodes import post_order


def left_out(root: Any, children: Callable[[Any], Mapping[str, Any]]) -> set[Any]:
    """The objects within a model that are not among its `trainable_variables`.

    A variable's own flag does not tell: it is True in a frozen layer, and for a recurrent state.
    """

    def within(name: Any) -> Any:
        return children(name).values()

    def outside_models(name: Any) -> Any:
        return () if "trainable_variables" in children(name) else within(name)

    models = [m for m in post_order([root], outside_models) if "trainable_variables" in children(m)]
    listed = {x for model in models for x in within(children(model)["trainable_variables"])}
    return set(post_order(models, within)) - set(post_order(listed, within))
