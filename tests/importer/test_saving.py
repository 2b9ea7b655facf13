"""The round trip: TensorFlow opens what `save` writes, and all that was not trained is kept."""

import os
import pathlib
import pickle
import shutil
import subprocess
import sys

import chex
import jax
import numpy as np
import optax
import pytest

import tfgrads
from tests.importer.stored import session, variable
from tests.importer.test_load import NAMES, B, W, X, stored  # noqa: F401
from tests.support import assert_close
from tfgrads import optimizers, train
from tfgrads._importer.read.messages import message


def moved(variables):
    return variables | {"trainable": jax.tree.map(lambda x: x / 2 + 1, variables["trainable"])}


def files_of(folder):
    return {str(x.relative_to(folder)): x.read_bytes() for x in folder.rglob("*") if x.is_file()}


def tensors_of(tf, prefix):
    reader = tf.train.load_checkpoint(str(prefix))
    return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}


def in_tensorflow(tf, kind, path):
    if kind == "v2":
        return tf.saved_model.load(path).signatures["other"](x=X)["y"]
    with session(tf) as opened:
        if kind == "v1":
            tf.compat.v1.saved_model.load(opened, ["serve"], path)
        elif kind == "checkpoint":
            assert tf.train.latest_checkpoint(os.path.dirname(path)) == path
            tf.compat.v1.train.import_meta_graph(f"{path}.meta").restore(opened, path)
        else:
            from google.protobuf import text_format

            data, graph = pathlib.Path(path).read_bytes(), tf.compat.v1.GraphDef()
            text_format.Parse(data, graph) if kind.endswith("txt") else graph.ParseFromString(data)
            tf.import_graph_def(graph, name="")
        return opened.run("y:0", {"x:0": X})


@pytest.mark.parametrize("kind", ["v1", "v2", "checkpoint", "frozen.pb", "frozen.pbtxt"])
def test_tensorflow_and_load_open_what_is_saved(tf, stored, tmp_path, kind):  # noqa: F811
    options = ({} if kind[0] == "v" else NAMES) | {"trainable": True}
    apply, variables = tfgrads.load(stored / kind, **options)
    new = moved(variables)
    path = pickle.loads(pickle.dumps(apply)).save(new, tmp_path / kind)
    assert_close(in_tensorflow(tf, kind, path), 2 * np.tanh(X @ (W / 2 + 1) + B / 2 + 1))
    chex.assert_trees_all_equal(tfgrads.load(tmp_path / kind, **options)[1], new)
    assert not [*tmp_path.rglob("fingerprint.pb"), *tmp_path.rglob(".saving*")]


