"""What `save` does: it checks the variables, and finds the place of each in the files."""

import functools
import os
import pathlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer import stored_model, stored_slots
from tfgrads._importer.origin import Origin
from tfgrads._importer.passes import main_op
from tfgrads._importer.read import contents, files
from tfgrads._importer.read.meta_graph import StoredModel
from tfgrads._importer.write import formats

_Values = Mapping[str, Callable[[], np.ndarray]]  # Each is fetched only when it is written.


def as_path(argument: str, path: Any) -> pathlib.Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise checks.BadType(f"{argument} must be a path, got {path!r:.80}.")
    return pathlib.Path(path).expanduser()


def reopened(origin: Origin | None, source: Any) -> tuple[files.Model, StoredModel]:
    if origin is None:
        raise checks.BadValue(
            "this model is from from_tf, so it has no files. Give its variables back to "
            "TensorFlow with apply.assign(variables), and save it there."
        )
    path = pathlib.Path(origin.graph) if source is None else as_path("source", source)
    advice = "Put back the files that were loaded, or pass the path of a copy of them as source=."
    if source is not None:
        stored = files.open_model(path)
    elif path.is_file():
        prefix = pathlib.Path(origin.checkpoint) if origin.checkpoint else None
        stored = files.Model(path, contents.of(path), prefix)
    else:
        raise checks.BadValue(f"the model's file {path} is missing. {advice}")
    if files.checksums(stored.path, stored.checkpoint) not in origin.checksums:
        raise checks.BadValue(f"the model at {path} has changed since it was loaded. {advice}")
    meta = stored_model.meta_graph_for(stored.meta_graphs, origin.signature)
    return stored, StoredModel(meta, stored.checkpoint)


def save(
    origin: Any, values: _Values, path: Any, overwrite: bool, optimizer_state: Any, source: Any
) -> str:
    target = as_path("path", path)
    stored, model = reopened(origin, source)
    constants = {name for name in values if model.nodes[name].op == "Const"}
    tensors = _tensors(model, {name: x for name, x in values.items() if name not in constants})
    if optimizer_state is not None:
        tensors |= stored_slots.to_store(model, optimizer_state)
    changed = [_set_constant(stored, model, name, values[name]()) for name in constants]
    is_folder = origin.is_folder or target.is_dir() or os.fspath(path).endswith(("/", os.sep))
    is_folder &= target.suffix not in (".pb", ".pbtxt", ".meta", ".ckpt") or target.is_dir()
    plan = formats.write(stored, target, is_folder, overwrite, tensors, any(changed))
    prefix = plan.folder / plan.prefix if plan.prefix else None
    origin.checksums.append(files.checksums(plan.folder / plan.graph, prefix))
    return str(plan.result)


def _tensors(model: StoredModel, values: _Values) -> dict[tuple[str, str], Any]:
    """By their places in the checkpoint."""
    assigned = main_op.assignments(model, values).written
    tensors: dict[Any, Any] = {}
    for name, value in values.items():
        place = None if name in assigned else model.place_of(name)
        if place is None or place in tensors:
            own = functools.partial(stored_model.values_of, model, {name})
            if _bytes(value()) != _bytes(tensors[place]() if place else own()[name]):
                cause = "shares its stored value with another" if place else "is set on loading"
                raise checks.BadValue(
                    f"the variable {name!r} {cause}, so the file has no place for its new value. "
                    "Give it the value that load gave."
                )
        else:
            tensors[place] = value
    return tensors


def _bytes(x: np.ndarray) -> bytes:
    return np.asarray(x).tobytes()


def _set_constant(stored: files.Model, model: StoredModel, name: str, value: np.ndarray) -> bool:
    """Returns whether it has changed. A SavedModel's other graphs may have it too."""
    if (content := _bytes(value)) == _bytes(model.value(name)):
        return False
    own = model.nodes[name].attr["value"].tensor
    metas = stored.meta_graphs if len(stored.meta_graphs) > 1 else ()
    nodes = (node for meta in metas for node in meta.graph_def.node)
    twins = [x.attr["value"].tensor for x in nodes if (x.name, x.op) == (name, "Const")]
    for tensor in [own, *(twin for twin in twins if twin == own)]:
        for field, _ in tensor.ListFields():
            if field.name.endswith("_val"):
                tensor.ClearField(field.name)
        tensor.tensor_content = content
    return True
