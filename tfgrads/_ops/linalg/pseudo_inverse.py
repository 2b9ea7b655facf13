"""The pseudo-inverse, with a gradient at repeated and zero singular values, and the rank."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, default_modes, gradient_of, one_step
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._forms import guarded
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import common_shape
from tfgrads._ops.linalg.definition import check_matrices, helper_op
from tfgrads._ops.linalg.gaps import reciprocal_unless
from tfgrads._ops.linalg.matrices import dagger, epsilon, is_finite
from tfgrads._ops.linalg.rank import is_rounding, refined_svd, resolution
from tfgrads._ops.linalg.svd import svd_op

_SLACK = 6  # The matrix may itself have been computed, as a covariance is.


@helper_op("_PseudoInverse", own_dtype=("s", "is_dropped"))
def _from_factors(
    matrix: jax.Array, s: jax.Array, u: jax.Array, v: jax.Array, is_dropped: jax.Array
) -> jax.Array:
    """The gradient goes straight to `matrix`, since its factors' gradients would lose a part."""
    return (v * reciprocal_unless(is_dropped, s)[..., None, :]) @ dagger(u)


@gradient_of("_PseudoInverse")
def _pseudo_inverse_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    """Golub and Pereyra, "The differentiation of pseudo-inverses" (1973), for a constant rank.

    The last term is what a dropped singular value adds if it is not 0.
    """
    (a, s, u, v, is_dropped), (x,) = op.inputs, op.outputs
    tall = a.shape[-1] == s.shape[-1]
    if not tall:  # So that every square product is of the shorter side.
        a, x, grad, u, v = dagger(a), dagger(x), dagger(grad), v, u
    xh, gh = dagger(x), dagger(grad)
    overlap, inner = grad @ xh, x @ gh
    total = -xh @ overlap + (gh - a @ inner) @ (x @ xh) + xh @ (inner - inner @ (x @ a))
    inverse = reciprocal_unless(is_dropped, s)[..., :, None]
    ratio = jnp.where(is_dropped[..., None, :], inverse * s[..., None, :], 0)
    weight = inverse * ratio / (1 - ratio * ratio)
    step = dagger(u) @ gh @ v
    scaled = ((ratio + ratio.mT) * step + dagger(step)) * (weight + weight.mT)
    total += u @ (scaled * (inverse + inverse.mT)) @ dagger(v)
    return [total if tall else dagger(total), None, None, None, None]


@jax.jit(static_argnames="slack")
@one_step
def pseudo_inverse(matrix: jax.Array, rcond: jax.Array | None, slack: float = _SLACK) -> jax.Array:
    """Without `rcond`, it drops the singular values that are only rounding."""
    wide = widened(matrix)
    if rcond is None:
        s, u, v = refined_svd(wide)
        is_dropped = is_rounding(wide, (s, u, v), slack)
    else:
        s, u, v = svd_op(wide)
        is_dropped = s.real <= rcond[..., None] * s.real[..., :1]
    return _from_factors(wide, s.real, u, v, is_dropped).astype(matrix.dtype)


@jax.jit
@default_modes()
def _rank(matrix: jax.Array, s: jax.Array) -> jax.Array:
    """Of the values below TensorFlow's tolerance, it also counts those that are not rounding."""
    is_large = s > epsilon(s) * jnp.maximum(*matrix.shape[-2:]) * s[..., :1]

    def careful(matrix: jax.Array, is_large: jax.Array) -> jax.Array:
        is_real = ~is_rounding(matrix, refined_svd(matrix), _SLACK)
        return is_large | (is_finite(matrix)[..., 0] & is_real)

    is_kept = guarded(is_large | ~(s > resolution(s)), is_large, careful, matrix, is_large)
    return jnp.sum(is_kept, -1, jnp.int32)


def _threshold(argument: str, value: Any) -> jax.Array:
    threshold = as_array(argument, value)
    checks.real(argument, threshold)
    if (known := checks.concrete(value)) is not None and not (known >= 0).all():
        raise checks.BadValue(f"{argument} must be at least 0, got {known}.")
    return threshold


@checks.public
def pinv(
    a: TensorLike,
    rcond: TensorLike | None = None,
    validate_args: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The Moore-Penrose inverse of each matrix.

    Args:
        a: Real or complex matrices.
        rcond: Singular values up to this times the largest count as 0. It broadcasts with the batch
            axes. By default, those count as 0 that rounding could have made of a 0.
        validate_args: Ignored, as arguments are always validated.

    Returns:
        For matrices [..., M, N], their inverses [..., N, M].
    """
    matrix = as_array("a", a)
    check_matrices(False, a=matrix)
    if rcond is None:
        return pseudo_inverse(matrix, None)
    cutoff = _threshold("rcond", rcond)
    batch = common_shape(**{"a's batch axes": matrix.shape[:-2], "rcond": cutoff.shape})
    return pseudo_inverse(jnp.broadcast_to(matrix, (*batch, *matrix.shape[-2:])), cutoff)


@checks.public
@one_step
def matrix_rank(
    a: TensorLike,
    tol: TensorLike | None = None,
    validate_args: bool = False,
    name: str | None = None,
) -> jax.Array:
    """How many singular values of each matrix exceed `tol`.

    Args:
        a: Real or complex matrices, [..., M, N].
        tol: It broadcasts with the singular values. By default, all count but those that rounding
            could have made of a 0.
        validate_args: It is ignored, since arguments are always validated.

    Returns:
        An int32 for each matrix.
    """
    matrix = as_array("a", a)
    check_matrices(False, a=matrix)
    wide = jax.lax.stop_gradient(widened(matrix))
    s = svd_op(wide, compute_uv=False)[0].real
    if tol is None:
        return _rank(wide, s)
    least = _threshold("tol", tol)
    common_shape(**{"a's singular values": s.shape, "tol": least.shape})
    return jnp.sum(s > least, -1, jnp.int32)
