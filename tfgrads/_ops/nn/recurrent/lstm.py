"""The ops BlockLSTM and LSTMBlockCell, with their V2 and Grad forms."""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of, taking
from tfgrads._core.arguments import checks, shape_of
from tfgrads._ops._common.indexing import as_indices, nan_unless, spoiled
from tfgrads._ops._common.numerics import accumulator
from tfgrads._ops.nn.recurrent import lstm_passes as passes
from tfgrads._ops.nn.recurrent.gates import all_widened, check_shapes, rounded_like
from tfgrads._ops.nn.recurrent.lstm_passes import ICFO, IFCO, Cell, Inputs, States

Arrays = tuple[jax.Array, ...]


def _check(cell: Cell, given: Inputs, rank: int, **per_step: jax.Array) -> None:
    checks.flags(use_peephole=cell.use_peephole)
    checks.number("forget_bias", cell.forget_bias)
    checks.number("cell_clip", cell.cell_clip)
    checks.rank("x", given.x, rank)
    checks.rank("cs_prev", given.cs_prev, 2)
    (batch, features), cells = given.x.shape[-2:], given.cs_prev.shape[1]
    state, weights = (batch, cells), (features + cells, 4 * cells)
    shapes = [given.x.shape, state, state, weights, *[(cells,)] * 3, (4 * cells,)]
    expected = dict(zip(Inputs._fields, zip(given, shapes)))
    expected |= {name: (y, (*given.x.shape[:-1], cells)) for name, y in per_step.items()}
    check_shapes(given.x, cells, expected)


def _check_concrete_steps(arguments: dict[str, Any]) -> None:
    if len(shape := shape_of(arguments["x"])) == 3:
        checks.indices_in_range("seq_len_max", arguments["seq_len_max"], shape[0] + 1)


def _fits(seq_len_max: jax.Array, x: jax.Array) -> jax.Array:
    checks.rank("seq_len_max", seq_len_max, 0)
    steps = as_indices("seq_len_max", seq_len_max)
    return (steps >= 0) & (steps <= x.shape[0])


_block_op = functools.partial(builtin_op, own_dtype=("seq_len_max",), prepare=_check_concrete_steps)
_block_grad_op = functools.partial(
    _block_op, outputs=[f"{name}_grad" for name in Inputs._fields], gradient="derived"
)


def _block(cell: Cell, seq_len_max: jax.Array, given: Inputs) -> Arrays:
    _check(cell, given, 3)
    fits = _fits(seq_len_max, given.x)
    states = passes.forward(cell, all_widened(given), seq_len_max)
    return rounded_like(given.x, [nan_unless(fits, y) for y in states])


def _block_grad(
    cell: Cell, seq_len_max: jax.Array, given: Inputs, y: States, cs_grad: Any, h_grad: Any
) -> Arrays:
    _check(cell, given, 3, **y._asdict(), cs_grad=cs_grad, h_grad=h_grad)
    fits = _fits(seq_len_max, given.x)
    wide, y, grads = all_widened((given, y, States(cs=cs_grad, h=h_grad)))
    input_grads = passes.backward(cell, wide, seq_len_max, y, grads)
    return rounded_like(given.x, [nan_unless(fits, grad) for grad in input_grads])


@_block_op("BlockLSTM", outputs=States._fields)
@taking(Inputs)
def block_lstm(
    seq_len_max: jax.Array,
    *inputs: jax.Array,
    forget_bias: float = 1,
    cell_clip: float = 3,
    use_peephole: bool = False,
) -> Arrays:
    """LSTMBlockCell along x, which is [time, batch, features]. It gives 0 after `seq_len_max`."""
    cell = Cell(ICFO, use_peephole, forget_bias, cell_clip)
    return _block(cell, seq_len_max, Inputs(*inputs))


@_block_op("BlockLSTMV2", outputs=States._fields)
@taking(Inputs)
def block_lstm_v2(
    seq_len_max: jax.Array, *inputs: jax.Array, cell_clip: float = 0, use_peephole: bool = False
) -> Arrays:
    """BlockLSTM with no forget bias, and the gates in Keras' order: input, forget, cell, output."""
    cell = Cell(IFCO, use_peephole, 0, cell_clip)
    return _block(cell, seq_len_max, Inputs(*inputs))


@builtin_op("LSTMBlockCell", outputs=States._fields)
@taking(Inputs)
def lstm_block_cell(
    *inputs: jax.Array, forget_bias: float = 1, cell_clip: float = 3, use_peephole: bool = False
) -> Arrays:
    """One step of an LSTM, whose input, cell, forget and output gates are [x, h_prev] @ w + b.

    A positive `cell_clip` bounds the cell state `cs`. The gradient takes no notice of it.
    """
    cell = Cell(ICFO, use_peephole, forget_bias, cell_clip)
    _check(cell, given := Inputs(*inputs), 2)
    states = passes.forward(cell, all_widened(given._replace(x=given.x[None])), None)
    return rounded_like(given.x, [y[0] for y in states])


