"""Arguments, variables, randomness, the kinds of source, and what is refused."""

import collections
import inspect
import subprocess
import sys

import chex
import jax
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P

import tfgrads
from tests.importer.support import assert_imports
from tests.support import assert_close, cpu_mesh, normal

X = normal(4, 3)


def test_importing_tfgrads_loads_no_extra_and_starts_no_backend():
    program = (
        "import sys, jax, tfgrads\n"
        "assert not {'tensorflow', 'flax', 'optax'} & set(sys.modules)\n"
        "jax.config.update('jax_num_cpu_devices', 2)\n"  # An error once a backend has started.
        "assert tfgrads.flax.BatchNorm and tfgrads.optimizers.Adam"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_variables_keep_their_names_and_come_back_changed(tf):
    weights = tf.Variable(normal(3, 3), name="layer/weights")
    average = tf.Variable(np.zeros(3, np.float32), trainable=False, name="layer/average")
    calls = tf.Variable(0, trainable=False, name="calls")

    def function(x):
        before = x @ weights + average
        average.assign_sub(0.1 * (average - tf.reduce_mean(before, 0)))
        calls.assign_add(1)
        weights.scatter_add(tf.IndexedSlices(x[:2], [1, 1]))
        return before, tf.gather(weights, [1, 1, 2]) * average

    _, variables = assert_imports(tf, function, X, variables=[weights, average, calls])
    assert jax.tree.map(np.shape, variables) == {
        "trainable": {"layer/weights": (3, 3)},
        "non_trainable": {"layer/average": (3,), "calls": ()},
    }


def test_variables_of_one_name_stay_apart(tf):
    a, b = tf.Variable(2.0), tf.Variable(3.0)
    apply, variables = tfgrads.from_tf(tf.function(lambda x: a * x + b), np.float32(1))
    assert variables["trainable"] == {"Variable": 2, "Variable_1": 3}
    assert apply(variables, 10.0)[0] == 23


def test_structures_keywords_and_fixed_values(tf):
    Pair = collections.namedtuple("Pair", "low high")

    def function(batch, axis, *, scale, negate):
        total = tf.reduce_sum(batch["x"] * batch["y"][0], axis) * scale
        return {"pair": Pair(tf.reduce_min(total), -total if negate else total), "none": None}

    batch, scale = {"x": X, "y": [X + 1]}, np.float32(2)
    apply, variables = tfgrads.from_tf(tf.function(function), batch, 1, scale=scale, negate=True)
    got, _ = jax.jit(lambda batch: apply(variables, batch, 1, scale=3.0))(batch)
    assert isinstance(got["pair"], Pair) and got["none"] is None
    assert_close(got, function(batch, 1, scale=3.0, negate=True))
    with pytest.raises(ValueError, match=r"apply: args\[1\] is fixed in the graph as 1, got 0"):
        apply(variables, batch, 0, scale=scale)
    with pytest.raises(ValueError, match="apply: the arguments must be structured like the exam"):
        apply(variables, batch, 1)


def test_shapes_are_worked_out_while_tracing_for_any_batch(tf):
    def function(x):
        size = tf.cast(tf.cast(tf.shape(x)[1], tf.float32) * 2.0, tf.int32)
        return tf.reshape(tf.tile(x, [1, 2]), [tf.shape(x)[0], size // 3, -1]) + tf.zeros(size // 2)

    apply, variables = assert_imports(tf, function, X)
    assert_close(jax.jit(apply)(variables, normal(7, 3))[0], function(normal(7, 3)))
    assert_close(jax.vmap(lambda x: apply(variables, x)[0])(X[:, None])[:, 0], function(X))
    with pytest.raises(ValueError, match=r"args\[0\] must have shape \(None, 3\), got \(4, 6\)"):
        apply(variables, normal(4, 6))
    with pytest.raises(TypeError, match=r"args\[0\] must have dtype float32, got int32"):
        apply(variables, X.astype(np.int32))


def test_symbolic_sizes(tf):
    def function(x):
        batch, _ = tf.unstack(tf.shape(x))
        flat = tf.reshape(x, [tf.reduce_prod(tf.shape(x))]) / tf.cast(batch, tf.float32)
        padded = tf.concat([tf.zeros(tf.stack([batch * 2, 1])), tf.tile(x, [2, 1])], 1)
        summed = tf.scan(tf.add, x) + tf.cast(tf.range(batch), tf.float32)[:, None]
        branch = tf.cond(tf.equal(batch, 3), lambda: x, lambda: -x)
        return flat, padded, summed, branch, tf.tensordot(x, tf.ones([3, 2]), 1), batch

    apply, variables = tfgrads.from_tf(function, X)
    batch = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3"), np.float32)
    exported = jax.export.export(jax.jit(lambda x: apply(variables, x)[0]))(batch)
    for x in (X, X[:3]):
        assert_close(exported.call(x), function(x))


def test_tensorflow_1_source_code_imports_as_trainable(tf):
    def model(x):
        return x * tf.compat.v1.get_variable("w", initializer=2.0)

    apply, variables = tfgrads.from_tf(
        tf.compat.v1.wrap_function(model, [tf.TensorSpec([])]), X[0, 0]
    )
    assert variables["trainable"] == {"w": 2} and apply(variables, 3.0)[0] == 6


def test_a_function_that_needs_its_batch_size_keeps_it(tf):
    apply, variables = assert_imports(tf, lambda x: tf.unstack(x)[-1] / x.shape[0], X)
    with pytest.raises(ValueError, match=r"must have shape \(4, 3\), got \(2, 3\)"):
        apply(variables, X[:2])


@pytest.mark.parametrize("mode", ["automatic", "shard_map"])
def test_an_import_runs_on_several_devices(tf, mode):
    def function(x):
        rows = tf.reshape(x, [tf.shape(x)[0], -1, 1])
        return tf.foldl(
            lambda total, column: tf.tanh(total + column), tf.transpose(rows, [1, 0, 2])
        )

    apply, variables = tfgrads.from_tf(tf.function(function), X)
    f, mesh = lambda x: apply(variables, x)[0], cpu_mesh((4,), ("d",), (AxisType.Auto,))
    sharded = jax.shard_map(f, mesh=mesh, in_specs=P("d"), out_specs=P("d"))
    grad = lambda f: jax.jit(jax.value_and_grad(lambda x: f(x).sum()))
    got = grad(f if mode == "automatic" else sharded)(
        jax.device_put(X, NamedSharding(mesh, P("d")))
    )
    assert_close(got, grad(f)(X))


def test_stateful_draws_follow_the_key(tf):
    def function(x):
        draws = [
            tf.random.normal([500]),
            tf.random.truncated_normal([500]),
            tf.random.normal([500]),
        ]
        dice = tf.random.uniform([500], 1, 7, tf.int32)
        choices = tf.random.categorical([[0.0, -1e9, 0.0]], 50)
        steps = tf.map_fn(lambda _: tf.random.uniform([]), x[:9])
        pooled = tf.nn.fractional_max_pool(tf.reshape(x, [1, 20, 25, 1]), 1.4)[1]
        return tf.nn.dropout(x, 0.25), draws, dice, choices, steps, pooled, tf.random.shuffle(x)

    x = np.arange(1, 501, dtype=np.float32)
    apply, variables = tfgrads.from_tf(tf.function(function), x)
    run = jax.jit(lambda seed: apply(variables, x, key=jax.random.key(seed))[0])
    dropped, draws, dice, choices, steps, _, shuffled = first = run(0)
    assert 0.18 < np.mean(dropped == 0) < 0.32 and 0.9 < draws[0].std() < 1.1
    assert np.abs(draws[1]).max() <= 2 and not np.array_equal(draws[0], draws[2])
    assert set(dice.tolist()) == {*range(1, 7)} and set(choices[0].tolist()) == {0, 2}
    assert len(set(steps.tolist())) == 9 and np.array_equal(np.sort(shuffled), x)
    chex.assert_trees_all_equal(first, run(0))
    assert not any(jax.tree.leaves(jax.tree.map(np.array_equal, first, run(1))))
    with pytest.raises(
        ValueError, match=r"apply: the graph draws random numbers, so it needs key="
    ):
        apply(variables, x)


def test_stateless_uniform_draws_are_tensorflows(tf):
    function = lambda seed: tf.random.stateless_uniform([5, 7], seed)
    apply, variables = tfgrads.from_tf(tf.function(function), np.int32([0, 0]))
    for seed in np.int32([[1, 2], [-5, 2**31 - 1]]):
        np.testing.assert_array_equal(jax.jit(apply)(variables, seed)[0], function(seed))


def test_a_saved_model_keeps_its_custom_gradient(tf, tmp_path):
    @tf.custom_gradient
    def reversed_square(x):
        return x * x, lambda grad: -2 * x * grad

    module = tf.Module()
    module.weights = tf.Variable(normal(3, 3), name="weights")
    module.call = tf.function(
        lambda x: {"y": tf.scan(tf.add, reversed_square(x @ module.weights))},
        input_signature=[tf.TensorSpec([None, 3], name="x")],
    )
    tf.saved_model.save(module, str(tmp_path), signatures=module.call)
    loaded = tf.saved_model.load(str(tmp_path))
    apply, variables = assert_imports(tf, loaded.call, X, variables=[loaded.weights])
    served, served_variables = tfgrads.from_tf(loaded.signatures["serving_default"])
    assert_close(served(served_variables, x=X[:2]), apply(variables, X[:2]))


def test_a_frozen_graph_def(tf):
    v1 = tf.compat.v1

    @tf.RegisterGradient("FlipForFrozenTest")
    def _(op, grad):
        return -0.5 * grad

    with tf.Graph().as_default() as graph, v1.Session() as session:
        images = v1.placeholder(tf.float32, [None, 12, 12, 3], name="images")
        keep = v1.placeholder_with_default(1.0, [], name="keep")
        x = tf.nn.conv2d(images, tf.Variable(normal(3, 3, 3, 8) / 4), 1, "SAME")
        x = tf.nn.lrn(tf.nn.relu(tf.nn.bias_add(x, tf.Variable(normal(8)))), 2, 1.0, 0.1, 0.75)
        x = v1.nn.fractional_max_pool(x, [1, 1.4, 1.4, 1], deterministic=True, seed=3, seed2=4)[0]
        x = tf.reshape(keep * x, [tf.shape(images)[0], -1], name="features")
        with graph.gradient_override_map({"Identity": "FlipForFrozenTest"}):
            flipped = tf.identity(x)
        domain = tf.nn.log_softmax(flipped @ tf.Variable(normal(512, 2) / 20), name="domain")
        session.run(v1.global_variables_initializer())
        batch = normal(2, 12, 12, 3)
        want = session.run([domain, *tf.gradients(domain[:, 0] + x[:, 0], images)], {images: batch})
        frozen = v1.graph_util.convert_variables_to_constants(
            session, graph.as_graph_def(), ["domain"]
        )

    outputs = {"domain": "domain", "features": "features:0"}
    apply, variables = tfgrads.from_tf(frozen, input_names=["images"], output_names=outputs)

    def score(batch):
        y, _ = apply(variables, batch)
        return (y["domain"][:, 0] + y["features"][:, 0]).sum(), y["domain"]

    assert_close(jax.jit(jax.grad(score, has_aux=True))(batch)[::-1], want)
    head, _ = tfgrads.from_tf(frozen, input_names="features", output_names="domain")
    assert_close(head(variables, apply(variables, batch)[0]["features"])[0], want[0])

    with pytest.raises(ValueError, match=r"from_tf: output_names must name tensors of the graph"):
        tfgrads.from_tf(frozen, input_names=["images"], output_names="missing")
    with pytest.raises(NotImplementedError, match=r"Placeholder \(an input that is not in input_n"):
        tfgrads.from_tf(frozen, input_names=[], output_names="domain")
    next(node for node in frozen.node if node.op == "LRN").attr["gamma"].f = 2
    with pytest.raises(NotImplementedError, match="LRN with the attribute 'gamma'"):
        tfgrads.from_tf(frozen, input_names=["images"], output_names="domain")


def test_all_that_is_unsupported_is_listed_at_once(tf):
    def function(x):
        tf.print("This is dropped.")
        tf.strings.as_string(x)  # No output needs it.
        python = lambda x: tf.py_function(abs, [x], x.dtype)
        inner = tf.function(lambda x: python(x) + python(-x))
        return tf.strings.length(tf.strings.as_string(inner(x)))

    with pytest.raises(NotImplementedError) as error:
        tfgrads.from_tf(tf.function(function), X)
    strings = "(JAX has no strings)"  # A function has no input_names to leave them out with.
    assert str(error.value).splitlines() == [
        "from_tf: these cannot be imported:",
        f"  AsString {strings}, at 'AsString_1'",
        "  EagerPyFunc (Python code), at 'EagerPyFunc' and 1 more",
        f"  StringLength {strings}, at 'StringLength'",
    ]


def test_every_op_takes_each_input_and_attribute_of_its_nodes(tf):
    from tensorflow.python.framework import op_def_registry

    from tfgrads._importer.passes import build
    from tfgrads._importer.run import interpreter

    for op in {*tfgrads.list_ops(), *interpreter.HANDLERS} - {"_Variable"}:
        if (definition := op_def_registry.get(op)) is None:  # Another test defined it.
            continue
        function = interpreter.HANDLERS.get(op) or getattr(tfgrads.raw_ops, op)
        parameters = list(inspect.signature(function).parameters.values())[
            op in interpreter.HANDLERS :
        ]
        inputs = [p.name for p in parameters if p.kind != p.KEYWORD_ONLY]
        theirs = [argument.name for argument in definition.input_arg]
        assert len(inputs) == len(theirs), op
        assert all(inputs.index(n) == i for i, n in enumerate(theirs) if n in inputs), op
        inferred = {
            name
            for a in definition.input_arg
            for name in (a.type_attr, a.number_attr, a.type_list_attr)
        }
        attrs = {build.RENAMED.get(a.name, a.name) for a in definition.attr} - inferred
        assert attrs <= {p.name for p in parameters if p.kind == p.KEYWORD_ONLY}, op


def test_a_concrete_assertion_is_checked(tf):
    def function(x):
        tf.debugging.assert_positive(x, message="Too low")
        if x[0, 0] > 100:
            tf.Assert(False, ["This branch is only traced."])
        return x * 2

    apply, variables = assert_imports(tf, function, np.abs(X))
    with pytest.raises(ValueError, match="an assertion of the graph failed: Too low"):
        apply(variables, X)


def test_bad_arguments(tf):
    weight = tf.Variable([1.0], name="weight")
    apply, _ = tfgrads.from_tf(tf.function(lambda x: x * weight), X)
    with pytest.raises(TypeError, match=r"from_tf: function must be a tf\.function"):
        tfgrads.from_tf("model.pb")
    with pytest.raises(ValueError, match=r"apply: variables lacks \['weight'\]"):
        apply({"trainable": {}, "non_trainable": {}}, X)
    with pytest.raises(ValueError, match=r"apply: the variable weight must have shape \(1,\)"):
        apply({"trainable": {"weight": np.ones(3)}, "non_trainable": {}}, X)
