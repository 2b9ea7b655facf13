"""Stored models: their kinds, signatures, variables and gradients."""

import subprocess
import sys

import jax
import numpy as np
import pytest

import tfgrads
from tests.importer.stored import assert_graph_loads, session, variable, write_graph
from tests.support import assert_close, normal

X, W, B = normal(4, 3), normal(3, 2), normal(2)
NAMES = {"input_names": "x", "output_names": "y"}


@pytest.fixture(scope="module")
def stored(tf, tmp_path_factory):
    """One model in every format. Its graph also has an input pipeline, Adam and a summary."""
    folder, v1 = tmp_path_factory.mktemp("stored"), tf.compat.v1
    with session(tf) as opened:
        batch = v1.data.make_one_shot_iterator(tf.data.Dataset.from_tensors(X)).get_next()
        x = v1.placeholder_with_default(batch, [None, 3], name="x")
        w, b = variable(tf, "dense/w", W), variable(tf, "dense/b", B, use_resource=True)
        scale = variable(tf, "scale", np.float32(2), trainable=False)
        y = tf.multiply(tf.tanh(tf.matmul(x, w) + b, name="hidden"), scale, name="y")
        v1.summary.scalar("loss", tf.reduce_sum(y))
        v1.train.AdamOptimizer().minimize(tf.reduce_sum(y))
        opened.run(v1.global_variables_initializer())
        v1.train.Saver().save(opened, str(folder / "checkpoint" / "model.ckpt"), global_step=7)
        v1.saved_model.simple_save(opened, str(folder / "v1"), {"x": x}, {"y": y})
        frozen = v1.graph_util.convert_variables_to_constants(opened, opened.graph_def, ["y"])
    write_graph(frozen, folder / "frozen.pb")
    tf.io.write_graph(frozen, str(folder), "frozen.pbtxt")
    module = tf.Module()
    module.w, module.b = tf.Variable(W, name="dense/w"), tf.Variable(B, name="dense/b")
    module.scale = tf.Variable(2.0, name="scale", trainable=False)
    call = tf.function(lambda x: {"y": tf.tanh(x @ module.w + module.b) * module.scale})
    serve = call.get_concrete_function(tf.TensorSpec([None, 3]))
    tf.saved_model.save(module, str(folder / "v2"), {"serving_default": serve, "other": serve})
    return folder


def expected(x=X):
    return 2 * np.tanh(x @ W + B)


