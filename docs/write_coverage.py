"""Writes docs/coverage.md from the registries of tfgrads, TensorFlow and tf2jax."""

import collections
import importlib
import importlib.metadata
import pathlib
import re
from collections.abc import Collection
from typing import NamedTuple

import tensorflow as tf
from tensorflow.python.framework import ops

import tfgrads
from tfgrads._importer.passes import v1_control_flow
from tfgrads._importer.run.interpreter import HANDLERS

PAGE = pathlib.Path(__file__).with_name("coverage.md")
_FAMILIES = {  # By the module of TensorFlow that registers the gradient.
    "Neural networks": ("nn_grad", "nn_fused_batch_norm_grad"),
    "Math": ("math_grad", "math_ops", "clip_ops"),
    "Arrays": ("array_grad", "array_ops", "manip_grad", "data_flow_grad"),
    "Images": ("image_grad", "image_ops"),
    "Linear algebra": ("linalg_grad",),
    "Fourier transforms": ("fft_ops",),
    "Sequences": ("ctc_ops", "rnn_grad", "cudnn_rnn_grad"),
    "Sparse tensors": ("sparse_grad", "sparse_csr_matrix_grad"),
    "Random draws": ("random_grad",),
    "Control flow and tensor lists": ("cond_v2", "while_v2", "list_ops"),
    "TensorFlow 1 control flow and tensor arrays": ("control_flow_grad", "tensor_array_grad"),
}
_OTHERS = "Others: variables, ragged tensors, devices, debugging"
_REASONS = {  # By a pattern for the whole name.
    "Ragged.*": "There is no ragged tensor here. Pad the rows and use `sequence_mask`, or keep "
    "them flat and use the segment ops",
    ".*CSRSparseMatrix.*|SparseMatrix.*": "They work on an opaque CSR matrix, which TensorFlow "
    "offers only through `raw_ops`. Use `SparseTensor`, which converts to JAX's BCOO",
    "CudnnRNN.*": "They call cuDNN, with all the weights in a buffer of its own layout. Use "
    "`BlockLSTMV2`, or `GRUBlockCell` in a scan",
    "AllToAll|CollectivePermute|CrossReplicaSum|Nccl.*": "They address the devices of TensorFlow's "
    "runtime. Use `jax.lax.psum`, `ppermute` and `all_to_all` under `shard_map`",
    "TPUEmbeddingActivations": "It marks a look-up in TensorFlow's embedding service for TPUs, and "
    "computes nothing. Use `nn.embedding_lookup`",
    "CompositeTensorVariant.*": "They pack tensors into one of dtype variant, or unpack "
    "it, and JAX has no such dtype. Use a pytree",
    "EagerPyFunc": "It calls Python code that the graph does not hold. Write that in JAX, with "
    "`define_op` if it has a gradient of its own",
    "Debug.*Identity.*": "TensorFlow's debugger inserts them to record tensors. Use "
    "`jax.debug.callback`",
    "TensorArray[A-Za-z]*(V2)?": "They need an op that TensorFlow has retired for TensorArrayV3",
}


class Counts(NamedTuple):
    tensorflow: int
    raw_ops: int
    from_tf: int
    tf2jax: int


def _differentiable_ops() -> dict[str, set[str]]:
    family_of = {module: family for family, modules in _FAMILIES.items() for module in modules}
    families = collections.defaultdict(set)
    for name in ops._gradient_registry.list():
        if (gradient := ops._gradient_registry.lookup(name)) and hasattr(tf.raw_ops, name):
            families[family_of.get(gradient.__module__.rpartition(".")[2], _OTHERS)].add(name)
    ordered = {family: families[family] for family in (*_FAMILIES, _OTHERS)}
    return ordered | {"All": set().union(*ordered.values())}


def _importable() -> set[str]:
    twins = {f"Ref{op}" for op in v1_control_flow.OPS} & vars(tf.raw_ops).keys()
    return {*tfgrads.list_ops(), *HANDLERS, *v1_control_flow.OPS, *twins}


def counts() -> dict[str, Counts]:
    families, raw, importable = _differentiable_ops(), set(tfgrads.list_ops()), _importable()
    refused = importlib.import_module("tf2jax._src.ops").get_unsupported_operations(families["All"])
    return {
        family: Counts(*map(len, (names, names & raw, names & importable, names - refused)))
        for family, names in families.items()
    }


def missing() -> dict[str | None, list[str]]:
    """The gradients that we lack, by their reason. Those without one are under None."""
    groups: dict[str | None, list[str]] = {reason: [] for reason in (*_REASONS.values(), None)}
    for name in sorted(_differentiable_ops()["All"] - _importable()):
        reasons = (reason for pattern, reason in _REASONS.items() if re.fullmatch(pattern, name))
        groups[next(reasons, None)].append(name)
    return {reason: names for reason, names in groups.items() if names}


def _listed(names: Collection[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names))


def page() -> str:
    raw, every = set(tfgrads.list_ops()), _differentiable_ops()["All"]
    release, tf2jax = tf.__version__.rpartition(".")[0], importlib.metadata.version("tf2jax")
    lines = [
        "# Coverage\n",
        "`make docs` writes this page from the three registries. It counts the ops for which",
        f"TensorFlow {release} registers a gradient. tf2jax converts an op's forward pass,",
        "and lets JAX differentiate that. It takes whole graphs, so compare it with `from_tf`.\n",
        f"| Family | TensorFlow | `raw_ops` | `from_tf` | tf2jax {tf2jax} |",
        "|---|---|---|---|---|",
        *(f"| {family} | {' | '.join(map(str, row))} |" for family, row in counts().items()),
        f"\n`raw_ops` also has {len(raw - every)} others: backward kernels, comparisons and so on.",
        "Of the `Xla*` ops, `from_tf` takes only `XlaCallModule`, where tf2jax takes others too.",
        "\n## What `from_tf` takes besides `raw_ops`\n",
        _listed({name for name in _importable() - raw if not name.startswith("_")}),
        "\n## What is missing, and why\n",
        "| Ops | Reason |",
        "|---|---|",
        *(f"| {_listed(names)} | {why or 'Not written'} |" for why, names in missing().items()),
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
