"""Small training runs that cover every stored format. Each gives a state and a step over it.

A release's checkpoints come from these, so add runs but do not change them.
"""

import functools
import importlib
import tempfile

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen, nnx

import tfgrads
from tests.importer.stored import session, variable, write_graph
from tests.support import normal
from tfgrads import flax as layers, optimizers


def flax_layers():
    rngs = nnx.Rngs(0)
    model = nnx.Sequential(
        layers.Conv(2, 3, (3, 3), use_bias=False, rngs=rngs),
        layers.BatchNorm(3, momentum=0.5, rngs=rngs),
        layers.FractionalMaxPool(1.44, overlapping=True, rngs=rngs),
        layers.DepthwiseConv(3, (3, 3), depth_multiplier=2, rngs=rngs),
        layers.GradientReversal(0.5),
        layers.ConvTranspose(6, 2, (3, 3), 2, rngs=rngs),
        layers.FractionalAvgPool(1.7, rngs=rngs),
        layers.Conv(2, 2, (1, 1), rngs=rngs),
    )
    return _of_module(model, normal(2, 10, 10, 2))


def _of_module(model, x):
    graph, state = nnx.split(model)

    def step(values):
        model = nnx.merge(graph, state, copy=True)
        nnx.update(model, values)
        grads = nnx.grad(lambda model: jnp.sin(model(x)).mean())(model)
        nnx.update(model, _descend(nnx.state(model, nnx.Param), grads))
        return nnx.to_pure_dict(nnx.state(model))

    return nnx.to_pure_dict(state), step


def linen_layers():
    class Model(linen.Module):
        @linen.compact
        def __call__(self, x):  # A layer's variables are filed under the name of its class.
            x = tfgrads.linen.Conv(3, (3, 3), use_bias=False)(x)
            x = tfgrads.linen.BatchNorm(use_running_average=False, momentum=0.5)(x)
            x = tfgrads.linen.FractionalMaxPool(1.44, overlapping=True)(x)
            x = tfgrads.linen.DepthwiseConv((3, 3), depth_multiplier=2)(x)
            x = tfgrads.linen.GradientReversal(0.5)(x)
            x = tfgrads.linen.ConvTranspose(2, (3, 3), (2, 2))(x)
            x = tfgrads.linen.FractionalAvgPool(1.7)(x)
            return tfgrads.linen.Conv(2, (1, 1))(x)

    x, key = normal(2, 10, 10, 2), jax.random.key(0)

    def step(variables):
        def loss(params):
            given = variables | {"params": params}
            y, moved = Model().apply(given, x, rngs={"pooling": key}, mutable="batch_stats")
            return jnp.sin(y).mean(), moved

        grads, moved = jax.grad(loss, has_aux=True)(variables["params"])
        return {**moved, "params": _descend(variables["params"], grads)}

    return jax.jit(Model().init)(key, x), step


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
    return _imported(_sequential(package), normal(3, 5, 5, 2), training=True)


def _sequential(package):
    keras = importlib.import_module(package)
    keras.backend.clear_session()  # Layers are numbered from the last time.
    return keras.Sequential(
        [
            keras.Input((5, 5, 2)),
            keras.layers.Conv2D(3, 3, trainable=False),
            keras.layers.BatchNormalization(momentum=0.5),
            keras.layers.Flatten(),
            keras.layers.Dense(2),
        ]
    )


def tf_function():
    import tensorflow as tf

    first, second = tf.Variable(normal(2, 2)), tf.Variable(normal(2))  # Both have the same name.
    calls = tf.Variable(0, trainable=False, name="calls")

    @tf.function
    def function(x):
        return x @ first + second * tf.cast(calls.assign_add(1), tf.float32)

    return _imported(function, normal(3, 2))


def imported_module():
    x = normal(3, 5, 5, 2)
    pair = tfgrads.from_tf(_sequential("keras"), x, training=True)
    return _of_module(layers.Imported(*pair, rngs=nnx.Rngs(0)), x)


def stored_keras_model(package):
    model = _sequential(package)
    with tempfile.TemporaryDirectory() as folder:
        model.export(folder, verbose=False) if package == "keras" else model.save(folder)
        return _of_pair(*tfgrads.load(folder, training=False), normal(3, 5, 5, 2))


def stored_module():
    import tensorflow as tf

    module = tf.Module()
    module.first, module.second = tf.Variable(normal(2, 2)), tf.Variable(normal(2))  # One name.
    module.calls = tf.Variable(0, trainable=False, name="calls")

    @tf.function(input_signature=[tf.TensorSpec([None, 2])])
    def serve(x):
        return x @ module.first + module.second * tf.cast(module.calls.assign_add(1), tf.float32)

    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder, serve)
        return _of_pair(*tfgrads.load(folder), normal(3, 2))


def stored_graph(is_frozen):
    import tensorflow as tf

    v1 = tf.compat.v1
    with session(tf) as opened, tempfile.TemporaryDirectory() as folder:
        parts = v1.fixed_size_partitioner(2)
        weights = variable(
            tf, "layer/weights", tf.ones_initializer(), shape=[2, 3], partitioner=parts
        )
        bias = variable(tf, "layer/bias", normal(3), use_resource=True)
        scale = variable(tf, "scale", normal(3, seed=1), trainable=False)
        tf.add(v1.placeholder(tf.float32, [None, 2], "x") @ weights * scale, bias, "y")
        opened.run(v1.global_variables_initializer())
        if is_frozen:
            frozen = v1.graph_util.convert_variables_to_constants(opened, opened.graph_def, ["y"])
            path = write_graph(frozen, f"{folder}/model.pb")
        else:
            path = v1.train.Saver().save(opened, f"{folder}/model")
        pair = tfgrads.load(path, input_names=["x"], output_names="y", trainable=True)
    return _of_pair(*pair, normal(3, 2))


def _imported(function, x, **fixed):
    return _of_pair(*tfgrads.from_tf(function, x, **fixed), x)


def _of_pair(apply, variables, x):
    def step(variables):
        def loss(trainable):
            y, new = apply({**variables, "trainable": trainable}, x)
            return jnp.sin(*jax.tree.leaves(y)).mean(), new

        grads, new = jax.grad(loss, has_aux=True)(variables["trainable"])
        return {**new, "trainable": _descend(new["trainable"], grads)}

    return variables, step


def _descend(params, grads):
    return jax.tree.map(lambda param, grad: param - grad, params, grads)


OPTIMIZERS = {
    **{
        name: functools.partial(optimizer, name)
        for name in ("GradientDescent", "Adam", "RMSProp", "Adagrad", "Adadelta")
    },
    "Momentum": functools.partial(optimizer, "Momentum", momentum=0.9),
    "RMSProp-centered": functools.partial(optimizer, "RMSProp", momentum=0.5, centered=True),
}
NATIVE = {"layers": flax_layers, "linen": linen_layers, **OPTIMIZERS}
IMPORTED = {
    "keras-2": functools.partial(keras_model, "tf_keras"),
    "keras-3": functools.partial(keras_model, "keras"),
    "function": tf_function,
    "Imported": imported_module,
    "load-keras-2": functools.partial(stored_keras_model, "tf_keras"),
    "load-keras-3": functools.partial(stored_keras_model, "keras"),
    "load-module": stored_module,
    "load-checkpoint": functools.partial(stored_graph, is_frozen=False),
    "load-frozen": functools.partial(stored_graph, is_frozen=True),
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
