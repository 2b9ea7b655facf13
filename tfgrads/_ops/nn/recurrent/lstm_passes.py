"""The LSTM's forward and backward passes, with peepholes as in Gers and Schmidhuber (2000).

Only the product with the previous output is within a loop. Those with the inputs, and the weights'
gradients, are single products over all steps.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tfgrads._ops.nn.recurrent.gates import plus, sigmoid_slope, tanh_slope, weight_gradient

# The order of the gates among the columns of w and b.
ICFO, IFCO = ("i", "ci", "f", "o"), ("i", "f", "ci", "o")


class Inputs(NamedTuple):
    x: jax.Array
    cs_prev: jax.Array
    h_prev: jax.Array
    w: jax.Array
    wci: jax.Array
    wcf: jax.Array
    wco: jax.Array
    b: jax.Array


class States(NamedTuple):
    """The outputs, or their gradients, of which the unused ones are None."""

    i: Any = None
    cs: Any = None
    f: Any = None
    o: Any = None
    ci: Any = None
    co: Any = None
    h: Any = None


class Cell(NamedTuple):
    order: tuple[str, ...]
    use_peephole: bool
    forget_bias: float = 0
    cell_clip: float = 0

    def peep(self, total: jax.Array, weights: jax.Array, seen: jax.Array) -> jax.Array:
        return total + weights * seen if self.use_peephole else total


def step(cell: Cell, given: Inputs, from_x: jax.Array, cs_prev: Any, h_prev: Any) -> States:
    sums = from_x + h_prev @ given.w[given.x.shape[-1] :]
    gate = dict(zip(cell.order, jnp.split(sums, 4, -1)))
    i = jax.nn.sigmoid(cell.peep(gate["i"], given.wci, cs_prev))
    f = jax.nn.sigmoid(cell.peep(gate["f"] + cell.forget_bias, given.wcf, cs_prev))
    ci = jnp.tanh(gate["ci"])
    cs = i * ci + f * cs_prev
    if cell.cell_clip > 0:
        cs = _clipped(cs, cell.cell_clip)
    o = jax.nn.sigmoid(cell.peep(gate["o"], given.wco, cs))
    co = jnp.tanh(cs)
    return States(i, cs, f, o, ci, co, o * co)


@jax.custom_jvp
def _clipped(cs: jax.Array, limit: float) -> jax.Array:
    """As in TensorFlow, the gradient passes as if nothing were clipped."""
    return jnp.clip(cs, -limit, limit)


_clipped.defjvp(lambda primals, tangents: (_clipped(*primals), tangents[0]))


def step_back(
    cell: Cell, given: Inputs, cs_prev: jax.Array, y: States, grads: States
) -> tuple[jax.Array, jax.Array]:
    """The gradients of `cs_prev` and of the gates' sums. It needs those of cs and h."""
    o = plus(grads.h * y.co, grads.o) * sigmoid_slope(y.o)
    cs = cell.peep(grads.cs + plus(grads.h * y.o, grads.co) * tanh_slope(y.co), given.wco, o)
    i = plus(cs * y.ci, grads.i) * sigmoid_slope(y.i)
    f = plus(cs * cs_prev, grads.f) * sigmoid_slope(y.f)
    ci = plus(cs * y.i, grads.ci) * tanh_slope(y.ci)
    gate = {"i": i, "f": f, "ci": ci, "o": o}
    cs_prev_grad = cell.peep(cell.peep(cs * y.f, given.wci, i), given.wcf, f)
    return cs_prev_grad, jnp.concatenate([gate[name] for name in cell.order], -1)


def peephole_gradients(
    cell: Cell, given: Inputs, cs_prev: jax.Array, cs: jax.Array, sums_grad: jax.Array
) -> list[jax.Array]:
    if not cell.use_peephole:
        return [jnp.zeros_like(w) for w in (given.wci, given.wcf, given.wco)]
    gate = dict(zip(cell.order, jnp.split(sums_grad, 4, -1)))
    products = gate["i"] * cs_prev, gate["f"] * cs_prev, gate["o"] * cs
    return [product.sum(range(cs.ndim - 1)) for product in products]


def forward(cell: Cell, given: Inputs, steps: jax.Array | None) -> States:
    """Runs along the first axis of x. The outputs after `steps` are zeros."""

    def advance(previous: tuple, from_x: jax.Array) -> tuple[tuple, States]:
        y = step(cell, given, from_x, *previous)
        return (y.cs, y.h), y

    from_x = _until(steps, given.x) @ given.w[: given.x.shape[-1]] + given.b
    return _until(steps, jax.lax.scan(advance, (given.cs_prev, given.h_prev), from_x)[1])


def backward(
    cell: Cell, given: Inputs, steps: jax.Array | None, y: States, grads: States
) -> Inputs:
    """Backpropagation through time."""
    x, y, grads = _until(steps, (given.x, y, grads))
    w_x, w_h = given.w[: x.shape[-1]], given.w[x.shape[-1] :]
    cs_prev = jnp.concatenate([given.cs_prev[None], y.cs])[:-1]
    h_prev = jnp.concatenate([given.h_prev[None], y.h])[:-1]

    def retreat(later: tuple, now: tuple) -> tuple[tuple, jax.Array]:
        cs_prev, y, grads = now
        grads = grads._replace(cs=plus(later[0], grads.cs), h=plus(later[1], grads.h))
        cs_prev_grad, sums_grad = step_back(cell, given, cs_prev, y, grads)
        return (cs_prev_grad, sums_grad @ w_h.T), sums_grad

    zeros = jnp.zeros_like(given.cs_prev)
    first, sums_grad = jax.lax.scan(retreat, (zeros, zeros), (cs_prev, y, grads), reverse=True)
    return Inputs._make(
        [
            sums_grad @ w_x.T,
            *first,
            weight_gradient(x, h_prev, sums_grad),
            *peephole_gradients(cell, given, cs_prev, y.cs, sums_grad),
            sums_grad.sum((0, 1)),
        ]
    )


def _until(steps: jax.Array | None, sequences: Any) -> Any:
    """Zeros after so many steps, whatever was there."""
    if steps is None:
        return sequences
    return jax.tree.map(
        lambda x: jnp.where(jnp.arange(x.shape[0])[:, None, None] < steps, x, 0), sequences
    )
