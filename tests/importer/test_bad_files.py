"""Files are untrusted. Each fault gets an error that names its cause."""

import contextlib
import gzip
import itertools
import shutil

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import tfgrads
from tests.importer.stored import session, variable
from tests.support import normal
from tfgrads._importer.read import attributes, messages, signatures, sorted_table
from tfgrads._importer.read.checkpoint import Checkpoint
from tfgrads._importer.read.messages import message

NAMES = {"input_names": "x", "output_names": "y"}
DATA = "model.data-00000-of-00001"
EDITS = st.lists(st.tuples(st.integers(0, 2**16), st.integers(0, 255)), min_size=1, max_size=3)


@pytest.fixture(scope="module")
def clean(tf, tmp_path_factory):
    folder, v1 = tmp_path_factory.mktemp("clean"), tf.compat.v1
    with session(tf) as opened:
        x = v1.placeholder(tf.float32, [4], name="x")
        w = v1.get_variable("w", [4], partitioner=v1.fixed_size_partitioner(2), use_resource=False)
        b = variable(tf, "b", normal(4))
        step = lambda i, y: (i + 1, tf.cond(y[0] > 0, lambda: y * w, lambda: y + b))
        tf.identity(tf.while_loop(lambda i, _: i < 2, step, (0, x))[1], name="y")
        opened.run(v1.global_variables_initializer())
        v1.train.Saver().save(opened, str(folder / "model"))
    return folder


@pytest.fixture
def folder(clean, tmp_path):
    return shutil.copytree(clean, tmp_path / "copy")


