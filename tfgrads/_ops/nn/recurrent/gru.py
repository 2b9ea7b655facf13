"""The ops GRUBlockCell and GRUBlockCellGrad: the gated recurrent unit of Cho et al. (2014)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._ops._common.numerics import accumulator
from tfgrads._ops.nn.recurrent.gates import (
    all_widened,
    check_shapes,
    plus,
    rounded_like,
    sigmoid_slope,
    tanh_slope,
    weight_gradient,
)

Arrays = tuple[jax.Array, ...]


class _Inputs(NamedTuple):
    x: jax.Array
    h_prev: jax.Array
    w_ru: jax.Array
    w_c: jax.Array
    b_ru: jax.Array
    b_c: jax.Array


def _check(given: _Inputs, **like_state: jax.Array) -> None:
    checks.rank("x", given.x, 2)
    checks.rank("h_prev", given.h_prev, 2)
    (batch, features), cells = given.x.shape, given.h_prev.shape[1]
    state, rows = (batch, cells), features + cells
    shapes = [given.x.shape, state, (rows, 2 * cells), (rows, cells), (2 * cells,), (cells,)]
    expected = dict(zip(_Inputs._fields, zip(given, shapes)))
    check_shapes(given.x, cells, expected | {name: (y, state) for name, y in like_state.items()})


def _step(given: _Inputs) -> Arrays:
    x, h_prev, w_ru, w_c, b_ru, b_c = given
    r, u = jnp.split(jax.nn.sigmoid(jnp.concatenate([x, h_prev], 1) @ w_ru + b_ru), 2, 1)
    c = jnp.tanh(jnp.concatenate([x, r * h_prev], 1) @ w_c + b_c)
    return r, u, c, (1 - u) * c + u * h_prev


def _step_back(given: _Inputs, gates: Sequence[jax.Array], grads: Sequence[Any]) -> Arrays:
    """The gradients of x and `h_prev`, and of the sums behind c and behind r and u."""
    (r, u, c), (r_grad, u_grad, c_grad, h_grad) = gates, grads
    features, h_prev = [given.x.shape[1]], given.h_prev
    c_sum = plus(h_grad * (1 - u), c_grad) * tanh_slope(c)
    x_by_c, reset_state = jnp.split(c_sum @ given.w_c.T, features, 1)
    r_sum = plus(reset_state * h_prev, r_grad) * sigmoid_slope(r)
    u_sum = plus(h_grad * (h_prev - c), u_grad) * sigmoid_slope(u)
    ru_sum = jnp.concatenate([r_sum, u_sum], 1)
    x_by_ru, h_by_ru = jnp.split(ru_sum @ given.w_ru.T, features, 1)
    return x_by_c + x_by_ru, h_by_ru + reset_state * r + h_grad * u, c_sum, ru_sum


@builtin_op("GRUBlockCell", outputs=("r", "u", "c", "h"))
def gru_block_cell(
    x: jax.Array,
    h_prev: jax.Array,
    w_ru: jax.Array,
    w_c: jax.Array,
    b_ru: jax.Array,
    b_c: jax.Array,
) -> Arrays:
    """One step of a GRU: its reset and update gates, its candidate c, and (1 - u) c + u h_prev."""
    _check(given := _Inputs(x, h_prev, w_ru, w_c, b_ru, b_c))
    return rounded_like(x, _step(all_widened(given)))


@gradient_of("GRUBlockCell")
def _gru_block_cell_gradient(op: Operation, *grads: jax.Array | None) -> Arrays:
    given, (*gate_grads, h_grad) = all_widened((_Inputs(*op.inputs), grads))
    is_wide = op.outputs[0].dtype == accumulator(op.outputs[0].dtype)
    r, u, c, _ = op.outputs if is_wide else _step(given)  # 1 - gate magnifies a gate's rounding.
    h_grad = jnp.zeros_like(c) if h_grad is None else h_grad
    x_grad, h_prev_grad, c_sum, ru_sum = _step_back(given, (r, u, c), (*gate_grads, h_grad))
    w_ru_grad = weight_gradient(given.x, given.h_prev, ru_sum)
    w_c_grad = weight_gradient(given.x, r * given.h_prev, c_sum)
    return x_grad, h_prev_grad, w_ru_grad, w_c_grad, ru_sum.sum(0), c_sum.sum(0)


@builtin_op(
    "GRUBlockCellGrad", outputs=("d_x", "d_h_prev", "d_c_bar", "d_r_bar_u_bar"), gradient="derived"
)
def gru_block_cell_grad(
    x: jax.Array,
    h_prev: jax.Array,
    w_ru: jax.Array,
    w_c: jax.Array,
    b_ru: jax.Array,
    b_c: jax.Array,
    r: jax.Array,
    u: jax.Array,
    c: jax.Array,
    d_h: jax.Array,
) -> Arrays:
    """One GRU step's gradients of x and `h_prev`, and of the sums that its activations took."""
    _check(given := _Inputs(x, h_prev, w_ru, w_c, b_ru, b_c), r=r, u=u, c=c, d_h=d_h)
    return rounded_like(x, _step_back(*all_widened((given, (r, u, c), (None, None, None, d_h)))))
