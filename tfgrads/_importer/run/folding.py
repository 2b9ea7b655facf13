"""Computes at once the small results that follow from constants, so they can serve as shapes.

They are NumPy arrays. One of objects holds the symbolic sizes of `jax.export`.
"""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import registry
from tfgrads._core.constants import computed
from tfgrads._importer.graph.nodes import flat
from tfgrads._jax import tracing

_FOLDED_INTEGERS, _FOLDED_FLOATS = 4096, 8
WIDE = frozenset({"int64", "uint64", "float64", "complex128"})
SHAPES = ("Shape", "ShapeN", "Size", "Rank", "VariableShape")
# NumPy gives these the same results far sooner, which matters when a loop's steps are counted.
_ARITHMETIC: dict[str, Any] = {
    **{"Add": np.add, "AddV2": np.add, "Sub": np.subtract, "Mul": np.multiply},
    **{"Less": np.less, "LessEqual": np.less_equal, "LogicalAnd": np.logical_and},
    **{"Greater": np.greater, "GreaterEqual": np.greater_equal, "Neg": np.negative},
}
_ON_SYMBOLS: dict[str, Any] = {
    **_ARITHMETIC,
    **{"FloorDiv": np.floor_divide, "FloorMod": np.remainder},
    "Equal": lambda x, y, **_: (x >= y) & (x <= y),  # `==` would take two symbols for different.
    "NotEqual": lambda x, y, **_: (x > y) | (x < y),
    "Maximum": np.frompyfunc(tracing.max_dim, 2, 1),
    "Minimum": np.frompyfunc(tracing.min_dim, 2, 1),
    "Prod": lambda x, axis, keep_dims: x.prod((*axis.flat,), keepdims=keep_dims),
    "Sum": lambda x, axis, keep_dims: x.sum((*axis.flat,), keepdims=keep_dims),
    "Cast": lambda x, DstT, **_: x if DstT.kind == "i" else None,
}
# Ops that only move the entries of these arguments about.
MOVERS = {
    **dict.fromkeys(("Pack", "Unpack", "ConcatV2", "StridedSlice", "Slice", "GatherV2"), (0,)),
    **dict.fromkeys(("Reshape", "ExpandDims", "Squeeze", "ReverseV2", "Transpose", "Tile"), (0,)),
    **dict.fromkeys(("StopGradient", "Gather", "SplitV", "BroadcastTo", "EnsureShape"), (0,)),
    **dict.fromkeys(("Split", "Fill", "DynamicStitch", "Concat"), (1,)),
    **dict.fromkeys(("Select", "SelectV2"), (1, 2)),
}


def is_constant(values: Any) -> bool:
    return not any(isinstance(x, jax.Array) for x in jax.tree.leaves(values))


def is_small(x: Any) -> bool:
    most = _FOLDED_FLOATS if tracing.has_gradient(x) else _FOLDED_INTEGERS
    return isinstance(x.size, int) and x.size <= most


def is_symbolic(x: Any) -> bool:
    is_objects = isinstance(x, np.ndarray) and x.dtype == object and x.size <= _FOLDED_INTEGERS
    return is_objects and any(map(jax.export.is_symbolic_dim, x.flat))


def without_symbols(x: Any) -> Any:
    return jnp.stack([*map(jnp.asarray, x.flat)]).reshape(x.shape) if is_symbolic(x) else x


def widened(results: Sequence[Any], types: Sequence[str]) -> list[Any]:
    """Constants get back the 64 bits that JAX took from them, to match the graph's own."""
    return [
        np.asarray(y, kind)
        if kind in WIDE and isinstance(y, np.ndarray) and y.dtype != object
        else y
        for y, kind in zip(results, types)
    ]


