"""Text graphs as people write them, and whole files that are not what `load` was hoping for."""

import io
import pickle
import tarfile

import numpy as np
import pytest
from google.protobuf import text_format
from hypothesis import given, strategies as st

import tfgrads
from tests.importer.stored import session
from tfgrads._importer.read import text
from tfgrads._importer.read.messages import message

GRAPH = """# A café's {scale
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node {
  name: "c" op: "Const" device: "}#'"
  attr { key: "dtype" value { type: DT_FLOAT } }
  attr { key: "value" value { tensor {
    dtype: DT_FLOAT tensor_shape { dim { size: 2 } }
    float_val: [2, 3]
  } } }
}
node { name: "y" op: "Mul" input: "x" input: "c" attr { key: "T" value { type: DT_FLOAT } } }
"""
FOREIGN = 'meta_info_def { any_info { [example.org/other.Notes] { a { b: "}" } } } }'


def result(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    apply, variables = tfgrads.load(path, input_names="x", output_names="y")
    return apply(variables, 10.0)[0].tolist()


def binary(kind="GraphDef", written=GRAPH):
    return text_format.Parse(written, message(kind)()).SerializeToString()


@pytest.mark.parametrize("name", ["graph.pbtxt", "graph.pb", "graph.meta", "saved_model.pb"])
def test_the_content_tells_the_kind_of_file(tmp_path, name):
    meta = f"graph_def {{ {GRAPH} }}"
    model = f"saved_model_schema_version: 1 meta_graphs {{ {meta} }}"
    for kind, written in (("GraphDef", GRAPH), ("MetaGraphDef", meta), ("SavedModel", model)):
        assert result(tmp_path / name, written) == [20, 30]
        assert result(tmp_path / name, binary(kind, written)) == [20, 30]


@pytest.mark.parametrize(
    "written",
    [
        "\ufeff" + GRAPH.replace("\n", " \r\n\r\n"),
        GRAPH.replace("\n", "\r"),
        GRAPH.replace("  ", "\t").replace("node {", "node: {").rstrip(),
        GRAPH.replace("{ size: 2 }", "<size:2>").replace('"Mul"', "'M' 'ul',"),
        GRAPH.replace("[2, 3]", "2.0f; # Two\n float_val: 3e0"),
        f"{FOREIGN} graph_def {{ {GRAPH} }}",
    ],
    ids=["Windows", "old Mac", "tabs", "other marks", "floats", "another library's notes"],
)
def test_spellings_of_a_text_graph(tmp_path, written):
    assert result(tmp_path / "graph.pbtxt", written) == [20, 30]


@given(st.binary(min_size=1, max_size=40), st.sampled_from([b"\\", b'"', b"\\x1", b"\07"]))
def test_long_strings_are_read_exactly(some, awkward):
    want = message("TensorProto")(tensor_content=(some + awkward) * 1500, string_val=[some])
    text.parse(text_format.MessageToString(want), got := message("TensorProto")())
    assert got == want


@pytest.mark.parametrize(
    "right, wrong, cause",
    [
        ("float_val", "float_vals", 'in line 8, .*no field named "float_vals"'),
        ("size", "siz", 'in line 7, .*no field named "siz"'),
        ('input: "c"', 'inputs: "c"', 'in line 11, .*no field named "inputs"'),
        ("dtype: DT_FLOAT", "dtype: DT_FLAOT", "in line 7, .*DT_FLAOT"),
        ("[2, 3]", "2,5", "in line 8, "),
        ("  } } }", "  } }", "a brace is never closed"),
        ("float_val", "double_val", "'c', .*has its values in double_val, and not in float_val"),
        ("[2, 3]", "[2, 3, 4]", r"'c', .*shape \(2,\) holds 3 values"),
        ("dtype: DT_FLOAT", "dtype: DT_INT32", "constant 'c' holds a tensor of dtype int32"),
        ('key: "T"', 'key: "t"', r"'y', a Mul, lacks the attributes \['T'\], and has \['t'\]"),
        ('input: "c"', 'input: "d"', "it has no tensor 'd'"),
        ('name: "c"', 'name: "x"', "2 nodes have the name 'x'"),
    ],
)
def test_a_mistake_in_a_text_graph_is_named(tmp_path, right, wrong, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        result(tmp_path / "graph.pbtxt", GRAPH.replace(right, wrong))
    assert "damaged" not in str(caught.value)


def test_a_misspelt_attribute_does_not_leave_its_default(tmp_path):
    written = GRAPH.replace(
        'op: "Mul"', 'op: "MatMul" attr { key: "transpos_a" value { b: true } }'
    )
    with pytest.raises(NotImplementedError, match="MatMul with the attribute 'transpos_a', at 'y'"):
        result(tmp_path / "graph.pbtxt", written)


def test_a_graph_that_is_cut_short_is_called_damaged(tmp_path):
    for content in (GRAPH[:-30], GRAPH[: GRAPH.index("Const")], binary()[:-9], bytes(5000)):
        with pytest.raises(ValueError, match="graph is truncated or damaged"):
            result(tmp_path / "graph", content)


def test_whole_files_of_other_kinds_are_not_called_damaged(tf, tmp_path):
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        tar.addfile(tarfile.TarInfo("graph.pb"))
    example = tf.train.Example()
    example.features.feature["x"].float_list.value.append(-1)
    with tf.io.TFRecordWriter(str(tmp_path / "records")) as writer:
        writer.write(binary())
    for content, cause in [
        (GRAPH.encode("utf-16"), "is text in UTF-16. Save it as UTF-8"),
        (GRAPH.encode("latin-1"), "is not in UTF-8"),
        (archive.getvalue(), "is a tar archive"),
        (pickle.dumps(np.ones(3)), "is a pickle"),
        ((tmp_path / "records").read_bytes(), "is a TFRecord file"),
        (example.SerializeToString(), "is a protobuf, but holds no TensorFlow graph"),
        (b"\x08\x07\x12\x07pytorch\x3a\x02\x12\x00", "is an ONNX model"),
        (b"\n\x7f\0\1 of some other program", "is not a TensorFlow graph"),
        ('{"modelTopology": {}}', "is a TensorFlow.js model"),
        ('{"class_name": "Sequential"}', "is the configuration of a Keras model"),
        ("model { ssd { num_classes: 90 } }", "is text, but not that of a TensorFlow graph"),
        ("versions { producer: 27 }", "is a GraphDef that holds no ops"),
    ]:
        with pytest.raises(ValueError, match=f"model.pb {cause}"):
            result(tmp_path / "model.pb", content)


def test_a_checkpoint_that_does_not_fit_a_partitioned_graph(tf, tmp_path):
    v1 = tf.compat.v1
    for name, rows, kept in (("graph", 4, 2), ("longer", 6, 2), ("half", 4, 1)):
        with session(tf) as opened:
            w = v1.get_variable("w", [rows], partitioner=v1.fixed_size_partitioner(2))
            tf.identity(w, name="y")
            opened.run(v1.global_variables_initializer())
            v1.train.Saver(list(w)[:kept]).save(opened, str(tmp_path / name))
    for name, cause in (("longer", r"shape \(6,\).*two models"), ("half", "only some parts")):
        (tmp_path / f"{name}.meta").write_bytes((tmp_path / "graph.meta").read_bytes())
        with pytest.raises(ValueError, match=cause):
            tfgrads.load(tmp_path / name, output_names="y")
