"""The Gaussian filter of "CRF as RNN", as an op whose gradient is its transpose.

Each pixel gets the sum of all pixels' values, weighted by exp(-distance² / 2) between their
features. Done directly, that takes every pair of pixels. The permutohedral lattice (Adams, Baek and
Davis, 2010) approximates it in linear time: spread each value over the d + 1 corners of a simplex,
blur the corners along d + 1 directions, and read the result back from the same corners.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from tfgrads import Operation


def _hashed(rows: jax.Array, salt: jax.Array) -> jax.Array:
    mixed = salt.astype(np.uint32)
    for column in rows.astype(np.uint32).T:
        mixed = (mixed + column) * np.uint32(0x9E3779B1)
        mixed = (mixed ^ (mixed >> 15)) * np.uint32(0x85EBCA6B)
        mixed ^= mixed >> 13
    return mixed


def _first_equal(rows: jax.Array) -> jax.Array:
    """For each row, the index of the first that equals it: by hashing, since a sort is not linear.

    In a round, the first open row in each bucket settles its equals. The few that merely collided
    with it try again with another hash, in a table that is by then nearly empty.
    """
    count = len(rows)

    def settle(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        found, salt = state
        bucket = _hashed(rows, salt) % (2 * count)
        bids = jnp.where(found < 0, jnp.arange(count), count)
        winner = jnp.full(2 * count, count).at[bucket].min(bids)[bucket]
        return jnp.where((found < 0) & (rows[winner] == rows).all(-1), winner, found), salt + 1

    start = jnp.full(count, -1, int), jnp.zeros((), int)
    return jax.lax.while_loop(lambda state: (state[0] < 0).any(), settle, start)[0]


def _simplices(features: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Each point's corners on the lattice, [points, d + 1, d], and its share of each."""
    d = features.shape[-1]
    # This skew makes the lattice the integers, and gives the whole filter a variance of 1.
    skewed = features + features.sum(-1, keepdims=True) * ((math.sqrt(d + 1) - 1) / d)
    base, fraction = jnp.divmod(math.sqrt(2 / 3) * skewed, 1)
    # The corners lie on a walk across the unit cube, along the largest fraction's axis first.
    order = jnp.argsort(-fraction)
    steps = jnp.argsort(order)[:, None, :] < jnp.arange(d + 1)[:, None]
    shares = -jnp.diff(jnp.take_along_axis(fraction, order, -1), prepend=1, append=0)
    return base.astype(np.int32)[:, None, :] + steps, shares


def _filtered(values: jax.Array, features: jax.Array, backwards: bool) -> jax.Array:
    """Filters [points, channels] by [points, d]."""
    d = features.shape[-1]
    corners, shares = _simplices(features)
    corners = corners.reshape(-1, d)
    count, slot = len(corners), _first_equal(corners)
    is_first, slot = slot == jnp.arange(count), slot.reshape(shares.shape)

    def blur(table: jax.Array, direction: jax.Array) -> tuple[jax.Array, None]:
        # A corner that no pixel touches has an index past the table's end, and counts as zero.
        ahead = _first_equal(jnp.concatenate([corners, corners + direction]))[count:]
        link = table.at[jnp.where(is_first, ahead, count)]
        spread = link.add(table, mode="drop") + link.get(mode="fill", fill_value=0)
        return (table + spread) / 4, None

    table = jnp.zeros((count, values.shape[-1]), values.dtype)
    table = table.at[slot].add(shares[..., None] * values[:, None, :])
    # Each blur is symmetric, but with corners missing they do not commute. So the transpose is
    # the same blurs in the opposite order.
    directions = jnp.vstack([jnp.eye(d), jnp.ones(d)]).astype(np.int32)
    table, _ = jax.lax.scan(blur, table, directions, reverse=backwards)
    corners_under_gaussian = (4 * math.pi / 3) ** (d / 2) * math.sqrt(d + 1)
    return corners_under_gaussian * (shares[..., None] * table[slot]).sum(1)


@tfgrads.define_op("HighDimFilter", own_dtype=["rgb"])
def high_dim_filter(
    values: jax.Array,
    rgb: jax.Array,
    *,
    bilateral: bool,
    theta_alpha: float = 1.0,
    theta_beta: float = 1.0,
    theta_gamma: float = 1.0,
    backwards: bool = False,
) -> jax.Array:
    """Blurs `values` across the image, or if `bilateral` only among pixels of a like colour.

    Args:
        values: [height, width, channels].
        rgb: The image, [height, width, colours]. It gets no gradient.
        bilateral: Whether colour counts.
        theta_alpha: The bilateral filter's standard deviation in pixels.
        theta_beta: Its standard deviation in colour.
        theta_gamma: The spatial filter's standard deviation in pixels.
        backwards: Applies the transpose.
    """
    if values.ndim != 3 or rgb.ndim != 3 or values.shape[:2] != rgb.shape[:2]:
        raise ValueError(
            "HighDimFilter: values and rgb must be images of one size, with channels last, "
            f"got {values.shape} and {rgb.shape}."
        )
    if not min(theta_alpha, theta_beta, theta_gamma) > 0:
        raise ValueError("HighDimFilter: theta_alpha, theta_beta and theta_gamma must be positive.")
    dtype = jnp.promote_types(values.dtype, np.float32)
    places = jnp.moveaxis(jnp.indices(rgb.shape[:2], dtype), 0, -1)
    features = places / theta_gamma
    if bilateral:
        features = jnp.concatenate([places / theta_alpha, rgb.astype(dtype) / theta_beta], -1)
    flat = [jax.lax.collapse(x, 0, 2) for x in (values.astype(dtype), features)]
    return _filtered(flat[0], flat[1], backwards).reshape(values.shape)


@tfgrads.RegisterGradient("HighDimFilter")
def _high_dim_filter_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    attrs = {**op.attrs, "backwards": not op.get_attr("backwards")}
    return high_dim_filter(grad, op.inputs[1], **attrs), None
