"""Gives XLA's sum pool, of which an average pool is made, and its gradient the C++ kernels."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tfgrads._forms import in_best_form
from tfgrads._forms.stand_ins import Offer, StandIns
from tfgrads._jax.calls import as_one_step
from tfgrads._jax.editor import Graph, Splice
from tfgrads._jax.jaxprs import Equation, is_literal
from tfgrads._ops.nn.pooling.any_axes import Pool, dilations_of


def _sum_pool(x: Any, y: Any, **params: Any) -> Offer:
    def run(instruction_set: str, x: jax.Array) -> jax.Array:
        [sums] = pool.call(instruction_set, "window_sum", [x.dtype], pool.as_images(x))
        return pool.from_images(sums, y.shape)

    pool = Pool.of(x, y, params)
    return Offer("SumPool", pool.forms("window_sum", run, x, y, dilations=dilations_of(params)))


def gradient(graph: Graph, summing: Equation) -> Splice | None:
    """JAX spreads the gradient out with zeros, and then sums windows of that."""
    if summing.primitive.name != "reduce_window_sum":
        return None
    padding, params = graph.sole_source(summing.invars[0]), summing.params
    if padding is None or padding.primitive.name != "pad":
        return None
    (grad, fill), x = padding.invars, summing.outvars[0]
    is_dense = max(*params["window_strides"], *dilations_of(params)) == 1
    is_unpadded = all(tuple(pair) == (0, 0) for pair in params["padding"])
    if not (is_dense and is_unpadded and is_literal(fill) and fill.val == 0):
        return None
    config, summing_params = padding.params["padding_config"], tuple(params.items())
    function = functools.partial(_spread, summing.primitive, summing_params, config, x.aval.shape)
    return Splice([padding, summing], [grad], [x], function)


@jax.jit(static_argnums=(0, 1, 2, 3), inline=True)
def _spread(
    summing: Any, params: tuple, config: tuple, shape: tuple, grad: jax.Array
) -> Sequence[jax.Array]:
    sizes = dict(params)["window_dimensions"]
    pads = [size - 1 - before for size, (before, _, _) in zip(sizes, config)]
    pool = Pool(shape, grad.shape, sizes, [gap + 1 for _, _, gap in config], pads)

    def run(instruction_set: str, grad: jax.Array) -> jax.Array:
        [spread] = pool.call(
            instruction_set, "window_sum_backward", [grad.dtype], pool.as_images(grad)
        )
        return pool.from_images(spread, pool.shape)

    def reference(grad: jax.Array) -> Sequence[jax.Array]:
        padded = jax.lax.pad(grad, np.zeros((), grad.dtype), config)
        return [summing.bind(padded, **dict(params))]

    op = "SumPoolGrad"
    forms = pool.forms("window_sum_backward", run, grad, jax.ShapeDtypeStruct(shape, grad.dtype))
    # As one step, so that the sum does not get a kernel of its own where this has none.
    return as_one_step(op, lambda grad: in_best_form(reference, grad, forms=forms, op=op), grad)


STAND_INS = StandIns({"reduce_window_sum": _sum_pool})