def _input_gradients(op: Operation, given: Inputs, steps: Any, y: States, grads: States) -> Inputs:
    cell = Cell(IFCO if op.type == "BlockLSTMV2" else ICFO, **op.attrs)
    given, grads = all_widened((given, grads))
    if y.h.dtype != accumulator(y.h.dtype):  # 1 - gate would magnify the gates' rounding.
        y = passes.forward(cell, given, steps)
    return passes.backward(cell, given, steps, y, grads)


@gradient_of("BlockLSTM", "BlockLSTMV2")
def _block_lstm_gradient(op: Operation, *grads: jax.Array | None) -> list[Any]:
    steps, given = op.inputs[0], Inputs(*op.inputs[1:])
    fits = _fits(steps, given.x)
    y = States(*(jnp.where(fits, y, 0) for y in op.outputs))
    incoming = jax.tree.map(lambda grad: spoiled(grad, fits), States(*grads))
    steps = jnp.where(fits, as_indices("seq_len_max", steps), given.x.shape[0])
    return [None, *_input_gradients(op, given, steps, y, incoming)]


@gradient_of("LSTMBlockCell")
def _lstm_block_cell_gradient(op: Operation, *grads: jax.Array | None) -> list[jax.Array]:
    x, y, incoming = jax.tree.map(
        lambda one_step: one_step[None], (op.inputs[0], States(*op.outputs), States(*grads))
    )
    x_grad, *others = _input_gradients(op, Inputs(x, *op.inputs[1:]), None, y, incoming)
    return [x_grad[0], *others]


def _define_block_grad(op_type: str, order: tuple[str, ...]) -> None:
    @_block_grad_op(op_type)
    def block_lstm_grad(
        seq_len_max: jax.Array,
        x: jax.Array,
        cs_prev: jax.Array,
        h_prev: jax.Array,
        w: jax.Array,
        wci: jax.Array,
        wcf: jax.Array,
        wco: jax.Array,
        b: jax.Array,
        i: jax.Array,
        cs: jax.Array,
        f: jax.Array,
        o: jax.Array,
        ci: jax.Array,
        co: jax.Array,
        h: jax.Array,
        cs_grad: jax.Array,
        h_grad: jax.Array,
        *,
        use_peephole: bool,
    ) -> Arrays:
        """The gradients of a block LSTM's inputs, from its outputs and those of `cs` and `h`."""
        given, y = Inputs(x, cs_prev, h_prev, w, wci, wcf, wco, b), States(i, cs, f, o, ci, co, h)
        return _block_grad(Cell(order, use_peephole), seq_len_max, given, y, cs_grad, h_grad)


_define_block_grad("BlockLSTMGrad", ICFO)
_define_block_grad("BlockLSTMGradV2", IFCO)


@builtin_op(
    "LSTMBlockCellGrad",
    outputs=("cs_prev_grad", "dicfo", "wci_grad", "wcf_grad", "wco_grad"),
    gradient="derived",
)
def lstm_block_cell_grad(
    x: jax.Array,
    cs_prev: jax.Array,
    h_prev: jax.Array,
    w: jax.Array,
    wci: jax.Array,
    wcf: jax.Array,
    wco: jax.Array,
    b: jax.Array,
    i: jax.Array,
    cs: jax.Array,
    f: jax.Array,
    o: jax.Array,
    ci: jax.Array,
    co: jax.Array,
    cs_grad: jax.Array,
    h_grad: jax.Array,
    *,
    use_peephole: bool,
) -> Arrays:
    """One LSTM step's gradients of `cs_prev`, of [x, h_prev] @ w + b, and of the peepholes."""
    cell, given = Cell(ICFO, use_peephole), Inputs(x, cs_prev, h_prev, w, wci, wcf, wco, b)
    _check(cell, given, 2, i=i, cs=cs, f=f, o=o, ci=ci, co=co, cs_grad=cs_grad, h_grad=h_grad)
    given, y, grads = all_widened(
        (given, States(i, cs, f, o, ci, co), States(cs=cs_grad, h=h_grad))
    )
    cs_prev_grad, sums_grad = passes.step_back(cell, given, given.cs_prev, y, grads)
    peepholes = passes.peephole_gradients(cell, given, given.cs_prev, y.cs, sums_grad)
    return rounded_like(x, [cs_prev_grad, sums_grad, *peepholes])
