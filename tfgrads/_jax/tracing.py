"""Small helpers over JAX's tracing that work alike on every supported version."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax.core import (
    ShapedArray as ShapedArray,
    Tracer as Tracer,
    max_dim as max_dim,
    min_dim as min_dim,
)
from jax.extend.core import find_top_trace, get_opaque_trace_state
from jax.interpreters import ad

from tfgrads._jax.primitives import primitive, replaced as replaced


def hoist_captured(function: Callable[..., Any], *args: Any) -> tuple[Callable[..., Any], list]:
    """Traces `function`; returns `run(captured, *args)` and the arrays that it closed over."""
    closed, shapes = jax.make_jaxpr(function, return_shape=True)(*args)
    jaxpr, tree = closed.jaxpr, jax.tree.structure(shapes)
    merged = hasattr(jaxpr, "with_consts")  # From jax 0.11 a Jaxpr holds its own constants.
    if merged:
        jaxpr = jaxpr.with_consts([])

    def run(captured: Sequence[Any], *args: Any) -> Any:
        leaves = jax.tree.leaves(args)
        if merged:
            return jax.tree.unflatten(tree, jax.core.eval_jaxpr(jaxpr, [], *captured, *leaves))
        return jax.tree.unflatten(tree, jax.core.eval_jaxpr(jaxpr, captured, *leaves))

    return run, list(closed.consts)


def has_gradient(x: Any) -> bool:
    """Whether an array or abstract value is of a dtype that can be differentiated."""
    return jax.dtypes.issubdtype(x.dtype, np.inexact)


def zeros(aval: Any) -> jax.Array:
    """Zeros of an abstract value's shape, dtype, sharding and varying axes."""
    return ad.instantiate_zeros(ad.Zero(aval))


def symbolic_zeros(aval: Any) -> Any:
    """What a pullback takes for an output that is unused."""
    return ad.Zero(aval)


def is_symbolic_zero(tangent: Any) -> bool:
    return isinstance(tangent, jax.custom_derivatives.SymbolicZero)


def vjp_of_floats(function: Callable[..., Any], *args: Any) -> tuple[Any, Callable[..., list[Any]]]:
    """`jax.vjp`, whose pullback returns None for each argument that is not a float."""
    floats = [i for i, x in enumerate(args) if has_gradient(x)]
    result, pullback = jax.vjp(
        lambda *values: function(*replaced(args, floats, values)), *(args[i] for i in floats)
    )
    return result, lambda grad: replaced([None] * len(args), floats, pullback(grad))


def varying_axes(aval: Any) -> frozenset:
    """The mesh axes over which a value differs inside `shard_map`."""
    return aval.manual_axis_type.varying


def vary_over(x: jax.Array, axes: frozenset) -> jax.Array:
    missing = axes - varying_axes(jax.typeof(x))
    return jax.lax.pcast(x, tuple(missing), to="varying") if missing else x


def typed_like(x: jax.Array, aval: Any) -> jax.Array:
    """Gives `x` the explicit sharding and the varying axes of an abstract value of its shape."""
    if aval.sharding.mesh.explicit_axes and jax.typeof(x).sharding != aval.sharding:
        x = jax.sharding.reshard(x, aval.sharding)
    return vary_over(x, varying_axes(aval))


def vary_together(arrays: Sequence[jax.Array], wanted: Sequence[bool]) -> list[jax.Array]:
    """Under `shard_map`, casts the wanted float arrays to the axes that any array varies over.

    The cast transposes to a psum, so a gradient function can work on its own shard alone.
    """
    every = frozenset().union(*(varying_axes(jax.typeof(x)) for x in arrays))
    return [vary_over(x, every) if w and has_gradient(x) else x for x, w in zip(arrays, wanted)]


@contextlib.contextmanager
def outside_all_transforms() -> Iterator[None]:
    """Calls on constants give concrete results here, even within jit or `shard_map`."""
    with jax.core.eval_context(), jax.sharding.use_abstract_mesh(jax.sharding.AbstractMesh((), ())):
        yield


with jax.core.eval_context():
    _EVALUATING = find_top_trace(())


def is_untransformed() -> bool:
    """Whether this is plain eager code, under no transform at all. It takes almost no time."""
    return find_top_trace(()) is _EVALUATING


def is_compiling() -> bool:
    """Whether code is being recorded to run later, as under jit or scan but not grad or vmap."""
    return not is_untransformed() and any_traced(_probe.bind(mapped=False))


def is_run_for_many() -> bool:
    """Whether this one Python call stands for several: it `is_compiling`, or is under a vmap."""
    return any_traced(_probe.bind(mapped=True))


def _batch_probe(axis: Any, arrays: Any, dims: Any, *, mapped: bool) -> Any:
    if mapped:
        return [jax.numpy.zeros(axis.size, np.bool_)], [0]
    return _probe.bind(mapped=False), [None]


_probe = primitive(
    "tfgrads_probe",
    lambda mapped: [np.False_],
    lambda mapped: [ShapedArray((), np.bool_)],
    batch=_batch_probe,
)


def current_trace() -> Any:
    """A value that is equal at two moments if the same run of the same transform is active."""
    return get_opaque_trace_state()


def is_of_this_trace() -> Callable[[Any], bool]:
    """A test for the arrays of the trace that is innermost now."""
    trace = find_top_trace(())
    return lambda x: issubclass(type(x), Tracer) and x._trace is trace


def is_hidden(x: Any) -> bool:
    """Whether it is traced, and not by an eager `jax.grad`, which knows its values."""
    return isinstance(x, Tracer) and x.to_concrete_value() is None


def values_of(x: Any) -> np.ndarray:
    """Those of anything that is not hidden."""
    return np.asarray(x.to_concrete_value() if isinstance(x, Tracer) else x)


def any_traced(values: Any) -> bool:
    return any(isinstance(x, Tracer) for x in jax.tree.leaves(values))


def spec_of(x: jax.Array) -> tuple[Any, ...]:
    """The explicit mesh axes over which each axis is split."""
    return tuple(jax.typeof(x).sharding.spec)
