"""Which of the files in a folder belong together. Where that is in doubt, it is not guessed."""

import os
import pathlib
import re
from collections.abc import Iterable, Sequence
from typing import Any

from tfgrads._core.arguments import checks

SAVED_MODELS = ("saved_model.pb", "saved_model.pbtxt")
_OF_A_CHECKPOINT = re.compile(r"\.(meta|index|data-\d+-of-\d+)$")
_STEP = re.compile(r"-\d+$")
GRAPHS = (".pb", ".pbtxt")
_OTHERS = (".keras", ".h5", ".hdf5", ".tflite", ".onnx", ".cpb")  # To be told what they are.


def beside(prefix: pathlib.Path, ending: str) -> pathlib.Path:
    return prefix.with_name(prefix.name + ending)


def prefix_of(path: pathlib.Path) -> pathlib.Path:
    """The checkpoint that a file of this name is part of. Any other path comes back as it is."""
    return path.with_name(_OF_A_CHECKPOINT.sub("", path.name) or path.name)


def ending_in(folder: pathlib.Path, *endings: str) -> list[pathlib.Path]:
    """Without the shadows that macOS puts in archives."""
    found = (path for path in folder.glob("*") if not path.name.startswith("._"))
    return sorted(path for path in found if path.name.lower().endswith(endings))


def names(paths: Iterable[pathlib.Path]) -> list[str]:
    return sorted(path.name for path in paths)[:20]


def state_file(folder: pathlib.Path) -> pathlib.Path | None:
    """The file that names the latest checkpoint. A broken link to it counts."""
    path = folder / "checkpoint"
    return path if os.path.lexists(path) and not path.is_dir() else None


def checkpoints(folder: pathlib.Path) -> set[pathlib.Path]:
    """The prefixes of all that are there, even in part."""
    parts = [path for path in ending_in(folder, "") if prefix_of(path) != path]
    with_values = {prefix_of(path) for path in parts if path.suffix != ".meta"}
    with_graphs = {prefix_of(path) for path in parts if path.suffix == ".meta"}
    are_graphs_apart = with_values and with_values.isdisjoint(with_graphs)
    return with_values if are_graphs_apart else with_values | with_graphs


def model_in(folder: pathlib.Path) -> pathlib.Path:
    """A SavedModel's or a graph's file, the file that names a checkpoint, or a prefix."""
    saved = [folder / name for name in SAVED_MODELS if os.path.lexists(folder / name)][:1]
    state, metas = state_file(folder), ending_in(folder, ".meta")
    if saved and state and metas:
        choices = [[*saved, state]]
    else:
        prefixes = [*checkpoints(folder)]
        choices = [saved, [state] if state else [], prefixes if metas else []]
        choices += [ending_in(folder, *GRAPHS), prefixes, ending_in(folder, *_OTHERS)]
    for models in filter(None, choices):
        if len(models) > 1:
            raise checks.BadValue(f"path must be one of the models in {folder}: {names(models)}.")
        return models[0]
    inner = {path.parent for name in (*SAVED_MODELS, "*.meta") for path in folder.glob(f"*/{name}")}
    hint = f" Its folders {names(inner)} do." if inner else ""
    raise checks.BadValue(f"{folder} holds no SavedModel, frozen graph or checkpoint.{hint}")


def advice(folder: pathlib.Path) -> str:
    models = {*checkpoints(folder), *ending_in(folder, *GRAPHS)}
    listed = f" The folder has {names(models)}." * bool(models)
    return f"Give the path of the model that you want.{listed}"


def named_in(path: pathlib.Path, state: Any) -> pathlib.Path:
    """The latest checkpoint, given the file that names it and what that holds."""
    folder, written = path.parent, state.model_checkpoint_path
    if not written:
        raise checks.BadValue(f"{path} names no latest checkpoint. {advice(folder)}")
    name = pathlib.PureWindowsPath(written).name  # It takes both kinds of slash.
    if not _is_elsewhere(written, folder, state.all_model_checkpoint_paths):
        for found in ending_in(folder, ""):
            if found.name in (f"{name}.index", f"{name}.meta") or (
                found.name == name and found.is_file() and prefix_of(found) == found
            ):
                return prefix_of(found)
    raise checks.BadValue(
        f"{path} names the checkpoint {written!r:.300}, which is not in its folder. "
        + advice(folder)
    )


def _is_elsewhere(written: str, folder: pathlib.Path, all_written: Iterable[str]) -> bool:
    """Whether a neighbour of that name would be another checkpoint.

    The path is never followed. An absolute one is taken for where the folder was before it moved,
    unless something speaks against that.
    """
    named = pathlib.PureWindowsPath(written)
    if not named.parent.parts:
        return False
    way = tuple(part for part in named.parent.parts if part not in ("..", named.anchor))
    inner = (path for path in folder.glob("*/*.index") if path.parent.name in way[-1:])
    if any(path.stem == named.name for path in inner):
        return True
    places = (pathlib.Path(os.path.abspath(folder)).parts[1:], folder.resolve().parts[1:])
    if way and any(place[-len(way) :] == way for place in places):
        return False
    is_relative = not named.root and "://" not in written
    is_within = any(place and way[: len(place)] == place for place in places)
    others = map(pathlib.PureWindowsPath, all_written)
    return is_relative or is_within or any(x.name == named.name and x != named for x in others)


def of_run(
    prefix: pathlib.Path, metas: Sequence[pathlib.Path], saved: Iterable[str]
) -> list[pathlib.Path]:
    """The graphs of a checkpoint's other steps, or else of those that its saver lists with it."""
    listed = {pathlib.PureWindowsPath(written).name for written in saved}
    steps = [meta for meta in metas if _STEP.sub("", meta.stem) == _STEP.sub("", prefix.name)]
    return steps or [meta for meta in metas if {meta.stem, prefix.name} <= listed]


def has_own_values(meta: pathlib.Path) -> bool:
    """Whether a graph's name is that of one checkpoint, even a lost one. No other may stand in."""
    own = meta.with_suffix("")
    parts = (path for path in ending_in(meta.parent, "") if path != meta and path.is_file())
    is_numbered = meta.suffix == ".meta" and _STEP.search(meta.stem)
    return bool(is_numbered) or own in map(prefix_of, parts)
