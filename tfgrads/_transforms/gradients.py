"""The functional form of `tf.gradients`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import conjugate
from tfgrads._core.arguments import as_array, checks, freeze, shape_of
from tfgrads._jax import jaxprs
from tfgrads._jax.tracing import ShapedArray, has_gradient, vjp_of_floats
from tfgrads._ops._common.containers import IndexedSlices, is_sparse
from tfgrads._ops._common.opaque_indices import Indexed, with_values
from tfgrads._ops._common.rows import adds_rows
from tfgrads._ops.sparse.indexed_slices import add_n, convert_to_tensor


@checks.public
def gradients(
    f: Callable[..., Any], xs: Any, grad_ys: Any = None, unconnected_gradients: str = "none"
) -> list[Any]:
    """The gradient of the sum of everything that `f(*xs)` returns, for each x.

    Complex gradients follow TensorFlow's convention, the conjugate of `jax.grad`'s.

    Args:
        f: Returns an array or a nested structure of arrays.
        xs: A list or tuple of the arguments, each an array or a nested structure. Anything else is
            taken as the only argument.
        grad_ys: Weights for the outputs, in the same structure. None stands for ones.
        unconnected_gradients: "none" or "zero": what an x gets when no gradient reaches it.

    Returns:
        A list with one gradient per x. One that `f` reads only through `gather` or
        `nn.embedding_lookup` gets `IndexedSlices`, unless that happens inside a loop, a cond, a
        checkpoint or a shard_map within `f`. A sparse x gets a gradient with its own indices.

    Example:
        >>> table = jnp.ones((1000, 4))
        >>> (grad,) = tfgrads.gradients(lambda table: nn.embedding_lookup(table, [7, 42]), [table])
        >>> print(grad.indices, grad.values.shape)
        [ 7 42] (2, 4)
    """
    if not callable(f):
        raise checks.BadType(f"f must be a function of xs, got {f!r:.80}.")
    unconnected = freeze("unconnected_gradients", unconnected_gradients)
    checks.one_of("unconnected_gradients", unconnected, ("none", "zero"))
    leaves, tree = jax.tree.flatten(list(xs) if isinstance(xs, list | tuple) else [xs], _is_indexed)
    inputs = [x.values if _is_indexed(x) else as_array("xs", x) for x in leaves]
    structures = []

    def float_outputs(*inputs: jax.Array) -> list[jax.Array]:
        ys = jax.tree.map(jnp.asarray, f(*jax.tree.unflatten(tree, map(_like, leaves, inputs))))
        structures.append(jax.tree.map(jax.typeof, ys))
        return [y for y in jax.tree.leaves(ys) if has_gradient(y)]

    ys, pullback = vjp_of_floats(float_outputs, *inputs)
    types = jax.tree.leaves(structures[0])
    given = [w for w, t in zip(_per_output(grad_ys, structures[0]), types) if has_gradient(t)]
    grads = _backpropagate(pullback, list(map(_weight, ys, given)))
    if unconnected == "zero":
        grads = [jnp.zeros_like(x) if grad is None else grad for x, grad in zip(inputs, grads)]
    grads = [with_values(g, conjugate(g.values)) if is_sparse(g) else conjugate(g) for g in grads]
    return jax.tree.unflatten(tree, map(_like, leaves, grads))


def _is_indexed(x: Any) -> bool:
    return isinstance(x, Indexed)


def _like(x: Any, values: Any) -> Any:
    """Of a sparse container only the values are differentiated, so its gradient has its indices."""
    if values is None or not _is_indexed(x):
        return values
    return with_values(x, convert_to_tensor(values))


def _per_output(grad_ys: Any, ys: Any) -> list[Any]:
    structure: Any = jax.tree.structure(ys)
    if grad_ys is None:
        return [None] * structure.num_leaves
    if isinstance(
        grad_ys, list | tuple
    ):  # As in TensorFlow, a list serves for a tuple or an array.
        if type(ys) in (list, tuple):
            grad_ys = type(ys)(grad_ys)
        elif isinstance(ys, ShapedArray) and len(grad_ys) == 1:
            (only,) = grad_ys
            grad_ys = only if only is None or len(shape_of(only)) == ys.ndim else grad_ys
    try:
        return structure.flatten_up_to(grad_ys)
    except ValueError:
        raise checks.BadValue(
            f"grad_ys must have the structure of f's result, {structure}, "
            f"got {jax.tree.structure(grad_ys)}."
        ) from None


def _weight(y: jax.Array, weight: Any) -> jax.Array:
    ones = jnp.ones_like(y)
    if weight is None:
        return ones
    weight = convert_to_tensor(weight) if is_sparse(weight) else as_array("grad_ys", weight)
    checks.shape("grad_ys", weight, y.shape, "like its output")
    return ones * conjugate(weight).astype(y.dtype)  # This gives it the sharding of y.


def _backpropagate(pullback: Callable[..., list[Any]], weights: list[jax.Array]) -> list[Any]:
    """Runs the backward pass with row updates kept sparse, and None for what it does not reach."""
    backward, shapes = jax.make_jaxpr(pullback, return_shape=True)(weights)
    results = jaxprs.evaluate(backward, weights, _sparse_step)
    grads = [grad if is_reached else None for grad, is_reached in zip(results, _reached(backward))]
    return jax.tree.unflatten(jax.tree.structure(shapes), grads)


def _reached(closed: Any) -> list[bool]:
    """Which results are made from something other than zeros."""
    reached = {*closed.jaxpr.constvars, *closed.jaxpr.invars}

    def is_reached(atom: Any) -> bool:
        return bool(np.any(atom.val)) if jaxprs.is_literal(atom) else atom in reached

    for equation in closed.jaxpr.eqns:
        if any(map(is_reached, equation.invars)):
            reached.update(equation.outvars)
    return list(map(is_reached, closed.jaxpr.outvars))


def _sparse_step(equation: jaxprs.Equation, inputs: list[Any]) -> Sequence[Any]:
    primitive = equation.primitive.name
    if primitive == "add_any" and all(map(is_sparse, inputs)):
        return [add_n(inputs)]
    if primitive == "jit" and (
        any(map(is_sparse, inputs)) or any(map(adds_rows, jaxprs.all_equations([equation])))
    ):
        return jaxprs.evaluate(equation.params["jaxpr"], inputs, _sparse_step)
    inputs = [convert_to_tensor(x) if is_sparse(x) else x for x in inputs]
    if adds_rows(equation):
        (values, indices), shape = map(jnp.asarray, inputs), equation.outvars[0].aval.shape
        leaves = values.reshape(indices.size, *shape[1:]), indices.ravel()
        return [IndexedSlices.tree_unflatten(shape, leaves)]
    return jaxprs.unchanged(equation, inputs)
