"""Along `axis_name` the classes must be split, and nothing else."""

from collections.abc import Hashable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import checks, shape_of
from tfgrads._jax.tracing import varying_axes


def check_split(axis_name: Hashable, arguments: dict[str, Any]) -> None:
    """Reads the types of a `shard_map`. They say nothing with `check_vma=False`, or under pmap."""
    for axis in filter(_is_typed, _shared_axes(axis_name)):
        for argument in ("labels", "inputs"):
            if _varies(arguments[argument], axis):
                raise checks.BadValue(
                    f"{argument} must be the same on all devices along axis_name={axis!r}, which "
                    "splits the classes. If that axis splits the tokens, leave axis_name out. If "
                    "it splits both, use jax.lax.all_gather(..., to='invarying')."
                )
        for argument in ("weights", "biases"):
            if shape_of(arguments[argument]) != (0,) and not _varies(arguments[argument], axis):
                raise checks.BadValue(
                    f"{argument} must be split by class along axis_name={axis!r}, but all its "
                    "devices have the same. Split the first axis, or leave axis_name out."
                )


def spoiled_if_labels_differ(loss: jax.Array, labels: jax.Array, axis_name: Hashable) -> jax.Array:
    """Where the types say nothing, tokens that are split give NaN, as a bad traced label does."""
    if axes := tuple(axis for axis in _shared_axes(axis_name) if not _is_typed(axis)):
        loss *= jnp.where((labels == jax.lax.pmax(labels, axes)).all(), 1, jnp.nan)
    return loss


def _shared_axes(axis_name: Hashable) -> list[Hashable]:
    axes = axis_name if isinstance(axis_name, tuple) else (axis_name,)
    return [axis for axis in axes if jax.lax.axis_size(axis) > 1]


def _is_typed(axis: Hashable) -> bool:
    return _varies(jax.lax.axis_index(axis), axis)


def _varies(x: Any, axis: Hashable) -> bool:
    return isinstance(x, jax.Array) and axis in varying_axes(jax.typeof(x))
