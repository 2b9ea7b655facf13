"""Indices as a pytree leaf on which arithmetic raises.

`jax.tree.map`, `psum` and optax treat all leaves alike, and would move integers to other rows. So
the leaf has the dtype of a random key, which is the one opaque dtype that `jax.export` can store.
JAX moves, selects, stacks and slices such an array, and computes nothing with it.
"""

import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks, freeze
from tfgrads._jax import tracing
from tfgrads._ops._common.philox import halves
from tfgrads._stored import lasting


@lasting
@dataclasses.dataclass(frozen=True)
class Layout:
    """The static part of a container.

    Attributes:
        dense_shape: The whole array's shape.
        dtype: That of the indices. None means that the leaf is the integers themselves, as in a
            stored pickle or exported program from before the leaf was opaque.
        origin: Such a leaf, and the trace in which it was handed out.
    """

    dense_shape: Any
    dtype: np.dtype | None
    origin: Any = dataclasses.field(default=None, compare=False, repr=False)


class Indices:
    """The integers and their leaf. Each is made of the other when it is first needed."""

    def __init__(self, given: Any, dtype: np.dtype | None) -> None:
        self.dtype, self._integers, self._leaf = dtype, given, given
        if dtype is not None and _has_dtype(given, jax.dtypes.prng_key):
            self._integers = None
        elif dtype is not None and _has_dtype(given, np.integer):
            # A tracer's trace may be over by the time that the leaf is wanted.
            self._leaf = _hidden(given) if isinstance(given, tracing.Tracer) else None

    @classmethod
    def of(cls, integers: Any) -> Self:
        return cls(integers, jax.dtypes.canonicalize_dtype(integers.dtype))

    @property
    def integers(self) -> Any:
        if self._integers is None and _has_dtype(self._leaf, jax.dtypes.prng_key):
            if isinstance(self._leaf, tracing.Tracer):
                return _revealed(self._leaf, self.dtype)  # Kept, it could outlive an inner trace.
            with tracing.outside_all_transforms():
                self._integers = _revealed(self._leaf, self.dtype)
        return self._integers

    @property
    def leaf(self) -> Any:
        if self._leaf is None and self._integers is not None:
            with tracing.outside_all_transforms():
                self._leaf = _hidden(self._integers)
        return self._leaf


class Indexed:
    """What `IndexedSlices` and `SparseTensor` share: values at indices, in a static shape."""

    values: jax.Array
    dense_shape: Any
    _indices: Indices

    @property
    def indices(self) -> jax.Array:
        return self._indices.integers

    @indices.setter
    def indices(self, integers: jax.Array) -> None:
        self._indices = Indices.of(integers)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.values, self.indices, self.dense_shape, self._indices.dtype

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, dict):
            state = state["values"], state["indices"], state["dense_shape"], None
        self.values, integers, self.dense_shape, dtype = state
        self._indices = Indices(integers, dtype)


def flattened(x: Indexed, order: Sequence[str]) -> tuple[list[tuple[Any, Any]], Layout]:
    leaves, dtype = {"values": x.values, "indices": x._indices.leaf}, x._indices.dtype
    is_exposed = dtype is None and _has_dtype(leaves["indices"], np.integer)
    origin = (leaves["indices"], tracing.current_trace()) if is_exposed else None
    keyed = [(jax.tree_util.GetAttrKey(name), leaves[name]) for name in order]
    return keyed, Layout(x.dense_shape, dtype, origin)


def unflattened(kind: type[Indexed], layout: Any, values: Any, indices: Any) -> Any:
    """`layout` may be only the shape. JAX puts placeholders and batches here, unchecked."""
    if not isinstance(layout, Layout):
        return _built(kind, values, Indices.of(indices), layout)
    if layout.dtype is not None and _has_dtype(indices, np.uint32) and indices.shape[-1:] == (2,):
        indices = _joined(indices, layout.dtype)  # A callback gets the leaf's words.
    if layout.origin is not None and _has_dtype(indices, np.generic):
        _check_unchanged(kind, indices, *layout.origin)
        return _built(kind, values, Indices.of(indices), layout.dense_shape)
    return _built(kind, values, Indices(indices, layout.dtype), layout.dense_shape)


def with_values(x: Indexed, values: jax.Array) -> Any:
    indices = Indices.of(x.indices) if x._indices.dtype is None else x._indices
    return _built(type(x), values, indices, x.dense_shape)


def register_for_export(kind: type[Indexed]) -> None:
    def written(layout: Layout) -> bytes:
        if layout.dtype is None:
            return json.dumps(layout.dense_shape).encode()
        return json.dumps({"shape": layout.dense_shape, "dtype": layout.dtype.name}).encode()

    def read(text: bytes) -> Layout:
        stored = json.loads(text)
        if isinstance(stored, dict):
            return Layout(freeze("dense_shape", stored["shape"]), np.dtype(stored["dtype"]))
        return Layout(freeze("dense_shape", stored), None)

    jax.export.register_pytree_node_serialization(
        kind,
        serialized_name=f"tfgrads.{kind.__name__}",
        serialize_auxdata=written,
        deserialize_auxdata=read,
    )


def _built(kind: type[Indexed], values: Any, indices: Indices, dense_shape: Any) -> Any:
    x = object.__new__(kind)
    x.values, x._indices, x.dense_shape = values, indices, dense_shape
    return x


def _check_unchanged(kind: type, indices: Any, before: Any, trace: Any) -> None:
    """A transform rebuilds its argument in a new trace, and stacking makes the indices more."""
    if indices is before or trace != tracing.current_trace() or indices.size > before.size:
        return
    old, new = checks.concrete(before), checks.concrete(indices)
    if old is None or new is None or old.dtype != new.dtype or not np.array_equal(old, new):
        raise TypeError(
            f"{kind.__name__}: a function of every leaf took the indices for numbers. "
            "Change only the values."
        )


def _has_dtype(x: Any, kind: Any) -> bool:
    return isinstance(x, jax.Array | np.ndarray) and jax.dtypes.issubdtype(x.dtype, kind)


@functools.partial(jax.jit, inline=True)
def _hidden(integers: jax.Array) -> jax.Array:
    return jax.random.wrap_key_data(jnp.stack(halves(integers), -1), impl="threefry2x32")


@functools.partial(jax.jit, static_argnums=1, inline=True)
def _revealed(leaf: jax.Array, dtype: np.dtype) -> jax.Array:
    return _joined(jax.random.key_data(leaf), dtype)


def _joined(words: Any, dtype: Any) -> Any:
    dtype = jax.dtypes.canonicalize_dtype(dtype)
    low = words[..., 0].astype(dtype)
    return low | words[..., 1].astype(dtype) << 32 if dtype.itemsize == 8 else low
