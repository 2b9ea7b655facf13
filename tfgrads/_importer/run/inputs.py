"""How the arguments of a call become the inputs of a graph."""

import contextlib
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import as_array, checks, is_typed
from tfgrads._importer.graph.graphs import Graph
from tfgrads._importer.run import folding
from tfgrads._importer.run.widths import Widths, widths_of
from tfgrads._jax import tracing


@dataclasses.dataclass(frozen=True, repr=False)
class Spec:
    shape: tuple[int | None, ...] | None  # None stands for any size, or any rank.
    dtype: np.dtype | None  # None for the output of a custom op.

    def __repr__(self) -> str:
        sizes = "..." if self.shape is None else ", ".join(map(str, self.shape))
        return f"{'unknown' if self.dtype is None else self.dtype}[{sizes}]"

    def admits(self, shape: Sequence[int]) -> bool:
        if self.shape is None:
            return True
        return len(shape) == len(self.shape) and all(
            m in (None, n) for m, n in zip(self.shape, shape)
        )


@dataclasses.dataclass(frozen=True)
class Program:
    graph: Graph
    specs: Sequence[Spec] = ()
    structure: Any = None  # Of the result.
    results: Mapping[str, Spec] = dataclasses.field(default_factory=dict)
    widths: Widths = dataclasses.field(default_factory=Widths)

    def measured(self, variables: Mapping[str, np.ndarray]) -> "Program":
        """With the widths that it needs, for these values from TensorFlow."""
        widths = widths_of(self.graph, [spec.dtype for spec in self.specs], variables)
        return dataclasses.replace(self, widths=widths)


@dataclasses.dataclass(frozen=True)
class Signature:
    """The structure of the arguments. As in `tf.function`, all but the arrays are fixed."""

    structure: Any
    names: Sequence[str]
    fixed: Sequence[Any]  # A value per leaf, or None for an array.
    defaults: Mapping[str, Any] | None = None  # Of a SavedModel's, whose names are keywords.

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

    def by_position(
        self, args: tuple[Any, ...], kwargs: Mapping[str, Any], key: Any
    ) -> tuple[tuple[Any, ...], Mapping[str, Any], Any]:
        """A SavedModel's keywords may also come as one dict, which lets one be called "key"."""
        if self.defaults is None:
            return args, kwargs, key
        if len(args) == 1 and isinstance(args[0], Mapping):
            kwargs, args = {**args[0], **kwargs}, args[1:]
        elif len(args) == len(self.names) == 1 and not kwargs:
            kwargs, args = {self.names[0]: args[0]}, args[1:]
        elif "key" in self.names and key is not None:
            key, kwargs = None, {**kwargs, "key": key}
        inputs = {**self.defaults, **kwargs}
        if args or inputs.keys() != {*self.names}:
            raise checks.BadValue(
                f"the signature takes the keywords {list(self.names)}, got {sorted(kwargs)}"
                + f" and {len(args)} positional arguments" * bool(args)
                + "."
            )
        return tuple(inputs[name] for name in self.names), {}, key

    def arguments(self, arrays: Sequence[Any]) -> Any:
        return jax.tree.unflatten(self.structure, tracing.replaced(self.fixed, self.arrays, arrays))

    def inputs(
        self, args: tuple[Any, ...], kwargs: Mapping[str, Any], specs: Sequence[Spec]
    ) -> list[Any]:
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
            if value is not None and (isinstance(given, tracing.Tracer) or np.any(given != value)):
                raise checks.BadValue(
                    f"{name} is fixed in the graph as {value!r}, got {given!r:.80}. To vary it, "
                    "give an array as its example."
                )
        return [_input(self.names[i], leaves[i], spec) for i, spec in zip(self.arrays, specs)]


def _input(name: str, value: Any, spec: Spec) -> Any:
    """A Python or NumPy value stays one under jit, and a float64 keeps all its digits."""
    if spec.dtype is None:
        return as_array(name, value)
    dtype = jax.dtypes.canonicalize_dtype(spec.dtype)
    is_constant = folding.is_constant(value)
    with tracing.outside_all_transforms() if is_constant else contextlib.nullcontext():
        x = as_array(name, value, None if is_typed(value) else dtype)
    if x.dtype not in (dtype, spec.dtype):
        raise checks.BadType(f"{name} must have dtype {dtype}, got {x.dtype}.")
    if is_constant and (tracing.is_compiling() or (dtype != spec.dtype and dtype.kind in "fc")):
        return np.array(value, spec.dtype)
    if x.dtype != dtype and dtype.kind in "iu":  # A long result of another import.
        if (known := checks.concrete(x)) is None:
            raise checks.BadType(f"{name} must have dtype {dtype} without x64 mode, got {x.dtype}.")
        return jnp.asarray(as_array(name, known))
    return jnp.asarray(x) if isinstance(x, np.ndarray) else x
