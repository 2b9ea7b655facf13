"""Switch, Merge, Enter, Exit and TensorArrays."""

import jax
import numpy as np
import pytest

import tfgrads
from tests.importer.stored import assert_graph_loads, session, variable, write_graph
from tests.support import assert_close, normal

X = normal(5, 3)


@pytest.mark.parametrize("flag", [False, True])
def test_nested_branches_with_constants_and_one_predicate_used_twice(tf, tmp_path, flag):
    def build(x, flag):
        w = variable(tf, "w", normal(3))
        inner = lambda: tf.cond(x[0, 0] < 9, lambda: tf.sin(x) * w, lambda: x)
        y, scale = tf.cond(flag, lambda: (inner(), 2.0), lambda: (x * x, 3.0))
        return tf.cond(flag, lambda: y * scale, lambda: tf.cond(flag, lambda: y, lambda: y + w))

    assert_graph_loads(tf, tmp_path, build, X, np.array(flag))


def test_a_recurrent_network_is_one_scan(tf, tmp_path):
    def build(x):
        w, steps = variable(tf, "w", normal(3, 3), use_resource=True), tf.shape(x)[0]
        inputs = tf.TensorArray(tf.float32, steps).unstack(x)

        def step(i, state, states):
            new = tf.tanh(tf.linalg.matvec(w, state) + inputs.read(i))
            new = tf.cond(new[0] > 0, lambda: new * new, lambda: new)
            return i + 1, new, states.write(i, new)

        start = 0, tf.zeros(3), tf.TensorArray(tf.float32, steps, clear_after_read=False)
        _, last, states = tf.while_loop(lambda i, *_: i < steps, step, start)
        return states.stack() + last, states.gather([3, 1]), states.size(), states.concat()

    apply, variables = assert_graph_loads(tf, tmp_path, build, X)
    equations = jax.make_jaxpr(apply)(variables, normal(300, 3)).eqns
    assert [e.params["length"] for e in equations if e.primitive.name == "scan"] == [300]


def test_loops_in_loops_and_in_branches(tf, tmp_path):
    def build(x):
        w = variable(tf, "w", np.float32(0.5))
        rows = lambda: tf.map_fn(lambda row: tf.scan(lambda a, b: tf.sin(a) * b * w, row), x)
        return tf.cond(x[0, 0] < 9, rows, lambda: x)

    assert_graph_loads(tf, tmp_path, build, X)


@pytest.mark.parametrize("limit, jit", [(20, True), (None, False)])
def test_a_loop_that_ends_by_its_data(tf, tmp_path, limit, jit):
    def build(x):
        return tf.while_loop(
            lambda x: tf.norm(x) < 30, lambda x: [2 * x], [x], maximum_iterations=limit
        )

    assert_graph_loads(tf, tmp_path, build, X, jit=jit)


def test_items_of_several_shapes(tf, tmp_path):
    def build(x):
        items = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
        step = lambda i, items: (i + 1, items.write(i, tf.sin(x[: i + 1])))
        items = tf.while_loop(lambda i, _: i < 3, step, (0, items))[1]
        pieces = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [2, 3])
        return tf.concat([items.concat(), pieces.read(1)], 0)

    assert_graph_loads(tf, tmp_path, build, X)


def test_a_branch_draws_once_and_writes_only_if_it_is_taken(tf, tmp_path):
    v1 = tf.compat.v1
    with session(tf) as opened:
        flag, count = v1.placeholder(tf.bool, [], name="flag"), variable(tf, "count", 0.0)

        def taken():
            with tf.control_dependencies([v1.assign_add(count, 1.0)]):
                noise = tf.random.normal([3])
                return noise + 1, noise * 2

        outputs = [y.name for y in tf.cond(flag, taken, lambda: (tf.ones(3), tf.zeros(3)))]
        opened.run(count.initializer)
        v1.train.Saver().save(opened, str(tmp_path / "model"))
    apply, variables = tfgrads.load(tmp_path, input_names="flag", output_names=outputs)
    for flag in (False, True):
        (a, b), new = jax.jit(apply)(variables, flag, key=jax.random.key(0))
        assert_close(2 * (a - 1), b)
        assert new["trainable"]["count"] == flag and b.any() == flag


@pytest.mark.parametrize("lower", [False, True])
def test_a_frozen_function_with_or_without_lowering(tf, tmp_path, lower):
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    w = tf.Variable(normal(3))

    @tf.function
    def function(x):
        y = tf.scan(lambda a, b: tf.cond(b[0] > 0, lambda: a * w, lambda: a + b), x)
        return tf.switch_case(
            tf.cast(x[0, 0] > 9, tf.int32) + 1, [lambda: x, lambda: y, lambda: -y]
        )

    concrete = function.get_concrete_function(X)
    frozen = convert_variables_to_constants_v2(concrete, lower_control_flow=lower)
    graph_def, names = frozen.graph.as_graph_def(), {"input_names": "x", "output_names": "Identity"}
    assert ("Enter" in {node.op for node in graph_def.node}) == lower
    with tf.GradientTape() as tape:
        tape.watch(x := tf.constant(X))
        y = function(x)
    want = np.sum(y), tf.convert_to_tensor(tape.gradient(y, x)).numpy()
    for apply, variables in (
        tfgrads.load(write_graph(graph_def, tmp_path / "frozen.pb"), **names),
        tfgrads.from_tf(graph_def, **names),
        tfgrads.from_tf(frozen, X),
    ):
        score = lambda x: jax.tree.leaves(apply(variables, x)[0])[0].sum()  # noqa: B023
        assert_close(jax.jit(jax.value_and_grad(score))(X), want)


def test_an_output_inside_a_branch_is_refused(tf, tmp_path):
    with session(tf) as opened:
        x = tf.compat.v1.placeholder(tf.float32, [], name="x")
        tf.cond(x > 0, lambda: tf.sin(x, name="inner"), lambda: x)
    with pytest.raises(NotImplementedError, match="control flow that the inputs or outputs cut"):
        path = write_graph(opened.graph_def, tmp_path / "graph.pb")
        tfgrads.load(path, input_names="x", output_names="cond/inner")
