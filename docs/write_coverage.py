"""Writes docs/coverage.md from the registries of tfgrads, TensorFlow and tf2jax."""

import collections
import importlib
import importlib.metadata
import pathlib
from collections.abc import Collection

import tensorflow as tf
from tensorflow.python.framework import ops

import tfgrads
from tfgrads._importer.frame import HANDLERS

PAGE = pathlib.Path(__file__).with_name("coverage.md")
_FAMILIES = {  # By the module of TensorFlow that registers the gradient.
    "Neural networks": ("nn_grad", "nn_fused_batch_norm_grad"),
    "Math": ("math_grad", "clip_ops"),
    "Arrays": ("array_grad", "array_ops", "manip_grad"),
    "Images": ("image_grad",),
    "Linear algebra": ("linalg_grad",),
    "Fourier transforms": ("fft_ops",),
    "Control flow and tensor lists": ("cond_v2", "while_v2", "list_ops"),
}
_OTHERS = "Others: sparse, ragged, TensorFlow 1 control flow, devices"


def _differentiable_ops() -> dict[str, set[str]]:
    family_of = {module: family for family, modules in _FAMILIES.items() for module in modules}
    families = collections.defaultdict(set)
    for name in ops._gradient_registry.list():
        if (gradient := ops._gradient_registry.lookup(name)) and hasattr(tf.raw_ops, name):
            families[family_of.get(gradient.__module__.rpartition(".")[2], _OTHERS)].add(name)
    return {family: families[family] for family in (*_FAMILIES, _OTHERS)}


def _listed(names: Collection[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names))


def page() -> str:
    families, raw = _differentiable_ops(), set(tfgrads.list_ops())
    importable, every = raw | HANDLERS.keys(), set().union(*families.values())
    refused = importlib.import_module("tf2jax._src.ops").get_unsupported_operations(every)

    def row(family: str, names: set[str]) -> str:
        counts = map(len, (names, names & raw, names & importable, names - refused))
        return f"| {family} | {' | '.join(map(str, counts))} |"

    release, tf2jax = tf.__version__.rpartition(".")[0], importlib.metadata.version("tf2jax")
    lines = [
        "# Coverage\n",
        "`make docs` writes this page from the three registries. It counts the ops for which",
        f"TensorFlow {release} registers a gradient. tf2jax converts an op's forward pass,",
        "and lets JAX differentiate that.\n",
        f"| Family | TensorFlow | `raw_ops` | `from_tf` | tf2jax {tf2jax} |",
        "|---|---|---|---|---|",
        *(row(family, names) for family, names in (families | {"All": every}).items()),
        f"\n`raw_ops` also has {len(raw - every)} others: backward kernels, comparisons and so on.",
        "\n## What `from_tf` takes besides `raw_ops`\n",
        _listed({name for name in importable - raw if not name.startswith("_")}),
        "\n## What is missing\n",
        "| Family | Ops |",
        "|---|---|",
        *(
            f"| {family} | {_listed(names - importable)} |"
            for family, names in families.items()
            if names - importable and family != _OTHERS
        ),
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
