"""The memory and the work of loading follow the size of the files."""

import cProfile
import json
import os
import pstats
import shutil
import subprocess
import sys

import numpy as np
import pytest
from google.protobuf import text_format

import tfgrads
from tests.importer.stored import session, variable
from tests.support import normal
from tfgrads._importer.read import text
from tfgrads._importer.read.messages import message

MIB = 2**20
# Loads each path with so many more bytes to spare. The first has no cap, and starts JAX.
UNDER_CAPS = """
import json, re, resource, sys, tfgrads
_, hard = resource.getrlimit(resource.RLIMIT_DATA)
for path, cap, trainable in json.load(sys.stdin):
    held = 1024 * int(re.search(r"VmData:\\s+(\\d+)", open("/proc/self/status").read())[1])
    resource.setrlimit(resource.RLIMIT_DATA, (held + cap if cap else hard, hard))
    try:
        tfgrads.load(path, output_names="y", trainable=trainable)
        print("loaded")
    except (ValueError, MemoryError) as error:
        print(repr(error))
"""


def add_constant(graph, name, size, **values):
    node = graph.node.add(name=name, op="Const")
    node.attr["dtype"].type = 1
    shape = {"dim": [{"size": size}]}
    node.attr["value"].tensor.CopyFrom(
        message("TensorProto")(dtype=1, tensor_shape=shape, **values)
    )


def sum_of_constants(count, size, **values):
    graph = message("GraphDef")()
    for i in range(count):
        add_constant(graph, f"c{i}", size, **values)
    total = graph.node.add(name="y", op="AddN", input=[node.name for node in graph.node])
    total.attr["T"].type, total.attr["N"].i = 1, count
    return graph


def checkpoint_with(tf, prefix, build):
    with session(tf) as opened:
        tf.identity(build() + variable(tf, "w", 1.0), name="y")
        opened.run(tf.compat.v1.global_variables_initializer())
        tf.compat.v1.train.Saver().save(opened, str(prefix))
    return prefix.with_suffix(".meta")


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_files_load_or_are_refused_under_a_cap_on_memory(tf, tmp_path):
    def written(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    def many_names():
        """The saver's one name is repeated 30 million times."""
        path = checkpoint_with(tf, tmp_path / "names", lambda: 1.0)
        meta = message("MetaGraphDef").FromString(path.read_bytes())
        (names,) = (x for x in meta.graph_def.node if x.name == "save/RestoreV2/tensor_names")
        names.attr["value"].tensor.tensor_shape.dim[0].size = 30_000_000
        return written(path.name, meta.SerializeToString())

    def local_zeros():
        local = {"collections": ["local_variables"], "trainable": False}
        return variable(tf, "sums", tf.constant(0.0, shape=[10**8]), **local)

    small = sum_of_constants(1, 2, float_val=[1])
    weights = sum_of_constants(1, 700_000, tensor_content=np.asarray(normal(700_000)).tobytes())
    as_text = text_format.MessageToString(weights)
    large = sum_of_constants(4, 4 * MIB, tensor_content=bytes(16 * MIB))
    padded, repeated = (sum_of_constants(40, 3 * MIB, float_val=x) for x in ([1, 2], [1]))
    small, large, padded, repeated = (
        x.SerializeToString() for x in (small, large, padded, repeated)
    )
    loaded, refused = "loaded", "memory past the limit"
    cases = [
        (written("small.pb", small), 0, True, loaded),
        (written("weights.pbtxt", as_text), 5 * len(as_text), True, loaded),
        (written("large.pb", large), 4 * len(large), True, loaded),
        (written("many.pb", sum_of_constants(5000, 1).SerializeToString()), 32 * MIB, None, loaded),
        (written("repeated.pb", repeated), 16 * MIB, None, loaded),
        (tmp_path / "repeated.pb", 64 * MIB, True, refused),
        (written("padded.pb", padded), 64 * MIB, None, refused),
        (
            written("empty.pb", small + (b"\n\x80\1" + b"\x2a\0" * 64) * 20_000),
            16 * MIB,
            None,
            refused,
        ),
        (written("empty.pbtxt", "node{" + "attr{}" * 10**6 + "}"), 32 * MIB, None, refused),
        (many_names(), 16 * MIB, None, refused),
        (checkpoint_with(tf, tmp_path / "local", local_zeros), 16 * MIB, None, refused),
    ]
    given = json.dumps([(str(path), cap, trainable) for path, cap, trainable, _ in cases])
    command = [sys.executable, "-c", UNDER_CAPS]
    said = subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True)
    for (path, *_, want), got in zip(cases, said.stdout.splitlines(), strict=True):
        assert want in got, path.name


@pytest.mark.parametrize(
    "start, size, cause",
    [
        (b"\n\0", 2**31 + 1, "past the limit of 2147483648"),
        (b"node { }" * 1000, 2**28 + 1, "past the limit of 268435456"),
        (b"node{}" * 1_000_001, None, "more nodes or tensors than the limit of 1000000"),
    ],
    ids=["binary", "text", "nodes"],
)
def test_a_file_past_a_limit_is_not_parsed(tmp_path, monkeypatch, start, size, cause):
    monkeypatch.delattr(text, "parse")
    (path := tmp_path / "graph").write_bytes(start)
    os.truncate(path, size or len(start))
    with pytest.raises(ValueError, match=cause):
        tfgrads.load(path, output_names="y")


def test_work_is_linear_in_a_variables_partitions(tf, tmp_path):
    v1 = tf.compat.v1

    def calls(parts, values):
        shutil.copy(tmp_path / f"{parts}.meta", tmp_path / "mixed.meta")
        for ending in (".index", ".data-00000-of-00001"):
            shutil.copy(tmp_path / f"{values}{ending}", tmp_path / f"mixed{ending}")
        with cProfile.Profile() as profile:
            _, variables = tfgrads.load(tmp_path / "mixed", output_names="y")
        got = [variables["trainable"][f"w/part_{i}"] for i in range(parts)]
        want = tf.train.load_variable(str(tmp_path / "mixed"), "w")
        np.testing.assert_array_equal(np.concatenate(got), want)
        return pstats.Stats(profile).total_calls

    for parts in (20, 80):
        with session(tf) as opened:
            partitioner = v1.fixed_size_partitioner(parts)
            w = v1.get_variable("w", [160], partitioner=partitioner, use_resource=False)
            tf.identity(w, name="y")
            opened.run(v1.global_variables_initializer())
            v1.train.Saver().save(opened, str(tmp_path / str(parts)))
    calls(20, 20), calls(80, 80)  # Some tables are read once in a process.
    few = calls(20, 20)
    assert max(calls(80, 80), calls(80, 20), calls(20, 80)) < 4.2 * few
