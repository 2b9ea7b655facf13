"""Small training runs that cover every stored format. Each gives a state and a step over it.

A release's checkpoints come from these, so add runs but do not change them.
"""

import functools
import importlib

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

import tfgrads
from tests.support import normal
from tfgrads import flax as layers, optimizers


def flax_layers():
    rngs = nnx.Rngs(0)
    graph, state = nnx.split(
        nnx.Sequential(
            layers.Conv(2, 3, (3, 3), use_bias=False, rngs=rngs),
            layers.BatchNorm(3, momentum=0.5, rngs=rngs),
            layers.FractionalMaxPool(1.44, overlapping=True, rngs=rngs),
            layers.DepthwiseConv(3, (3, 3), depth_multiplier=2, rngs=rngs),
            layers.GradientReversal(0.5),
            layers.ConvTranspose(6, 2, (3, 3), 2, rngs=rngs),
            layers.FractionalAvgPool(1.7, rngs=rngs),
            layers.Conv(2, 2, (1, 1), rngs=rngs),
        )
    )

    def step(values):
        model = nnx.merge(graph, state, copy=True)
        nnx.update(model, values)
        grads = nnx.grad(lambda model: jnp.sin(model(normal(2, 10, 10, 2))).mean())(model)
        nnx.update(model, _descend(nnx.state(model, nnx.Param), grads))
        return nnx.to_pure_dict(nnx.state(model))

    return nnx.to_pure_dict(state), step


def optimizer(name, **arguments):
    transformation = getattr(optimizers, name)(0.1, **arguments)
    params = {"dense": normal(3), "table": normal(4, 2)}

    def step(state):
        dense, table, rows = state["params"]["dense"], state["params"]["table"], np.array([2, 0, 2])
        grads = {"dense": jnp.sin(dense), "table": tfgrads.IndexedSlices(table[rows], rows, (4, 2))}
        updates, new = transformation.update(grads, state["optimizer"], state["params"])
        return {"params": optax.apply_updates(state["params"], updates), "optimizer": new}

    return {"params": params, "optimizer": transformation.init(params)}, step


def keras_model(package):
    keras = importlib.import_module(package)
    keras.backend.clear_session()  # Layers are numbered from the last time.
    model = keras.Sequential(
        [
            keras.Input((5, 5, 2)),
            keras.layers.Conv2D(3, 3, trainable=False),
            keras.layers.BatchNormalization(momentum=0.5),
            keras.layers.Flatten(),
            keras.layers.Dense(2),
        ]
    )
    return _imported(model, normal(3, 5, 5, 2), training=True)


def tf_function():
    import tensorflow as tf

    first, second = tf.Variable(normal(2, 2)), tf.Variable(normal(2))  # Both have the same name.
    calls = tf.Variable(0, trainable=False, name="calls")

    @tf.function
    def function(x):
        return x @ first + second * tf.cast(calls.assign_add(1), tf.float32)

    return _imported(function, normal(3, 2))


def _imported(function, x, **fixed):
    apply, variables = tfgrads.from_tf(function, x, **fixed)

    def step(variables):
        def loss(trainable):
            y, new = apply({**variables, "trainable": trainable}, x)
            return jnp.sin(y).mean(), new

        grads, new = jax.grad(loss, has_aux=True)(variables["trainable"])
        return {**new, "trainable": _descend(new["trainable"], grads)}

    return variables, step


def _descend(params, grads):
    return jax.tree.map(lambda param, grad: param - grad, params, grads)


NATIVE = {
    "layers": flax_layers,
    **{
        name: functools.partial(optimizer, name)
        for name in ("GradientDescent", "Adam", "RMSProp", "Adagrad", "Adadelta")
    },
    "Momentum": functools.partial(optimizer, "Momentum", momentum=0.9),
    "RMSProp-centered": functools.partial(optimizer, "RMSProp", momentum=0.5, centered=True),
}
IMPORTED = {
    "keras-2": functools.partial(keras_model, "tf_keras"),
    "keras-3": functools.partial(keras_model, "keras"),
    "function": tf_function,
}


def to_arrays(state):
    """The leaves under their paths, which is what a checkpoint holds."""
    return {
        jax.tree_util.keystr(path): np.asarray(jax.random.key_data(x) if _is_key(x) else x)
        for path, x in jax.tree.leaves_with_path(state)
    }


def from_arrays(arrays, like):
    def load(path, x):
        array = arrays[jax.tree_util.keystr(path)]
        return jax.random.wrap_key_data(array) if _is_key(x) else array

    return jax.tree.map_with_path(load, like)


def _is_key(x):
    return jnp.issubdtype(x.dtype, jax.dtypes.prng_key)
