"""What `python -m tfgrads PATH` prints about a stored model."""

import pathlib
from collections.abc import Iterator
from typing import Any

from tfgrads._core.arguments import checks
from tfgrads._importer import stored_model
from tfgrads._importer.ends import Ends
from tfgrads._importer.graph import inlining
from tfgrads._importer.passes import cuts, inner_cuts
from tfgrads._importer.read import files
from tfgrads._importer.read.attributes import dtype_of, is_numeric, shape_of, type_name
from tfgrads._importer.read.checkpoint import Checkpoint
from tfgrads._importer.read.meta_graph import VARIABLES, StoredModel
from tfgrads._importer.run.inputs import Spec

_KINDS = {
    "SavedModel": "a SavedModel",
    "MetaGraphDef": "a checkpoint",
    "GraphDef": "a frozen graph",
}
_MOST_TRIED = 3  # Of a graph's likely outputs.


def lines(path: pathlib.Path) -> Iterator[str]:
    """No weights are read. Names are quoted, since a file's text could drive the terminal."""
    try:
        stored = files.open_model(path)
    except files.WithoutGraph:
        checkpoint = Checkpoint(files.values_at(path))
        yield f"{path} is a checkpoint without a graph. tfgrads.train.load_checkpoint reads it."
        yield "\nTensors:"
        for name in checkpoint.names:
            outline = checkpoint.outline(name)
            yield f"  {name!r}: {Spec(outline.shape, outline.dtype)}"
        return
    yield f"{path} is {_KINDS[stored.content.kind]}."
    names = {name for meta in stored.meta_graphs for name in meta.signature_def}
    names = {name for name in names if not name.startswith("__saved_model")}
    for name in sorted(names):
        meta = stored_model.meta_graph_for(stored.meta_graphs, name)
        served, model = meta.signature_def[name], StoredModel(meta, stored.checkpoint)
        yield f"\nSignature {name!r}:"
        for side, tensors in (("input", served.inputs), ("output", served.outputs)):
            yield from (f"  {side} {key!r}: {_tensor(x)}" for key, x in sorted(tensors.items()))
        yield from _verdict(model, served, None)
    model = StoredModel(stored_model.meta_graph_for(stored.meta_graphs, None), stored.checkpoint)
    if not names:
        yield f"\nLikely inputs: {cuts.likely_inputs(model)}"
        yield f"Likely outputs: {(outputs := cuts.likely_outputs(model))}"
        for output in outputs[:_MOST_TRIED]:
            yield f"\nOutput {output!r}:"
            yield from _verdict(model, None, output)
    trainable = model.trainable()
    variables = [name for name, node in model.nodes.items() if node.op in VARIABLES]
    yield f"\nVariables: {len(variables)}"
    for name in variables:
        attrs = model.declared(name)
        spec = Spec(cuts.open_shape(attrs["shape"]), attrs["dtype"])
        yield f"  {name!r}: {spec}".replace(": object[", ": string[") + ", trainable" * (
            name in trainable
        )


def _tensor(info: Any) -> str:
    if not info.name:
        return "sparse or ragged"
    kind = type_name(info.dtype)
    spec = Spec(cuts.open_shape(shape_of(info.tensor_shape)), dtype_of(kind))
    return f"{spec if is_numeric(kind) else kind}, the tensor {info.name!r}"


def _verdict(model: StoredModel, served: Any, output: str | None) -> Iterator[str]:
    try:
        if served is None:
            fed = cuts.inputs_behind(model, [str(output)])
            yield f"  It is computed from {fed}."
            program = cuts.cut(model, fed, output)[1]
        else:
            program = Ends.of(model, served, None, None).cut()[1]
        if layers := [*inner_cuts.layers_of(inlining.inlined(program.graph))] * bool(model.objects):
            yield f"  Layers and scopes: {layers}"
        stored_model.check_importable(model, program.graph)
    except (NotImplementedError, checks.BadValue) as error:
        for line in str(error).removeprefix("load: ").split("\n"):
            yield "  " + "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
    else:
        yield "  All of its ops can be imported."
