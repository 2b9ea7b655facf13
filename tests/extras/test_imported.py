import jax
import numpy as np
import optax
import orbax.checkpoint as ocp
import pytest
from flax import nnx

import tfgrads
from tests.support import assert_close, normal
from tfgrads.flax import Imported

X = normal(8, 3)


def test_an_imported_model_trains_evaluates_and_is_saved(tf, tmp_path):
    layers = tf.keras.layers
    dense = layers.Dense(4, kernel_constraint="non_neg")
    original = tf.keras.Sequential([dense, layers.BatchNormalization(), layers.Dropout(0.1)])
    pair = tfgrads.from_tf(original, X, training=True, with_losses=False)
    evaluate, _ = tfgrads.from_tf(original, X, training=False)
    create = lambda: Imported(*pair, evaluate=evaluate, rngs=nnx.Rngs(0))
    model = create()
    optimizer = nnx.Optimizer(model, optax.adam(0.1), wrt=nnx.Param)

    @nnx.jit
    def step(model, optimizer):
        loss, grads = nnx.value_and_grad(lambda model: ((model(X) - 1) ** 2).mean())(model)
        optimizer.update(model, grads)
        model.constrain()
        return loss

    losses = [step(model, optimizer) for _ in range(10)]
    assert losses[-1] < losses[0] / 3 and model.params[dense.kernel.path][...].min() == 0
    assert all(x[...].any() for name, x in model.statistics.items() if "moving_mean" in name)
    assert not np.array_equal(model(X), model(X))

    restored = create()
    with ocp.StandardCheckpointer() as checkpointer:
        checkpointer.save(tmp_path / "state", nnx.state(model))
        checkpointer.wait_until_finished()
        nnx.update(restored, checkpointer.restore(tmp_path / "state", nnx.state(restored)))
    restored.eval()
    held = {**model.params, **model.statistics}
    for weight in original.weights:
        weight.assign(held[weight.path][...])
    assert_close(jax.jit(restored)(X), original(X, training=False))


def test_bad_arguments():
    with pytest.raises(TypeError, match="Imported: apply and evaluate must be functions"):
        Imported((abs, {}), {})
    with pytest.raises(ValueError, match="Imported: variables must be the dict from load"):
        Imported(abs, {"w": 1.0})
