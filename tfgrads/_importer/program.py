"""How the arguments of a call become the inputs of a graph."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks, tracing
from tfgrads._core.arguments import as_array, is_typed
from tfgrads._importer.graph import Graph


class Spec(NamedTuple):
    shape: tuple[int | None, ...] | None  # None stands for any size, or any rank.
    dtype: np.dtype | None  # None for the output of a custom op.

    def admits(self, shape: Sequence[int]) -> bool:
        if self.shape is None:
            return True
        return len(shape) == len(self.shape) and all(
            m in (None, n) for m, n in zip(self.shape, shape)
        )


@dataclasses.dataclass(frozen=True)
class Program:
    graph: Graph
    specs: Sequence[Spec]
    structure: Any  # Of the result.


@dataclasses.dataclass(frozen=True)
class Signature:
    """The structure of the arguments. As in `tf.function`, all but the arrays are fixed."""

    structure: Any
    names: Sequence[str]
    fixed: Sequence[Any]  # A value per leaf, or None for an array.

    @classmethod
    def of(
        cls, args: tuple[Any, ...], kwargs: Mapping[str, Any], is_array: Callable[[Any], bool]
    ) -> tuple["Signature", list[Any]]:
        leaves, structure = jax.tree.flatten_with_path((args, kwargs))
        names = [
            ("args", "kwargs")[path[0].idx] + jax.tree_util.keystr(path[1:]) for path, _ in leaves
        ]
        fixed = [None if is_array(x) else x for _, x in leaves]
        return cls(structure, names, fixed), [x for _, x in leaves if is_array(x)]

    @property
    def arrays(self) -> list[int]:
        return [i for i, value in enumerate(self.fixed) if value is None]

    def renamed(self, names: Sequence[str]) -> "Signature":
        return dataclasses.replace(self, names=names)

    def arguments(self, arrays: Sequence[Any]) -> Any:
        return jax.tree.unflatten(self.structure, tracing.replaced(self.fixed, self.arrays, arrays))

    def inputs(
        self, args: tuple[Any, ...], kwargs: Mapping[str, Any], specs: Sequence[Spec]
    ) -> list[jax.Array]:
        """The arrays among these arguments. Keywords that hold no array may be left out."""
        _, example = jax.tree.unflatten(self.structure, self.names)
        _, defaults = jax.tree.unflatten(self.structure, self.fixed)
        arrays = {self.names[i] for i in self.arrays}
        optional = {
            k: v for k, v in defaults.items() if arrays.isdisjoint(jax.tree.leaves(example[k]))
        }
        try:
            leaves = self.structure.flatten_up_to((args, {**optional, **kwargs}))
        except ValueError:
            if not self.names or not self.names[0].startswith(("args[", "kwargs[")):
                raise checks.BadValue(
                    f"the graph takes the positional arguments {list(self.names)}, got "
                    f"{len(args)} and the keywords {sorted(kwargs)}."
                ) from None
            raise checks.BadValue(
                f"the arguments must be structured like the examples, {self.structure}, "
                f"got {jax.tree.structure((args, kwargs))}."
            ) from None
        for name, value, given in zip(self.names, self.fixed, leaves):
            if value is not None and (isinstance(given, jax.core.Tracer) or np.any(given != value)):
                raise checks.BadValue(
                    f"{name} is fixed in the graph as {value!r}, got {given!r:.80}. To vary it, "
                    "give an array as its example."
                )
        return [_input(self.names[i], leaves[i], spec) for i, spec in zip(self.arrays, specs)]


def _input(name: str, value: Any, spec: Spec) -> jax.Array:
    if spec.dtype is None:
        return as_array(name, value)
    dtype = jax.dtypes.canonicalize_dtype(spec.dtype)
    x = as_array(name, value, None if is_typed(value) else dtype)
    if x.dtype != dtype:
        raise checks.BadType(f"{name} must have dtype {dtype}, got {x.dtype}.")
    return jnp.asarray(x) if isinstance(x, np.ndarray) else x
