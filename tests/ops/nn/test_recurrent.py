import jax
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P

from tests.cases.nn.recurrent import BLOCK, gru_arguments
from tests.support import assert_close, cpu_mesh, tf_value_and_vjp
from tfgrads import raw_ops

LSTM = {name: np.float32(x) for name, x in BLOCK().items()}
GRU = {name: np.float32(x) for name, x in gru_arguments().items()}
GRAD = np.linspace(-1, 2, 18, dtype=np.float32).reshape(3, 2, 3)


def clipped_block(ops, steps, *arrays):
    y = ops.BlockLSTM(
        seq_len_max=steps, **dict(zip(LSTM, arrays)), cell_clip=0.3, use_peephole=True
    )
    return y.h + 2 * y.cs


@jax.jit
def with_gradients(steps, grad, *arrays):
    y, pullback = jax.vjp(lambda *arrays: clipped_block(raw_ops, steps, *arrays), *arrays)
    return y, pullback(grad)


@pytest.mark.slow
@pytest.mark.parametrize("steps", [2, 3])
def test_a_clipped_block_has_tensorflows_gradient_for_every_input(tf, steps):
    arrays = [*LSTM.values()]
    arrays[0] = np.where(np.arange(3)[:, None, None] < steps, arrays[0], np.nan)  # Never read.
    want = tf_value_and_vjp(
        tf, lambda *arrays: clipped_block(tf.raw_ops, steps, *arrays), *arrays, grad=GRAD
    )
    assert_close(with_gradients(steps, GRAD, *arrays), want)


@pytest.mark.parametrize("steps", [-1, 4])
def test_a_bad_length_raises_or_gives_nan_unless_masked(steps):
    with pytest.raises(ValueError, match=r"^BlockLSTM: seq_len_max must be in \[0, 4\)"):
        raw_ops.BlockLSTM(steps, **LSTM)
    y, grads = with_gradients(steps, GRAD, *LSTM.values())
    assert all(np.isnan(x).all() for x in (y, *grads))
    assert not any(np.any(x) for x in with_gradients(steps, 0 * GRAD, *LSTM.values())[1])


def test_wrong_arguments_are_named():
    with pytest.raises(ValueError, match=r"^BlockLSTMV2: b must have shape \(12,\)"):
        raw_ops.BlockLSTMV2(3, **LSTM | {"b": LSTM["b"][:1]})
    with pytest.raises(ValueError, match=r"^LSTMBlockCell: x must have rank 2"):
        raw_ops.LSTMBlockCell(**LSTM)
    with pytest.raises(TypeError, match=r"^GRUBlockCell: w_c must have the dtype of x"):
        raw_ops.GRUBlockCell(**GRU | {"w_c": np.float16(GRU["w_c"])})


@pytest.mark.slow
def test_sharded_and_symbolic_batches():
    def both(x, state, w, w_c):
        h = raw_ops.BlockLSTM(2, **LSTM | {"x": x, "cs_prev": state, "h_prev": state, "w": w}).h
        return raw_ops.GRUBlockCell(**GRU | {"x": x[0], "h_prev": h[1], "w_c": w_c}).h

    def gradients(function):
        return jax.grad(lambda *arrays: (function(*arrays) ** 2).sum(), range(4))

    arrays = [LSTM["x"], LSTM["h_prev"], LSTM["w"], GRU["w_c"]]
    want, specs = jax.jit(gradients(both))(*arrays), (P(None, "b"), P("b"), P(), P())
    mesh = cpu_mesh((2,), ("b",), (AxisType.Explicit,))
    with jax.set_mesh(mesh):
        placed = jax.device_put(arrays, [NamedSharding(mesh, spec) for spec in specs])
        for function in both, jax.shard_map(both, in_specs=specs, out_specs=P("b")):
            assert_close(jax.jit(gradients(function))(*placed), want)
    shapes = jax.export.symbolic_args_specs(arrays, ["_, b, _", "b, _", "...", "..."])
    exported = jax.export.export(jax.jit(gradients(both)))(*shapes)
    assert_close(jax.jit(exported.call)(*arrays), want)


def test_the_second_block_has_the_gradient_of_its_own_order_of_gates(tf):
    def gradient(ops, b):
        block = lambda b: ops.BlockLSTMV2(seq_len_max=3, **LSTM | {"b": b}).h
        if ops is tf.raw_ops:
            return tf_value_and_vjp(tf, block, b, grad=GRAD)[1][0]
        return jax.jit(jax.grad(lambda b: (block(b) * GRAD).sum()))(b)

    def total(b):
        arrays = {name: np.float32(x) for name, x in (LSTM | {"b": b}).items()}
        return np.float64(tf.raw_ops.BlockLSTMV2(seq_len_max=3, **arrays).h).ravel() @ GRAD.ravel()

    b, step = LSTM["b"], 2**-6
    slopes = np.array([total(b + d) - total(b - d) for d in step * np.eye(12)]) / (2 * step)
    assert_close(gradient(raw_ops, b), slopes, 1e-3)
    assert abs(gradient(tf.raw_ops, b) - slopes).max() > 0.1 * abs(slopes).max()
