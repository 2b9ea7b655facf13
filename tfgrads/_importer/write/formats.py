"""Which files each format has, and how a copy of them is made."""

import os
import pathlib
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from google.protobuf import text_format

from tfgrads._core.arguments import checks
from tfgrads._importer.read import contents, folders
from tfgrads._importer.read.files import Model
from tfgrads._importer.read.messages import message, pool
from tfgrads._importer.write import staging
from tfgrads._importer.write.checkpoint import EditedCheckpoint

# Whatever else lies in a SavedModel's folder is not part of it, and may be private.
_PARTS = ("variables", "assets", "assets.extra", "debug", "keras_metadata.pb", "tfhub_module.pb")
_FINGERPRINT = "fingerprint.pb"  # It is a hash of the old values. TensorFlow does not need one.

Tensors = Mapping[tuple[str, str], Any]  # By key and part, a function that gives the new value.


class Plan(NamedTuple):
    """`result` is the path to load. `graph`, `prefix` and the `copies` lie within `folder`."""

    folder: pathlib.Path
    result: pathlib.Path
    names: list[str]  # The entries of the folder that the model takes up.
    graph: str
    prefix: str | None = None
    copies: Mapping[pathlib.Path, str] = {}


def _of_saved_model(model: Model, path: pathlib.Path) -> Plan:
    home = model.path.parent
    folder = path.parent if path.name in folders.SAVED_MODELS else path
    parts = [home / name for name in _PARTS if os.path.lexists(home / name)]
    copies = {x: str(x.relative_to(home)) for y in parts for x in staging.files_within(home, y)}
    names = [*folders.SAVED_MODELS, *_PARTS, _FINGERPRINT]
    graph = folders.SAVED_MODELS[model.content.is_text]
    return Plan(folder, folder, names, graph, "variables/variables", copies)


def _of_checkpoint(model: Model, path: pathlib.Path, is_folder: bool) -> Plan:
    def parts(prefix: pathlib.Path) -> list[pathlib.Path]:
        beside = folders.ending_in(prefix.parent, "")
        return [x for x in beside if x != prefix and folders.prefix_of(x) == prefix]

    old: Any = model.checkpoint
    new = path / old.name if is_folder else folders.prefix_of(path)
    copies = {
        x: new.name + x.name.removeprefix(old.name)
        for part in parts(old)
        if part.suffix != ".meta"
        for x in staging.files_within(old.parent, part)
    }
    return Plan(new.parent, new, [x.name for x in parts(new)], f"{new.name}.meta", new.name, copies)


def _plan(model: Model, path: pathlib.Path, is_folder: bool) -> Plan:
    if model.content.kind == "SavedModel":
        return _of_saved_model(model, path)
    if model.checkpoint:
        return _of_checkpoint(model, path, is_folder)
    file = path / model.path.name if is_folder else path
    return Plan(file.parent, file, [file.name], file.name)


def write(
    model: Model,
    path: pathlib.Path,
    is_folder: bool,
    overwrite: bool,
    tensors: Tensors,
    has_new_graph: bool,
) -> Plan:
    """`is_folder` says that `path` is to hold the files."""
    plan = _plan(model, path, is_folder)
    if plan.folder.exists() and not plan.folder.is_dir():
        raise checks.BadValue(f"path must lead to a folder, but {plan.folder} is a file.")
    taken = [name for name in plan.names if os.path.lexists(plan.folder / name)]
    if taken and not overwrite:
        raise FileExistsError(
            f"save: {plan.folder} already has {sorted(taken)}. Pass overwrite=True to replace them."
        )
    is_listed = plan.copies and model.content.kind != "SavedModel"
    state = _with_latest(plan.folder, str(plan.prefix)) if is_listed else None
    with staging.replacing(plan.folder, [*taken, *["checkpoint"] * bool(state)]) as new:
        for source, name in plan.copies.items():
            staging.copy(source, new / name)
        if has_new_graph:
            (new / plan.graph).write_bytes(_serialized(model.content))
        else:
            staging.copy(model.path, new / plan.graph)
        if tensors:
            checkpoint = EditedCheckpoint(new / str(plan.prefix))
            for (key, part), value in tensors.items():
                checkpoint.write(key, part, np.asarray(value()))
            checkpoint.finish()
        if state:
            (new / "checkpoint").write_bytes(text_format.MessageToBytes(state))
    return plan


def _serialized(content: contents.Content) -> bytes:
    whole = content.message.graph_def if content.kind == "GraphDef" else content.message
    if content.is_text:
        return text_format.MessageToBytes(whole, descriptor_pool=pool())
    return whole.SerializeToString()


def _with_latest(folder: pathlib.Path, name: str) -> Any:
    """The folder's list of checkpoints, with this one as the latest."""
    if (folder / "checkpoint").is_dir():
        return None
    path = folders.state_file(folder)
    content = contents.of(path) if path else None
    if content and content.kind != contents.STATE:
        raise checks.BadValue(f"{path} should list the checkpoints, but holds a {content.kind}.")
    state = content.message if content else message(contents.STATE)()
    state.model_checkpoint_path = name
    names, times = state.all_model_checkpoint_paths, state.all_model_checkpoint_timestamps
    for i in reversed(range(len(names))):
        if pathlib.PureWindowsPath(names[i]).name == name:
            del names[i], times[i : i + 1]
    names.append(name)
    times.extend([time.time()] * bool(times))
    return state
