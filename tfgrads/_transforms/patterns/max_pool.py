"""Gives XLA's max pool and its gradient the C++ kernels."""

from typing import Any

import jax

from tfgrads import _native
from tfgrads._forms.stand_ins import Offer, StandIns
from tfgrads._ops.nn.pooling.any_axes import Pool, dilations_of


def _max_pool(x: Any, y: Any, **params: Any) -> Offer:
    def run(instruction_set: str, x: jax.Array) -> jax.Array:
        return pool.from_images(pool.maxima(instruction_set, x)[0], y.shape)

    pool = Pool.of(x, y, params)
    return Offer("MaxPool", pool.forms("window_max", run, x, y, dilations=dilations_of(params)))


def _max_pool_tangent(*_: Any, **__: Any) -> Offer:
    """It has no kernel, but its transpose is the gradient, which has."""
    return Offer("MaxPoolGradGrad", [])


def _max_pool_gradient(grad: Any, x: Any, _: Any, **params: Any) -> Offer:
    def run(instruction_set: str, grad: jax.Array, x: jax.Array) -> jax.Array:
        images = pool.as_images(grad), pool.maxima(instruction_set, x)[1]
        [routed] = pool.call(instruction_set, "max_pool_backward", [x.dtype], *images)
        return pool.from_images(routed, x.shape)

    if params["select_prim"] is not jax.lax.ge_p:
        return Offer("MinPoolGrad", _native.no_kernel("a maximum"))
    pool = Pool.of(x, grad, params)
    return Offer("MaxPoolGrad", pool.forms("max_pool_backward", run, x, grad))


STAND_INS = StandIns(
    {
        "reduce_window_max": _max_pool,
        "select_and_gather_add": _max_pool_tangent,
        "select_and_scatter_add": _max_pool_gradient,
    }
)
