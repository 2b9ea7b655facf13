"""Small helpers over JAX's tracing that work alike on every supported version."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Primitive, Var
from jax.interpreters import ad, mlir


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


def arguments_read(function: Callable[..., Any], *args: Any) -> tuple[list[bool], Any]:
    """Says for each leaf of `args` whether `function` uses its value; also gives result shapes."""
    closed, shapes = jax.make_jaxpr(function, return_shape=True)(*args)
    jaxpr = closed.jaxpr
    atoms = [*jaxpr.outvars, *(atom for equation in jaxpr.eqns for atom in equation.invars)]
    read = {atom for atom in atoms if isinstance(atom, Var)}
    return [variable in read for variable in jaxpr.invars], shapes


def has_gradient(x: Any) -> bool:
    """Whether an array or abstract value is of a dtype that can be differentiated."""
    return jax.dtypes.issubdtype(x.dtype, np.inexact)


def zeros(aval: Any) -> jax.Array:
    """Zeros of an abstract value's shape, dtype, sharding and varying axes."""
    return ad.instantiate_zeros(ad.Zero(aval))


def replaced(values: Sequence[Any], positions: Sequence[int], new: Sequence[Any]) -> list[Any]:
    result = list(values)
    for position, value in zip(positions, new, strict=True):
        result[position] = value
    return result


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


def is_compiling() -> bool:
    """Whether code is being recorded to run later, as under jit or scan but not grad or vmap."""
    return isinstance(_probe.bind(), jax.core.Tracer)


_probe = Primitive("tfgrads_probe")
_probe.def_impl(lambda: np.False_)
_probe.def_abstract_eval(lambda: jax.core.ShapedArray((), np.bool_))
mlir.register_lowering(_probe, mlir.lower_fun(lambda: np.False_, multiple_results=False))


def any_traced(values: Any) -> bool:
    return any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(values))


def spec_of(x: jax.Array) -> tuple[Any, ...]:
    """The explicit mesh axes over which each axis is split."""
    return tuple(jax.typeof(x).sharding.spec)