def called(op: str, arguments: Sequence[Any], attrs: Mapping[str, Any]) -> Any:
    """The op's results: NumPy arrays if they are small and follow from constants."""
    leaves = flat(arguments)
    are_constant = not any(isinstance(x, jax.Array) for x in leaves) and "key" not in attrs
    if any(map(is_symbolic, leaves)):
        if are_constant and (results := _on_symbols(op, arguments, attrs)) is not None:
            return results
        definition = registry.DEFINITIONS[op]
        arguments = [
            x
            if name in definition.static_inputs or definition.on_host
            else jax.tree.map(without_symbols, x)
            for name, x in zip(definition.inputs, arguments)
        ]
        return registry.OPS[op](*arguments, **attrs)
    call = functools.partial(registry.OPS[op], *arguments, **attrs)
    if not are_constant:
        return call()
    if op in _ARITHMETIC and all(x.ndim == 0 and x.dtype == leaves[0].dtype for x in leaves):
        with np.errstate(all="ignore"):
            return np.asarray(_ARITHMETIC[op](*leaves))
    types = (x.dtype if isinstance(x, np.ndarray) else x for x in (*leaves, *attrs.values()))
    is_wide = any(isinstance(dtype, np.dtype) and dtype.name in WIDE for dtype in types)
    # JAX remembers the dtype that it gave an array, so x64 mode gets copies.
    own = jax.tree.map(np.array, arguments) if is_wide else arguments
    with jax.enable_x64() if is_wide else contextlib.nullcontext():
        results = _folded(
            functools.partial(registry.OPS[op], *own, **attrs),
            any_size=bool(registry.DEFINITIONS[op].sized_by) or (is_wide and op == "Cast"),
            if_wide=is_wide,
            integers=max(
                (x.size for x in leaves if isinstance(x, np.ndarray) and x.dtype.kind in "biu"),
                default=0,
            ),
        )
    return call() if results is None else results


def on_constants(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a handler's small results concrete under jit if its inputs are."""

    @functools.wraps(handler)
    def folding(frame: Any, *inputs: Any, **attrs: Any) -> Any:
        call = functools.partial(handler, frame, *inputs, **attrs)
        can_fold = is_constant(inputs) and not any(map(is_symbolic, inputs))
        results = _folded(call) if can_fold and tracing.is_compiling() else None
        return call() if results is None else results

    return folding


def _folded(
    call: Callable[[], Any], any_size: bool = False, if_wide: bool = False, integers: int = 0
) -> Any:
    """None if the results are large, unless JAX would take their 64 bits from them.

    A mask or an array of indices is also kept if it is no larger than the `integers` that came in.
    """

    def is_kept(y: Any) -> bool:
        if not isinstance(y.size, int):
            return False
        is_index = y.dtype.kind in "biu" and y.size <= integers
        return is_small(y) or is_index or (if_wide and y.dtype.name in WIDE)

    return jax.tree.map(np.asarray, computed(call, None if any_size else is_kept))


def numbered(arguments: Sequence[Any], moved: Sequence[int]) -> tuple[list[Any], list[Any]]:
    """The arguments with a number for each entry that an op moves, and those entries in order."""
    entries: list[Any] = []

    def places(x: np.ndarray) -> np.ndarray:
        entries.extend(x.ravel().tolist())
        return np.arange(len(entries) - x.size, len(entries), dtype=np.int32).reshape(x.shape)

    return [jax.tree.map(places, x) if i in moved else x for i, x in enumerate(arguments)], entries


def _on_symbols(op: str, arguments: Sequence[Any], attrs: Mapping[str, Any]) -> Any:
    """None if the result is known only when the program runs."""
    if op in _ON_SYMBOLS:
        try:
            objects = [x.astype(object) if op in _ARITHMETIC else x for x in arguments]
            result = _ON_SYMBOLS[op](*objects, **attrs)
        except jax.errors.InconclusiveDimensionOperation:
            return None
        return None if result is None else _narrowed(result)
    moved = MOVERS.get(op, ())
    if not moved or any(
        map(is_symbolic, flat([x for i, x in enumerate(arguments) if i not in moved]))
    ):
        return None
    places, entries = numbered(arguments, moved)
    results = _folded(functools.partial(registry.OPS[op], *places, **attrs))
    return jax.tree.map(lambda place: _narrowed(np.array(entries, object)[place]), results)


def _narrowed(result: Any) -> np.ndarray:
    x = np.array(result, object)
    if is_symbolic(x):
        return x
    return x.astype(bool if any(isinstance(y, bool | np.bool_) for y in x.flat) else np.int32)