def test_saving_does_not_import_tensorflow(stored, tmp_path):  # noqa: F811
    program = f"""
import sys
sys.modules["tensorflow"] = None
import tfgrads
apply, variables = tfgrads.load({str(stored / "v1")!r})
state = apply.resume(tfgrads.optimizers.Adam(), variables["trainable"])
path = apply.save(variables, {str(tmp_path)!r}, optimizer_state=state)
assert ("dense/w/Adam", [3, 2]) in tfgrads.train.list_variables(path)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("parts", [3, 2])
def test_all_else_is_kept_in_shards_and_partitions(tf, tmp_path, parts):
    """With two parts, the graph is partitioned otherwise than the file."""
    v1, prefix = tf.compat.v1, str(tmp_path / "old")

    def build(parts):
        cut = v1.fixed_size_partitioner(parts)
        rows = v1.get_variable(
            "rows", (7, 2), None, v1.random_normal_initializer(), partitioner=cut
        )
        with tf.device("/cpu:1"):
            tf.Variable([b"a", b"\xff" * 200], name="words"), tf.Variable(np.int64(2**40), name="n")
            exact = tf.Variable(np.float64([0.1, 0.2]), name="exact")
        tf.add(tf.convert_to_tensor(rows), tf.cast(exact, tf.float32), name="y")
        return v1.train.Saver(sharded=True)

    with tf.Graph().as_default(), v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as run:
        saver = build(3)
        run.run(v1.global_variables_initializer())
        saver.save(run, prefix)
    with tf.Graph().as_default():
        build(parts).export_meta_graph(f"{prefix}.meta")
    apply, variables = tfgrads.load(prefix, input_names=[], output_names="y")
    new = moved(variables)
    new["trainable"]["exact"] = variables["trainable"]["exact"].at[1].set(3)
    path = apply.save(new, tmp_path / "new.ckpt")
    assert pathlib.Path(f"{path}.data-00001-of-00002").exists()
    want = tensors_of(tf, prefix) | {"exact": np.float64([0.1, 3])}
    want["rows"] = want["rows"] / 2 + 1
    np.testing.assert_equal(tensors_of(tf, path), want)
    np.testing.assert_equal({name: train.load_variable(path, name) for name in want}, want)


def test_a_trained_constant_keeps_the_unknown_fields_beside_it(stored, tmp_path):  # noqa: F811
    unknown = b"\xfa\x07\x05later"
    (tmp_path / "a.pb").write_bytes((stored / "frozen.pb").read_bytes() + unknown)
    apply, variables = tfgrads.load(tmp_path / "a.pb", trainable="dense/b", **NAMES)
    apply.save(moved(variables), tmp_path / "b.pb")
    old, new = (
        message("GraphDef").FromString((tmp_path / x).read_bytes()) for x in ("a.pb", "b.pb")
    )
    assert unknown in new.SerializeToString()
    assert [b.name for a, b in zip(old.node, new.node, strict=True) if a != b] == ["dense/b"]


@pytest.fixture
def model(stored, tmp_path):  # noqa: F811
    folder = shutil.copytree(stored / "v2", tmp_path / "model")
    (folder / "assets" / "words.txt").write_text("one")
    (folder / "notes.txt").write_text("private")
    return folder, *tfgrads.load(folder)


def test_only_the_models_own_files_are_copied_or_replaced(model, tmp_path):
    folder, apply, variables = model
    names = files_of(folder).keys() - {"fingerprint.pb"}
    assert files_of(pathlib.Path(apply.save(variables, folder / "best"))).keys() == names - {
        "notes.txt"
    }
    shutil.rmtree(folder / "best")
    with pytest.raises(FileExistsError, match="Pass overwrite=True"):
        apply.save(variables, folder)
    for _ in range(2):
        apply.save(variables := moved(variables), folder, overwrite=True)
        chex.assert_trees_all_equal(tfgrads.load(folder)[1], variables)
    assert files_of(folder).keys() == names


@pytest.mark.parametrize("target", ["secret", "."])
def test_a_link_out_of_the_folder_is_refused(model, tmp_path, target):
    folder, apply, variables = model
    (tmp_path / "secret").write_text("no")
    (folder / "assets" / "link").symlink_to(tmp_path / target)
    with pytest.raises(ValueError, match=r"save: .* outside the model's folder"):
        apply.save(variables, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_model_in_a_hubs_cache_is_saved(stored, tmp_path):  # noqa: F811
    (tmp_path / "blobs").mkdir()
    for i, (name, data) in enumerate(files_of(stored / "v2").items()):
        (link := tmp_path / "snapshots" / "main" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "blobs" / str(i)).write_bytes(data)
        link.symlink_to(tmp_path / "blobs" / str(i))
    apply, variables = tfgrads.load(tmp_path / "snapshots" / "main")
    before = files_of(tmp_path / "blobs")
    chex.assert_trees_all_equal(
        tfgrads.load(apply.save(moved(variables), tmp_path / "new"))[1], moved(variables)
    )
    assert files_of(tmp_path / "blobs") == before


@pytest.mark.parametrize("failing", range(7))
def test_a_failure_at_any_move_leaves_the_old_files(model, monkeypatch, failing):
    (folder, apply, variables), usual, calls = model, pathlib.Path.rename, []
    before = files_of(folder)

    def rename(source, target):
        calls.append(source)
        if len(calls) == failing + 1:
            raise OSError("the disk is full")
        return usual(source, target)

    monkeypatch.setattr(pathlib.Path, "rename", rename)
    with pytest.raises(OSError, match="full"):
        apply.save(moved(variables), folder, overwrite=True)
    assert files_of(folder) == before


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"dense/b": W}, "dense/b must have shape"),
        ({"dense/b": B.astype(np.float16)}, "dense/b must have dtype float32"),
        ({"head": B}, r"\['head'\], for which this import has no place"),
        ({"scale": np.float32(1)}, "both of its groups"),
    ],
)
def test_bad_variables_are_refused_before_anything_is_written(model, tmp_path, change, words):
    _, apply, variables = model
    with pytest.raises((ValueError, TypeError), match=f"save: .*{words}"):
        apply.save(variables | {"trainable": variables["trainable"] | change}, tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_files_that_have_moved_or_changed(model, tmp_path):
    folder, apply, variables = model
    folder = folder.rename(tmp_path / "moved")
    with pytest.raises(ValueError, match=r"is missing.*source="):
        apply.save(variables, tmp_path / "a")
    apply.save(variables, tmp_path / "a", source=folder)
    other, _ = tfgrads.load(folder)
    other.save(moved(variables), folder, overwrite=True)
    with pytest.raises(ValueError, match="has changed since it was loaded"):
        apply.save(variables, tmp_path / "b", source=folder)


def test_assigning_to_a_live_model(tf, tmp_path):
    model = tf.keras.Sequential([tf.keras.layers.Dense(2), tf.keras.layers.BatchNormalization()])
    apply, variables = tfgrads.from_tf(model, X, training=False)
    new = jax.tree.map(lambda x: x + 0.5, variables)
    apply.assign(new)
    assert_close(model(X), apply(new, X)[0])
    with pytest.raises(ValueError, match=r"save: .*apply\.assign"):
        apply.save(new, tmp_path)
    with pytest.raises(ValueError, match=r"assign: .*from a pickle"):
        pickle.loads(pickle.dumps(apply)).assign(new)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Adam", {"beta2": 0.99}),
        ("Momentum", {"momentum": 0.9}),
        ("RMSProp", {"momentum": 0.5}),
        ("RMSProp", {"momentum": 0.5, "centered": True}),
        ("Adagrad", {}),
        ("Adadelta", {}),
        ("GradientDescent", {}),
    ],
)
def test_training_goes_on_in_jax_and_then_in_tensorflow(tf, tmp_path, name, options):
    v1 = tf.compat.v1
    with session(tf) as opened:
        w, table = variable(tf, "w", W), variable(tf, "table", X, use_resource=True)
        tf.reduce_sum(tf.sin(tf.gather(table, [0, 2, 2, 1, 3]) @ w), name="loss")
        step = v1.train.create_global_step()
        rate = v1.train.exponential_decay(0.1, step, 1, 0.8)
        update = getattr(v1.train, f"{name}Optimizer")(rate, **options).minimize(
            opened.graph.get_tensor_by_name("loss:0"), step
        )
        saver = v1.train.Saver()
        opened.run(v1.global_variables_initializer())
        for i in range(7):
            opened.run(update)
            saver.save(opened, str(tmp_path / str(i)))

    apply, variables = tfgrads.load(tmp_path / "2", input_names=[], output_names="loss")
    ours = getattr(optimizers, name)(lambda count: 0.1 * 0.8**count, **options)
    optimizer, params = optax.chain(optax.identity(), ours), variables["trainable"]
    state = apply.resume(optimizer, params)
    for _ in range(4):
        grads = jax.grad(lambda params: apply(variables | {"trainable": params})[0])(params)
        updates, state = optimizer.update(grads, state, params)
        params = optax.apply_updates(params, updates)
    path = apply.save(variables | {"trainable": params}, tmp_path / "ours", optimizer_state=state)
    assert_close(tensors_of(tf, path), tensors_of(tf, tmp_path / "6"), 1e-4)
    assert tf.train.get_checkpoint_state(str(tmp_path)).all_model_checkpoint_paths[-2:] == [
        str(tmp_path / "6"),
        path,
    ]
    other = optimizers.Adagrad(0.1) if name != "Adagrad" else optimizers.Adam()
    with pytest.raises(ValueError, match="resume: the file holds no slots of Ada"):
        apply.resume(other, params)


def test_adams_step_comes_from_its_powers_without_a_global_step(tf, tmp_path):
    with session(tf) as opened:
        update = tf.compat.v1.train.AdamOptimizer().minimize(tf.square(variable(tf, "w", B), "y"))
        opened.run(tf.compat.v1.global_variables_initializer())
        for _ in range(1200):  # The first power has underflowed.
            opened.run(update)
        tf.compat.v1.train.Saver().save(opened, str(tmp_path / "model"))
    apply, variables = tfgrads.load(tmp_path, input_names=[], output_names="y")
    assert apply.resume(optimizers.Adam(), variables["trainable"]).count == 1200


@pytest.mark.slow
@pytest.mark.parametrize("is_legacy", [False, True])
def test_keras_adam_is_resumed(tf, tmp_path, is_legacy):
    import tf_keras

    model = tf_keras.Sequential([tf_keras.layers.Dense(2, name="d")])
    model.compile(
        (tf_keras.optimizers.legacy if is_legacy else tf_keras.optimizers).Adam(0.1), "mse"
    )
    for _ in range(3):
        model.train_on_batch(X, X[:, :2])
    model.save(str(tmp_path))
    apply, variables = tfgrads.load(tmp_path)
    optimizer, params = optimizers.Adam(0.1, epsilon=1e-7), variables["trainable"]
    loss = lambda params: (
        (apply(variables | {"trainable": params}, X)[0]["d"] - X[:, :2]) ** 2
    ).mean()
    updates, _ = optimizer.update(jax.grad(loss)(params), apply.resume(optimizer, params))
    model.train_on_batch(X, X[:, :2])
    assert_close(optax.apply_updates(params, updates), model.get_weights()[::-1])


def test_weights_are_read_without_a_graph(tf, tmp_path):
    holder = tf.train.Checkpoint(
        w=tf.Variable(W), half=tf.Variable(B, dtype="float32"), n=tf.Variable(3)
    )
    assert train.latest_checkpoint(tmp_path) is None
    holder.save(str(tmp_path / "ckpt"))
    prefix = holder.save(str(tmp_path / "ckpt"))
    assert train.latest_checkpoint(tmp_path) == prefix
    for path in (tmp_path, prefix, f"{prefix}.index"):
        assert train.list_variables(path) == tf.train.list_variables(prefix)
    reader, want = train.load_checkpoint(tmp_path), tensors_of(tf, prefix)
    for name, dtype in reader.get_variable_to_dtype_map().items():
        np.testing.assert_equal(reader.get_tensor(name), want[name])
        assert type(reader.get_tensor(name)) is type(want[name])
        assert dtype == getattr(want[name], "dtype", object)
    with pytest.raises(ValueError, match=r"no tensor 'w/.ATTRIBUTES/VALUE'. Similar"):
        reader.get_tensor("w/.ATTRIBUTES/VALUE")
    with pytest.raises(ValueError, match=r"tfgrads\.train\.load_checkpoint"):
        tfgrads.load(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"^list_variables: the file"):
        train.list_variables(tmp_path / "other")


def test_a_tensor_is_read_only_when_it_is_asked_for(tf, tmp_path):
    prefix = tf.compat.v1.train.Saver({"a": tf.Variable(W), "b": tf.Variable(B)}).save(
        None, str(tmp_path / "m"), write_meta_graph=False
    )
    shard = pathlib.Path(f"{prefix}.data-00000-of-00001")
    shard.write_bytes(shard.read_bytes()[:-1] + b"\1")
    np.testing.assert_array_equal(train.load_variable(prefix, "a:0"), W)
    with pytest.raises(ValueError, match="'b' has the wrong checksum"):
        train.load_variable(prefix, "b")
