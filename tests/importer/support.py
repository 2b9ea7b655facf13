import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from tests.cases.case import noise_like
from tests.support import assert_close


def is_float(x):
    return jnp.issubdtype(x.dtype, jnp.floating)


def imported_results(apply, variables, args):
    """The outputs, the new variables, and the gradients of the variables and float arguments."""
    floats = {i: x for i, x in enumerate(args) if is_float(x)}

    def run(variables, args):
        def outputs(trainable, floats):
            given = [floats.get(i, x) for i, x in enumerate(args)]
            ys, new = apply(variables | {"trainable": trainable}, *given)
            return [y for y in jax.tree.leaves(ys) if is_float(y)], (ys, new)

        ys, pullback, aux = jax.vjp(
            outputs, variables["trainable"], {i: args[i] for i in floats}, has_aux=True
        )
        return *aux, *pullback(noise_like(ys))

    return jax.jit(run)(variables, args)


def tensorflows_results(tf, function, trainable, args):
    """The tape is outside the function, since that is where TensorFlow honours overrides."""
    tensors = [tf.constant(x) for x in args]
    floats = {i: x for i, x in enumerate(tensors) if x.dtype.is_floating}
    with tf.GradientTape() as tape:
        tape.watch(floats)
        ys = function(*tensors)
    live = [y for y in tf.nest.flatten(ys) if y.dtype.is_floating]
    weights = [tf.constant(w) for w in noise_like([y.numpy() for y in live])]
    grads = tape.gradient(live, (trainable, floats), weights, unconnected_gradients="zero")
    return tf.nest.map_structure(lambda y: np.asarray(tf.convert_to_tensor(y)), (ys, *grads))


def assert_imports(tf, function, *args, variables=(), tolerance=1e-5):
    """Outputs, gradients and variables after one call are TensorFlow's. Returns the import."""
    function = function if hasattr(function, "get_concrete_function") else tf.function(function)
    apply, ours = tfgrads.from_tf(function, *args)
    named = {v.name.removesuffix(":0"): v for v in variables}
    ys, new, by_variables, by_args = imported_results(apply, ours, args)
    trainable = {name: v for name, v in named.items() if v.trainable}
    want = tensorflows_results(tf, function, trainable, args)
    assert by_variables.keys() == trainable.keys()
    assert_close((ys, by_variables, by_args), want, tolerance)
    assert_close(new["trainable"] | new["non_trainable"], {n: v.numpy() for n, v in named.items()})
    return apply, ours


def variables_gradient(apply, variables, *args, **kwargs):
    def total(trainable):
        outputs = apply(variables | {"trainable": trainable}, *args, **kwargs)[0]
        return sum(y.sum() for y in jax.tree.leaves(outputs))

    return jax.grad(total)(variables["trainable"])