def test_every_kind_of_path_loads_where_tensorflow_cannot_be_imported(stored):
    program = f"""
import os, sys
sys.modules["tensorflow"] = None
import jax, numpy as np, tfgrads
os.chdir({str(stored)!r})
x, want = np.float32({X.tolist()}), np.float32({expected().tolist()})
shapes = {{"trainable": {{"dense/w": (3, 2), "dense/b": (2,)}}, "non_trainable": {{"scale": ()}}}}
for path in ("v1", "v2", "v1/saved_model.pb", "v2/saved_model.pb"):
    apply, variables = tfgrads.load(path)
    np.testing.assert_allclose(jax.jit(apply)(variables, x=x)[0]["y"], want, 1e-5)
    assert jax.tree.map(np.shape, variables) == shapes, path
ends = ("", "/checkpoint", "/model.ckpt-7", "/model.ckpt-7.meta", "/model.ckpt-7.index")
for path in ("frozen.pb", "frozen.pbtxt", "v1", *("checkpoint" + end for end in ends)):
    apply, variables = tfgrads.load(path, input_names=["x"], output_names=["y"])
    (y,), _ = apply(variables, x, key=jax.random.key(0))
    np.testing.assert_allclose(y, want, 1e-5)
    assert "frozen" in path or jax.tree.map(np.shape, variables) == shapes, path
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_graph_is_cut_at_any_tensor(stored):
    apply, variables = tfgrads.load(stored / "checkpoint", input_names="hidden", output_names="y:0")
    assert variables == {"trainable": {}, "non_trainable": {"scale": 2}}
    assert_close(apply(variables, X)[0], 2 * X)


def test_a_cut_at_one_of_several_outputs_holds(tf, tmp_path):
    with session(tf) as opened:
        a, b = tf.split(tf.compat.v1.placeholder(tf.float32, [2], name="x"), 2, name="split")
        tf.add(a, b, name="y")
    path = write_graph(opened.graph_def, tmp_path / "graph.pb")
    apply, variables = tfgrads.load(path, input_names=["x", "split:1"], output_names="y")
    assert apply(variables, [1.0, 2.0], [10.0])[0] == 11


def test_errors_list_the_likely_names(stored):
    def refused(path, message, **arguments):
        with pytest.raises(ValueError, match=message):
            tfgrads.load(stored / path, **arguments)

    refused("checkpoint", r"load: a graph needs output_names.*outputs are \['y', .*inputs .*'x'")
    refused("frozen.pb", r"input_names.*computed from \['IteratorGetNext'\]", output_names="y")
    refused("frozen.pb", r"got 'hiden'\. Similar names are \['hidden'", output_names="hiden")
    refused("frozen.pb", r"has the outputs \['y:0'\]", input_names="x", output_names="y:1")
    refused("v2", "signature must be one of 'other', 'serving_default'", signature="serve")
    refused("frozen.pb", "a graph that has none", signature="serve")
    outer = {"input_names": "other_x", "output_names": "StatefulPartitionedCall"}
    refused("v2", "not both", signature="other", **outer)
    refused("v2", r"output_names must name .*got 'y'.*\['dense'\]", signature="other", **NAMES)
    refused("v2", r"trainable must name.*'dense/w'", trainable=["dense/v"])
    refused("", r"path must be one of .*\['frozen.pb', 'frozen.pbtxt'\]")
    apply, variables = tfgrads.load(stored / "v2", signature="other")
    with pytest.raises(
        ValueError, match=r"apply: the signature takes the keywords \['x'\], got \['z"
    ):
        apply(variables, z=X)
    with pytest.raises(ValueError, match=r"apply: x must have shape \(None, 3\), got \(3, 4\)"):
        apply(variables, X.T)
    apply, variables = tfgrads.load(stored / "frozen.pb", **NAMES)
    with pytest.raises(
        ValueError, match=r"apply: the graph takes the positional arguments \['x:0'"
    ):
        apply(variables, x=X)


@pytest.mark.parametrize(
    "file, trainable, names",
    [
        ("checkpoint", ["scale", "dense/b:0"], {"scale", "dense/b"}),
        ("checkpoint", False, set()),
        ("checkpoint", lambda name: name.endswith("w"), {"dense/w"}),
        ("frozen.pb", None, set()),
        ("frozen.pb", True, {"dense/w", "dense/b"}),
        ("frozen.pb", "*", {"dense/w", "dense/b"}),
        ("frozen.pb", ["dense/*", "scale"], {"dense/w", "dense/b", "scale"}),
    ],
)
def test_trainable_chooses_variables_and_constants(stored, file, trainable, names):
    apply, variables = tfgrads.load(stored / file, trainable=trainable, **NAMES)
    grads = jax.grad(lambda p: apply(variables | {"trainable": p}, X)[0].sum())(
        variables["trainable"]
    )
    slope = 2 - expected() ** 2 / 2
    want = {"dense/w": X.T @ slope, "dense/b": slope.sum(0), "scale": expected().sum() / 2}
    assert {*grads} == names
    assert_close(grads, {name: want[name] for name in names})


@pytest.mark.parametrize("file", ["v1", "v2"])
def test_a_symbolic_batch_size(stored, file):
    apply, variables = tfgrads.load(stored / file)
    batch = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3"), np.float32)
    exported = jax.export.export(jax.jit(lambda x: apply(variables, x=x)[0]["y"]))(batch)
    assert_close(exported.call(X[:3]), expected(X[:3]))


@pytest.mark.parametrize("resource", [False, True])
def test_partitioned_variables_in_several_shards(tf, tmp_path, resource):
    v1 = tf.compat.v1

    def saved(parts, name):
        config = v1.ConfigProto(device_count={"CPU": 2})
        with tf.Graph().as_default(), v1.Session(config=config) as opened:
            options = {"initializer": v1.random_normal_initializer(), "use_resource": resource}
            partitioner = parts and v1.fixed_size_partitioner(*parts)
            big = v1.get_variable("table", [300, 4], partitioner=partitioner, **options)
            with tf.device("/cpu:1"):
                other = variable(tf, "other", np.float32(3))
            tf.multiply(tf.convert_to_tensor(big), other, name="y")
            opened.run(v1.global_variables_initializer())
            return v1.train.Saver(sharded=True).save(opened, str(tmp_path / name))

    rows, columns, whole = saved((3, 0), "rows"), saved((2, 1), "columns"), saved(None, "whole")
    assert len([*tmp_path.glob("rows.data-*")]) == 2
    metas = [(tmp_path / f"{name}.meta").read_bytes() for name in ("rows", "whole")]
    for prefix in (rows, columns, whole):  # A graph may be partitioned otherwise than its values.
        for meta, count in zip(metas, (4, 2)):
            (tmp_path / f"{prefix}.meta").write_bytes(meta)
            apply, variables = tfgrads.load(prefix, output_names="y")
            assert len(variables["trainable"]) == count
            assert_close(apply(variables)[0], 3 * tf.train.load_variable(prefix, "table"))


def test_a_savers_own_names_and_local_variables(tf, tmp_path):
    v1 = tf.compat.v1
    with session(tf) as opened:
        w = variable(tf, "w", np.float32(3))
        local = {"collections": ["local_variables"], "trainable": False}
        tf.add(w, v1.assign_add(variable(tf, "count", 5.0, **local), 1.0), name="y")
        opened.run(w.initializer)
        v1.train.Saver({"renamed": w}).save(opened, str(tmp_path / "model"))
    apply, variables = tfgrads.load(tmp_path, output_names="y")
    assert apply(variables) == (9, {"trainable": {"w": 3}, "non_trainable": {"count": 6}})


@pytest.mark.parametrize("resource", [False, True])
def test_updates_run_if_they_are_named(tf, tmp_path, resource):
    v1 = tf.compat.v1
    with session(tf) as opened:
        x = v1.placeholder(tf.float32, [], name="x")
        mean = variable(tf, "mean", 1.0, trainable=False, use_resource=resource)
        tf.subtract(x, mean, name="y")
        tf.group(v1.assign_add(mean, x), name="update")
        opened.run(mean.initializer)
        v1.train.Saver().save(opened, str(tmp_path / "model"))
    apply, variables = tfgrads.load(tmp_path, input_names="x", output_names=["update", "y"])
    assert apply(variables, 5.0) == ([None, 4], {"trainable": {}, "non_trainable": {"mean": 6}})


def test_overrides_are_resolved_by_name_when_they_are_needed(tf, tmp_path):
    with session(tf) as opened:
        x = tf.compat.v1.placeholder(tf.float32, [], name="x")
        with opened.graph.gradient_override_map({"Round": "Identity", "IdentityN": "SwapToLoad"}):
            a, b = tf.identity_n([tf.round(x), 0 * x])
        tf.add(2 * a, 3 * b, name="y")
    apply, variables = tfgrads.load(write_graph(opened.graph_def, tmp_path / "graph.pb"), **NAMES)
    f = lambda x: apply(variables, x)[0]
    assert f(1.2) == 2
    with pytest.raises(LookupError, match=r"'SwapToLoad'.*tfgrads\.RegisterGradient"):
        jax.grad(f)(1.2)
    tfgrads.RegisterGradient("SwapToLoad")(lambda op, first, second: (second, first))
    assert jax.grad(f)(1.2) == 3


def test_the_gradient_of_a_defun(tf, tmp_path):
    from tensorflow.python.framework.function import Defun

    def build(x):
        gradient = Defun(tf.float32, tf.float32, func_name="g")(lambda x, grad: 5 * x * grad)
        return Defun(tf.float32, grad_func=gradient, func_name="f")(lambda x: tf.sin(x))(x)

    assert_graph_loads(tf, tmp_path, build, X)


def saved_function(tf, folder, function, *specs, options=None, **held):
    module = tf.Module()
    for name, value in held.items():
        setattr(module, name, value)
    signature = tf.function(function).get_concrete_function(*specs)
    tf.saved_model.save(module, str(folder), signature, options)
    return tfgrads.load(folder)


def test_a_saved_models_custom_gradients(tf, tmp_path):
    w, factor = tf.Variable(W, name="w"), tf.Variable(X + 1, trainable=False, name="factor")

    @tf.custom_gradient
    def layer(x, y):
        hidden = tf.exp(x @ w)

        def gradient(grad, variables):
            by_x = tf.matmul(grad * hidden, w, transpose_b=True) * x * factor
            return (by_x, None), [3 * tf.transpose(x) @ grad]

        return hidden + y, gradient

    function = lambda x: tf.nn.silu(layer(x, x[:, :2]))
    apply, variables = saved_function(
        tf, tmp_path, function, tf.TensorSpec([4, 3]), w=w, factor=factor
    )
    with tf.GradientTape() as tape:
        tape.watch(x := tf.constant(X))
        y = function(x)
    score = lambda x, w: apply(variables | {"trainable": {"w": w}}, x)[0]["output_0"].sum()
    assert_close(jax.jit(jax.grad(score, (0, 1)))(X, W), tape.gradient(y, (x, w)))


def test_inference_needs_no_gradient(tf, tmp_path):
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    function = lambda x: tf.nn.silu(x)
    loaded = saved_function(tf, tmp_path, function, tf.TensorSpec([4, 3]), options=options)
    # This process still knows the gradient by its name, and another would not.
    file = tmp_path / "saved_model.pb"
    file.write_bytes(file.read_bytes().replace(b"CustomGradient-", b"CustomGradient_"))
    live = tfgrads.from_tf(tf.saved_model.load(str(tmp_path)).signatures["serving_default"])
    for apply, variables in (loaded, live):
        f = lambda x: apply(variables, x=x)[0]["output_0"]  # noqa: B023
        assert_close(f(X), jax.nn.silu(X))
        with pytest.raises(LookupError, match="holds only its name"):
            jax.grad(lambda x: f(x).sum())(X)  # noqa: B023


def test_integer_tables(tf, tmp_path):
    def table():
        initializer = tf.lookup.KeyValueTensorInitializer(np.int64([40, -3, 7]), [0.5, 1.5, 2.5])
        return tf.lookup.StaticHashTable(initializer, -1.0)

    keys, want, live = np.int64([[7, 8], [-3, 99]]), np.float32([[2.5, -1], [1.5, -1]]), table()
    function = lambda x: {"y": live.lookup(x)}
    with session(tf) as opened:
        tf.identity(table().lookup(tf.compat.v1.placeholder(tf.int64, name="x")), name="y")
    graph = write_graph(opened.graph_def, tmp_path / "graph.pb")
    for apply, variables in (
        saved_function(tf, tmp_path / "v2", function, tf.TensorSpec(None, tf.int64), table=live),
        tfgrads.from_tf(function, keys),
        tfgrads.load(graph, input_names="x", output_names={"y": "y"}),
    ):
        assert_close(jax.jit(apply)(variables, keys)[0]["y"], want)


def test_an_input_that_is_called_key(tf, tmp_path):
    function = lambda key: {"y": key + tf.random.uniform([], 1.0, 2.0)}
    apply, variables = saved_function(tf, tmp_path, function, tf.TensorSpec([]))
    assert 11 <= apply(variables, {"key": 10.0}, key=jax.random.key(0))[0]["y"] < 12
    with pytest.raises(ValueError, match="needs key="):
        apply(variables, key=10.0)


def test_a_saved_model_without_a_signature(tf, tmp_path):
    tf.saved_model.save(tf.Module(), str(tmp_path))
    with pytest.raises(ValueError, match=r"has no signature\. Save it again with signatures="):
        tfgrads.load(tmp_path)


def test_strings_are_named_as_the_reason(tf, tmp_path):
    with pytest.raises(NotImplementedError, match=r"StringToNumber \(JAX has no strings"):
        saved_function(
            tf, tmp_path, lambda x: tf.strings.to_number(x), tf.TensorSpec([], tf.string)
        )


def test_the_trainable_set_is_keras(tf, tmp_path):
    import tf_keras as keras

    model = keras.Sequential(
        [
            keras.Input((2, 3), batch_size=1),
            keras.layers.Dense(2, trainable=False, name="frozen"),
            keras.layers.SimpleRNN(2, stateful=True, unroll=True, name="rnn"),
        ]
    )
    tf.saved_model.save(model, str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    for _, variables in (
        tfgrads.load(tmp_path),
        tfgrads.from_tf(loaded.signatures["serving_default"], owner=loaded),
    ):
        assert {*variables["trainable"]} == {v.name[:-2] for v in model.trainable_variables}
        assert len(variables["non_trainable"]) == 3


def test_a_users_op_fills_a_gap(tf, tmp_path):
    with session(tf) as opened:
        tf.identity(tf.nn.leaky_relu(tf.compat.v1.placeholder(tf.float32, name="x"), 3.0), name="y")
    graph_def = opened.graph_def
    next(node for node in graph_def.node if node.op == "LeakyRelu").op = "ScaleToLoad"
    path = write_graph(graph_def, tmp_path / "graph.pb")
    with pytest.raises(NotImplementedError, match="ScaleToLoad, at 'LeakyRelu'"):
        tfgrads.load(path, **NAMES)
    tfgrads.define_op("ScaleToLoad", lambda x, *, alpha: alpha * x)
    tfgrads.RegisterGradient("ScaleToLoad")(lambda op, grad: -grad)
    for apply, variables in (tfgrads.load(path, **NAMES), tfgrads.from_tf(graph_def, **NAMES)):
        assert jax.value_and_grad(lambda x: apply(variables, x)[0])(2.0) == (6, -1)  # noqa: B023


def test_ops_that_graph_tools_leave(tf, tmp_path):
    images, filters, pads = normal(1, 4, 4, 2), normal(3, 3, 2, 2), [[0, 0], [1, 1], [2, 0], [0, 0]]

    def function(x):
        common = {"paddings": pads, "filter": tf.guarantee_const(filters), "mode": "REFLECT"}
        common |= {"input": x, "strides": [1, 2, 1, 1], "padding": "VALID"}
        return [
            tf.raw_ops.FusedPadConv2D(**common),
            tf.raw_ops.FusedResizeAndPadConv2D(size=[7, 5], **common),
            tf.raw_ops.ToBool(input=x[0, 0, 0, 0]),
            tf.shape(tf.raw_ops.FakeParam(dtype=tf.float32, shape=[2])),
        ]

    apply, variables = saved_function(tf, tmp_path, function, tf.TensorSpec(images.shape))
    assert_close([*jax.jit(apply)(variables, images)[0].values()], function(images))


def test_a_users_op_with_several_outputs_has_to_name_them(tf, tmp_path):
    with session(tf) as opened:
        tf.add(*tf.unstack(tf.compat.v1.placeholder(tf.float32, [2], "x"), name="two"), name="y")
        graph_def = opened.graph_def
    for op, options in (("Unnamed", {}), ("Named", {"outputs": ("first", "second")})):
        graph_def.node[1].op = op
        graph_def.node[1].attr.clear()
        tfgrads.define_op(op, lambda x: (x[0], 2 * x[1]), **options)
        write_graph(graph_def, tmp_path / f"{op}.pb")
    with pytest.raises(NotImplementedError, match=r"output of Unnamed .*define_op's outputs="):
        tfgrads.load(tmp_path / "Unnamed.pb", input_names="x", output_names="y")
    apply, variables = tfgrads.load(tmp_path / "Named.pb", input_names="x", output_names="y")
    assert apply(variables, [1.0, 2.0])[0] == 5
