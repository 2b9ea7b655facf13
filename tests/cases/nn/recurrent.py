"""TensorFlow differentiates few of these ops, so the oracles spell them out in its basic ones."""

import functools

import numpy as np

from tests.cases.case import Case, sample

TIME, BATCH, FEATURES, CELLS = 3, 2, 2, 3


def lstm_step(tf, x, cs_prev, h_prev, w, wci, wcf, wco, b, order="icfo", **options):
    peephole = float(options.get("use_peephole", False))
    gate = dict(zip(order, tf.split(tf.concat([x, h_prev], 1) @ w + b, 4, 1)))
    i = tf.sigmoid(gate["i"] + peephole * wci * cs_prev)
    f = tf.sigmoid(gate["f"] + peephole * wcf * cs_prev + options.get("forget_bias", 0))
    ci = tf.tanh(gate["c"])
    cs = i * ci + f * cs_prev
    o = tf.sigmoid(gate["o"] + peephole * wco * cs)
    return [i, cs, f, o, ci, tf.tanh(cs), o * tf.tanh(cs)]


def lstm(tf, seq_len_max, x, cs_prev, h_prev, **others):
    steps = []
    for frame in tf.unstack(x)[:seq_len_max]:
        steps.append(lstm_step(tf, frame, cs_prev, h_prev, **others))
        cs_prev, h_prev = steps[-1][1], steps[-1][6]
    return [tf.pad(tf.stack(y), [[0, len(x) - seq_len_max], [0, 0], [0, 0]]) for y in zip(*steps)]


def gru_step(tf, x, h_prev, w_ru, w_c, b_ru, b_c):
    r, u = tf.split(tf.sigmoid(tf.concat([x, h_prev], 1) @ w_ru + b_ru), 2, 1)
    c = tf.tanh(tf.concat([x, r * h_prev], 1) @ w_c + b_c)
    return [r, u, c, c + u * (h_prev - c)]


def with_slopes(op, tf, **args):
    """TensorFlow's kernel, with the gradient that its five-point differences give.

    In any one entry, the kernel is a polynomial of low degree, so a long step is nearly exact.
    """
    names = [name for name, x in args.items() if tf.is_tensor(x)]

    def kernel(*tensors):
        return list(getattr(tf.raw_ops, op)(**args | dict(zip(names, tensors))))

    @tf.custom_gradient
    def differentiable(*tensors):
        def gradient(*grads):
            def slope(n, index):
                def at(step):
                    moved = tensors[n].numpy()
                    moved[index] += step
                    outputs = kernel(*tensors[:n], moved, *tensors[n + 1 :])
                    return sum(np.vdot(np.float64(y), g) for y, g in zip(outputs, grads))

                return (8 * (at(0.5) - at(-0.5)) - (at(1) - at(-1))) / 6

            return [
                np.float32([slope(n, index) for index in np.ndindex(*x.shape)]).reshape(x.shape)
                for n, x in enumerate(tensors)
            ]

        return kernel(*tensors), gradient

    return differentiable(*(args[name] for name in names))


def arrays(**shapes):
    return {name: sample(*shape, seed=n) / 2 for n, (name, shape) in enumerate(shapes.items())}


def lstm_arguments(*time, per_step=(), batch=BATCH):
    return arrays(
        x=(*time, batch, FEATURES),
        cs_prev=(batch, CELLS),
        h_prev=(batch, CELLS),
        w=(FEATURES + CELLS, 4 * CELLS),
        **dict.fromkeys(("wci", "wcf", "wco"), (CELLS,)),
        b=(4 * CELLS,),
        **dict.fromkeys(per_step, (*time, batch, CELLS)),
    )


def gru_arguments(per_step=(), batch=BATCH):
    return arrays(
        x=(batch, FEATURES),
        h_prev=(batch, CELLS),
        w_ru=(FEATURES + CELLS, 2 * CELLS),
        w_c=(FEATURES + CELLS, CELLS),
        b_ru=(2 * CELLS,),
        b_c=(CELLS,),
        **dict.fromkeys(per_step, (batch, CELLS)),
    )


def case(op, arguments, options, moving, oracle=None):
    """Only the `moving` arrays are differentiated, as each costs the generic tests a compile."""
    given = arguments()
    return Case(
        op,
        given | options,
        oracle=oracle or functools.partial(with_slopes, op),
        fixed=tuple(name for name in given if name not in moving),
        empty=arguments(batch=0),
    )


GATES = ("i", "cs", "f", "o", "ci", "co")
BLOCK = functools.partial(lstm_arguments, TIME)
BLOCK_GRAD = functools.partial(BLOCK, per_step=(*GATES, "h", "cs_grad", "h_grad"))
CELL_GRAD = functools.partial(lstm_arguments, per_step=(*GATES, "cs_grad", "h_grad"))
GRU_GRAD = functools.partial(gru_arguments, ("r", "u", "c", "d_h"))
SHORT = {"seq_len_max": np.int64(2), "use_peephole": True}
WHOLE = {"seq_len_max": np.int64(TIME), "use_peephole": False}

CASES = [
    case("BlockLSTM", BLOCK, SHORT | {"forget_bias": 0.5}, ("x", "w", "wcf"), lstm),
    case("BlockLSTMV2", BLOCK, WHOLE, ("h_prev", "b"), functools.partial(lstm, order="ifco")),
    case("BlockLSTMGrad", BLOCK_GRAD, SHORT, ("f", "h_grad")),
    case("BlockLSTMGradV2", BLOCK_GRAD, WHOLE, ("co",)),
    case("LSTMBlockCell", lstm_arguments, {"forget_bias": 0.5}, ("x", "cs_prev"), lstm_step),
    case("LSTMBlockCellGrad", CELL_GRAD, {"use_peephole": True}, ("o", "cs_grad")),
    case("GRUBlockCell", gru_arguments, {}, ("h_prev", "w_c"), gru_step),
    case("GRUBlockCellGrad", GRU_GRAD, {}, ("u", "d_h")),
]
