"""Splits a call's arguments or results into the arrays to trace and everything else.

It is for a function that must run on other arrays than the caller's, and so on copies of its
arguments. Any other goes through `call_in_place`.
"""

import collections
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import check_fits, checks
from tfgrads._transforms.objects.in_place import traced_within
from tfgrads._transforms.objects.wrappers import is_nnx_object

Rebuild = Callable[[Sequence[Any]], Any]
_ARRAYS = (jax.Array, np.ndarray, np.generic)


def split(tree: Any, is_taken: Callable[[Any], bool]) -> tuple[list[Any], Rebuild]:
    """Returns some leaves of `tree`, and a function that makes a copy with others in their places.

    Unlike JAX's copy, it keeps the order of a dict, and the ties between NNX objects.
    """
    taken = []

    def builder(node: Any) -> Callable[[Iterator[Any], dict[int, Any]], Any]:
        if jax.tree_util.all_leaves([node]):
            if not is_taken(node):
                return lambda values, made: node
            taken.append(node)
            return lambda values, made: next(values)
        children, structure = jax.tree.flatten(node, lambda child: child is not node)
        parts = list(map(builder, children))
        order = list(node) if type(node) in (dict, collections.defaultdict) else []
        tie = id(node) if is_nnx_object(node) else None

        def build(values: Iterator[Any], made: dict[int, Any]) -> Any:
            copy = jax.tree.unflatten(structure, [part(values, made) for part in parts])
            for key in order:
                copy[key] = copy.pop(key)
            return copy if tie is None else made.setdefault(tie, copy)

        return build

    build = builder(tree)
    return taken, lambda values: build(iter(values), {})


def split_arrays(tree: Any, numbers: bool) -> tuple[list[jax.Array], Rebuild]:
    """`split` for the arrays. `numbers` says whether Python numbers count as arrays."""
    kinds = (*_ARRAYS, *((int, float, complex) if numbers else ()))
    leaves, rebuild = split(tree, lambda leaf: isinstance(leaf, kinds))
    for leaf in leaves:
        check_fits("each argument", leaf)
    return list(map(jnp.asarray, leaves)), rebuild


def split_result(result: Any, numbers: bool) -> tuple[list[jax.Array], Rebuild]:
    """`split_arrays` within a trace, out of which no array may be left."""
    for leaf in jax.tree.leaves(result):
        if not isinstance(leaf, _ARRAYS) and traced_within(leaf):
            raise checks.BadType(
                f"f returns arrays in a {type(leaf).__name__}, which is not a pytree. Register it "
                "as one, or return a tuple or a dict."
            )
    return split_arrays(result, numbers)


def call_on_copies(name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Refuses a change to the arguments, which the caller would never see."""
    structure: Any
    before, structure = jax.tree.flatten((args, kwargs))
    result = function(*args, **kwargs)
    after, new_structure = jax.tree.flatten((args, kwargs))
    if structure != new_structure or any(map(operator.is_not, before, after)):
        raise checks.BadValue(
            f"{name} changed one of its arguments, such as a layer's moving average or random "
            "stream, and that would be lost. Return the new value, or change it outside."
        )
    return result