@pytest.mark.parametrize("name", ["model.meta", "model.index", DATA])
def test_a_file_of_a_checkpoint_that_is_cut_replaced_or_missing(folder, name):
    file = folder / name
    for content, cause in [
        (file.read_bytes()[:-9], "truncated or damaged"),
        (b"", "truncated or damaged"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer.*git lfs pull"),
    ]:
        file.write_bytes(content)
        with pytest.raises(ValueError, match=f"load: .*{name} is .*{cause}"):
            tfgrads.load(folder, **NAMES)
    file.unlink()
    with pytest.raises((FileNotFoundError, ValueError), match=f"{name} is missing|has no .meta"):
        tfgrads.load(folder, **NAMES)


@pytest.mark.parametrize("name", ["model.index", DATA])
def test_checksums_are_verified(folder, name):
    data = bytearray((folder / name).read_bytes())
    data[5] ^= 1
    (folder / name).write_bytes(data)
    with pytest.raises(ValueError, match=f"{name} is truncated or damaged: .*checksum"):
        tfgrads.load(folder, **NAMES)


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("model.h5", b"\x89HDF\r\n\x1a\n", "Keras HDF5 file.*from_tf"),
        ("model.keras", b"PK\3\4", "Keras file.*from_tf"),
        ("model.tflite", b"\x1c\0\0\0TFL3", "TFLite"),
        ("model.pb", b"\n<!DOCTYPE html>", "web page"),
        ("model.pb", b"", "holds no TensorFlow graph"),
        ("model.pbtxt", b"node {" + b"a {" * 5000, "truncated or damaged"),
        ("saved_model.pb", b"\x12\x7f", "truncated or damaged"),
        ("model.ckpt", bytes(40) + bytes.fromhex("57fb808b247547db"), "before TensorFlow 0.12"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"load: .*{name} .*{cause}"):
        tfgrads.load(tmp_path / name)


def test_damage_to_a_part_that_the_outputs_do_not_need(tf, tmp_path):
    module = tf.Module()
    module.w = tf.Variable(2.0)
    signature = tf.function(lambda x: x * module.w).get_concrete_function(tf.TensorSpec([]))
    tf.saved_model.save(module, str(tmp_path), signature)
    (shard,) = tmp_path.glob("variables/*.data-*")
    whole = shard.read_bytes()
    for data, cause in ((whole[:-1], "shorter than"), (whole[:-1] + b"\xff", "wrong checksum")):
        shard.write_bytes(data)
        with pytest.raises(ValueError, match=cause):
            tfgrads.load(tmp_path)


def test_a_path_to_nothing(tmp_path):
    with pytest.raises(FileNotFoundError, match="load: there is no file, folder or checkpoint"):
        tfgrads.load(tmp_path / "model")
    with pytest.raises(ValueError, match="holds no SavedModel, frozen graph or checkpoint"):
        tfgrads.load(tmp_path)
    with pytest.raises(TypeError, match="load: path must be a path"):
        tfgrads.load(b"\n\0")


def test_a_checkpoint_file_cannot_lead_out_of_its_folder(clean, tmp_path):
    (tmp_path / "checkpoint").write_text(f'model_checkpoint_path: "{clean / "model"}"')
    with pytest.raises(ValueError, match=r"names the checkpoint .* not in its folder"):
        tfgrads.load(tmp_path, **NAMES)


def test_a_text_graph_from_windows(tmp_path):
    text = 'node {\r\n name: "x" op: "Placeholder" device: "é"\r\n'
    text += ' attr { key: "dtype" value { type: DT_FLOAT } } }\r\n'
    (tmp_path / "graph.pbtxt").write_text(text, "utf-8-sig", newline="")
    apply, variables = tfgrads.load(tmp_path, input_names="x", output_names="x")
    assert apply(variables, 2.0)[0] == 2


def calling(levels, calls, last="Neg"):
    """A graph of functions that each call the next one several times."""
    graph = message("GraphDef")()
    graph.node.add(name="x", op="Placeholder").attr["dtype"].type = 1
    graph.node.add(name="y", op="f0", input=["x"])
    for level in range(levels):
        function = graph.library.function.add()
        function.signature.name = f"f{level}"
        function.signature.input_arg.add(name="x", type=1)
        function.signature.output_arg.add(name="y", type=1)
        tensor, op = "x", f"f{level + 1}" if level + 1 < levels else last
        for i in range(calls):
            function.node_def.add(name=f"n{i}", op=op, input=[tensor]).attr["T"].type = 1
            tensor = f"n{i}:y:0"
        function.ret["y"] = tensor
    return graph


def huge_constant():
    graph = calling(1, 1)
    graph.node[1].op, graph.node[1].attr["dtype"].type = "Const", 1
    del graph.node[1].input[:]
    graph.node[1].attr["value"].tensor.dtype = 1
    graph.node[1].attr["value"].tensor.tensor_shape.dim.add(size=2**40)
    return graph


def many_outputs():
    graph = calling(0, 0)
    for name, source in (("a", "x"), ("b", "a"), ("c", "b")):
        node = graph.node.add(name=name, op="Unpack", input=[source])
        node.attr["T"].type, node.attr["num"].i = 1, 60_000
    graph.node[1].CopyFrom(graph.node.pop())
    graph.node[1].name = "y"
    return graph


@pytest.mark.parametrize(
    "graph, cause",
    [
        (lambda: calling(500, 1), "nest deeper than the limit of 32"),
        (lambda: calling(1, 1, last="f0"), "a function calls itself"),
        (lambda: calling(25, 4), "more nodes or tensors than the limit of 1000000"),
        (huge_constant, "past the limit of 2 GiB"),
        (many_outputs, "outputs of .* would take memory past the limit of 32 MiB"),
    ],
)
def test_limits(tmp_path, graph, cause):
    (tmp_path / "graph.pb").write_bytes(graph().SerializeToString())
    with pytest.raises(ValueError, match=f"load: .*{cause}"):
        tfgrads.load(tmp_path, **NAMES)


def table_of(entries, compress=False):
    """An index with one block and right checksums, so that damage reaches what lies behind them."""
    import cramjam

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    def sealed(block):
        block = bytes(cramjam.snappy.compress_raw(block)) + b"\1" if compress else block + b"\0"
        return block + sorted_table.checksum(block).to_bytes(4, "little")

    def block_of(entries):
        rows = (b"\0" + varint(len(k)) + varint(len(v)) + k + v for k, v in entries.items())
        return b"".join(rows) + bytes(4) + (1).to_bytes(4, "little")

    data = sealed(block_of(entries) if isinstance(entries, dict) else entries)
    index = sealed(block_of({b"\xff": b"\0" + varint(len(data) - 5)}))
    footer = (b"\0\0" + varint(len(data)) + varint(len(index) - 5)).ljust(40, b"\0")
    return data + index + footer + bytes.fromhex("57fb808b247547db")


def test_a_compressed_index(tf, folder):
    index = folder / "model.index"
    index.write_bytes(table_of(sorted_table.entries(index.read_bytes()), compress=True))
    want = tf.train.load_variable(str(folder / "model"), "b")
    np.testing.assert_array_equal(tfgrads.load(folder, **NAMES)[1]["trainable"]["b"], want)


def test_an_index_cannot_fill_memory_with_keys_that_share_their_start(folder):
    first, each = b"\0\x80\x80\1\0" + bytes(2**14), b"\x80\x80\1\1\0k"
    (folder / "model.index").write_bytes(table_of(first + each * 5000 + bytes(4)))
    with pytest.raises(ValueError, match="the checkpoint's index would take memory past the limit"):
        tfgrads.load(folder, **NAMES)


def test_the_same_values_cannot_be_restored_without_end(tf, tmp_path):
    prefix = tmp_path / "model"
    values = [np.ones(2**18, np.float32)]
    tf.raw_ops.SaveV2(prefix=str(prefix), tensor_names=["w"], shape_and_slices=[""], tensors=values)
    checkpoint = Checkpoint(prefix)
    assert all(checkpoint.read("w").all() for _ in range(40))
    with pytest.raises(ValueError, match="restored from the same values would take memory past"):
        [checkpoint.read("w") for _ in range(10)]


def edited(data, edits):
    data = bytearray(data)
    for position, byte in edits:
        data[position % len(data)] = byte
    return bytes(data)


@contextlib.contextmanager
def loads_or_says_why():
    try:
        yield
    except (ValueError, NotImplementedError, FileNotFoundError) as error:
        assert str(error).startswith("load: ")


def test_any_damage_behind_the_checksums_of_an_index(folder):
    whole = table_of(sorted_table.entries((folder / "model.index").read_bytes()))
    block = whole[: whole.index(bytes(4) + b"\1\0\0\0") + 8]

    @settings(max_examples=100)
    @given(EDITS, st.booleans())
    def check(edits, is_sealed):
        index = table_of(edited(block, edits)) if is_sealed else edited(whole, edits)
        (folder / "model.index").write_bytes(index)
        with loads_or_says_why():
            tfgrads.load(folder, **NAMES)

    check()


def test_any_damage_to_a_graph(folder):
    meta = message("MetaGraphDef").FromString((folder / "model.meta").read_bytes())
    meta.DiscardUnknownFields()
    meta.ClearField("meta_info_def")
    nodes = meta.graph_def.node
    any_node = st.integers(0, len(nodes) - 1)
    kinds = st.sampled_from(["op", "input", "more", "control", "attr", "fewer", "lost"])

    @settings(max_examples=150)
    @given(st.lists(st.tuples(kinds, any_node, any_node), max_size=3), st.none() | EDITS)
    def check(changes, edits):
        copy = message("MetaGraphDef").FromString(meta.SerializeToString())
        for kind, i, j in changes:
            node, other = copy.graph_def.node[i], nodes[j]
            if kind == "op":
                node.op = other.op
            elif kind == "input" and node.input:
                node.input[j % len(node.input)] = f"{other.name}:{i % 3 // 2}"
            elif kind in ("more", "control"):
                node.input.append("^" * (kind == "control") + other.name)
            elif kind == "fewer":
                del node.input[-1:]
            for name, value in zip(sorted(node.attr), sorted(other.attr)):
                if kind == "attr":
                    node.attr[name].CopyFrom(other.attr[value])
                elif kind == "lost":
                    del node.attr[name]
        data = copy.SerializeToString(deterministic=True)
        (folder / "model.meta").write_bytes(edited(data, edits or ()))
        with loads_or_says_why():
            tfgrads.load(folder, **NAMES)

    check()


def test_constants_of_every_dtype_in_each_encoding(tf):
    numeric = [word for word, field in attributes.TYPES if field and word != "STRING"]
    for word, values in itertools.product(numeric, ([], [1], [0, 1], [1, 0, 1, 1, 0, 1])):
        dtype = tf.as_dtype(message("TensorProto")(dtype=f"DT_{word}").dtype)
        values = np.array(values) * (1 + 2j if dtype.is_complex else 1)
        theirs = tf.make_tensor_proto(values.astype(dtype.as_numpy_dtype), dtype, [2, 3])
        ours = attributes.array_of(message("TensorProto").FromString(theirs.SerializeToString()))
        expected = tf.make_ndarray(theirs)
        expected = expected[dtype.name] if dtype.is_quantized else expected  # A record.
        np.testing.assert_array_equal(ours, expected, strict=True)


def test_the_fields_and_signatures_are_tensorflows(tf):
    from tfgrads._importer.read.live import write_signatures

    described = write_signatures.described()
    assert described.FromString(gzip.decompress(messages.TABLE.read_bytes())) == described
    registered = {op.name: op for op in write_signatures.registered().op}
    public = {name: op for name, op in signatures.tensorflows().items() if name[0] != "_"}
    assert {name: registered[name] for name in public} == public
    assert public.keys() >= {name for name in dir(tf.raw_ops) if name[0].isupper()}
