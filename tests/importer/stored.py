"""Writes models with TensorFlow, and says what they should give."""

import contextlib
import pathlib

import jax
import numpy as np

import tfgrads
from tests.cases.case import noise_like
from tests.support import assert_close


@contextlib.contextmanager
def session(tf, v1_control_flow=True):
    from tensorflow.python.ops import control_flow_util

    before = control_flow_util.ENABLE_CONTROL_FLOW_V2
    control_flow_util.ENABLE_CONTROL_FLOW_V2 = not v1_control_flow
    try:
        with tf.Graph().as_default(), tf.compat.v1.Session() as opened:
            yield opened
    finally:
        control_flow_util.ENABLE_CONTROL_FLOW_V2 = before


def variable(tf, name, value, **options):
    """A reference variable, unless `use_resource`."""
    options = {"use_resource": False, **options}
    return tf.compat.v1.get_variable(name, initializer=value, **options)


def write_graph(graph_def, path):
    pathlib.Path(path).write_bytes(graph_def.SerializeToString())
    return path


def assert_graph_loads(tf, folder, build, *args, jit=True, **options):
    """Saves `build(*placeholders)` as a checkpoint. Its outputs and gradients must come back."""
    v1 = tf.compat.v1
    with session(tf, **options) as opened:
        inputs = [v1.placeholder(x.dtype, [None, *x.shape[1:]][: x.ndim]) for x in args]
        outputs = tf.nest.flatten(build(*inputs))
        trained, feed = v1.trainable_variables(), dict(zip(inputs, args))
        opened.run(v1.global_variables_initializer())
        prefix = v1.train.Saver(allow_empty=True).save(opened, str(folder / "model"))
        if prefix is None:
            prefix = write_graph(opened.graph_def, folder / "model.pb")
        want = opened.run(outputs, feed)
        weights = noise_like(want[0])
        grads = tf.gradients(
            outputs[0], [inputs[0], *trained], weights, unconnected_gradients="zero"
        )
        want_grads = opened.run([*map(tf.convert_to_tensor, grads)], feed)
    apply, variables = tfgrads.load(
        prefix, input_names=[x.name for x in inputs], output_names=[y.name for y in outputs]
    )

    def score(x, trainable, others):
        ys, _ = apply(variables | {"trainable": trainable}, x, *others)
        return (ys[0] * weights).sum(), ys

    run = jax.grad(score, (0, 1), has_aux=True)
    (by_x, by_name), ys = (jax.jit(run) if jit else run)(args[0], variables["trainable"], args[1:])
    assert_close(ys, [*map(np.asarray, want)])
    assert_close([by_x, *(by_name[v.op.name] for v in trained)], want_grads)
    return apply, variables
