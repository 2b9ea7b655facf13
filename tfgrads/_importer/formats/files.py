"""Finds the files of a stored model, and says what is wrong with those that cannot be read."""

import pathlib
import re
from typing import Any, NamedTuple

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from tfgrads._core import checks
from tfgrads._importer.formats import sorted_table
from tfgrads._importer.formats.attributes import MOST_BYTES
from tfgrads._importer.formats.messages import message

_MOST_TEXT_BYTES = 2**28
_SAVED_MODELS = ("saved_model.pb", "saved_model.pbtxt")
_OF_A_CHECKPOINT = re.compile(r"\.(meta|index|data-\d+-of-\d+)$")
_EXPORT = "Open it with Keras, and call from_tf on the model or load what model.export writes."
_OTHER_FORMATS = {
    b"version https://git-lfs": "is a Git LFS pointer, not the file itself. Run `git lfs pull`.",
    b"\x89HDF\r\n": f"is a Keras HDF5 file, which holds no graph. {_EXPORT}",
    b"PK\3\4": "is a zip archive. Unpack it, unless it is a Keras file, which holds no graph. "
    + _EXPORT,
    b"\x1f\x8b": "is a gzip archive. Unpack it first.",
    rb"(?s)....TFL3": "is a TFLite model. Load the SavedModel that it was converted from.",
    rb"(?i)\s*<(!doctype|html)": "is a web page. Download the raw file.",
}


class Model(NamedTuple):
    meta_graphs: list[Any]
    checkpoint: pathlib.Path | None  # Its prefix.


def open_model(path: pathlib.Path) -> Model:
    if path.is_dir():
        path = _in_folder(path)
    elif path.name == "checkpoint" and path.is_file():
        path = _in_folder(path.parent)
    if path.name in _SAVED_MODELS:
        return _saved_model(path)
    prefix = path.with_name(_OF_A_CHECKPOINT.sub("", path.name) or path.name)
    if prefix != path or any(beside(path, end).exists() for end in (".meta", ".index")):
        return _checkpoint(prefix)
    return Model([message("MetaGraphDef")(graph_def=_graph_def(path))], None)


def beside(prefix: pathlib.Path, ending: str) -> pathlib.Path:
    return prefix.with_name(prefix.name + ending)


def damaged(path: pathlib.Path, detail: str) -> checks.BadValue:
    return checks.BadValue(f"{path} is truncated or damaged: {detail}. Fetch or save it again.")


def read(path: pathlib.Path, most_bytes: int = MOST_BYTES) -> bytes:
    refuse_other_formats(path)
    if (size := size_of(path)) > most_bytes:
        raise checks.BadValue(f"{path} has {size} bytes, past the limit of {most_bytes}.")
    return path.read_bytes()


def read_part(path: pathlib.Path, offset: int, size: int) -> bytes:
    """Less than `size` if the file ends before that."""
    available = size_of(path)
    with path.open("rb") as file:
        file.seek(min(offset, available))
        return file.read(min(size, available))


def refuse_other_formats(path: pathlib.Path) -> None:
    head = read_part(path, 0, 64)
    for start, explanation in _OTHER_FORMATS.items():
        if re.match(start, head):
            raise checks.BadValue(f"{path} {explanation}")


def size_of(path: pathlib.Path) -> int:
    if not path.is_file():  # Reading a pipe or a device might never end.
        what = "shard" if ".data-" in path.name else "file"
        raise FileNotFoundError(f"load: the {what} {path} is missing. Copy the model whole.")
    return path.stat().st_size


def _in_folder(folder: pathlib.Path) -> pathlib.Path:
    """The one model in a folder, or its latest checkpoint."""
    for name in _SAVED_MODELS:
        if (folder / name).exists():
            return folder / name
    if (folder / "checkpoint").is_file():
        state = _parsed(folder / "checkpoint", "CheckpointState", is_text=True)
        # It often holds a path of the machine that wrote it, which must not be followed.
        latest = re.split(r"[/\\]", state.model_checkpoint_path)[-1]
        for found in folder.iterdir():
            if found.name in (f"{latest}.meta", f"{latest}.index"):
                return found
    for patterns in (["*.meta"], ["*.pb", "*.pbtxt"], ["*.index", "*.keras", "*.h5", "*.tflite"]):
        models = sorted(found for pattern in patterns for found in folder.glob(pattern))
        if len(models) == 1:
            return models[0]
        if models:
            raise checks.BadValue(f"path must be one of the models in {folder}: {_names(models)}.")
    inner = sorted(found.parent for found in folder.glob("*/saved_model.pb"))
    hint = f" Its folders {_names(inner)} do." if inner else ""
    raise checks.BadValue(f"{folder} holds no SavedModel, frozen graph or checkpoint.{hint}")


def _names(paths: list[pathlib.Path]) -> list[str]:
    return [path.name for path in paths[:20]]


def _saved_model(path: pathlib.Path) -> Model:
    meta_graphs = list(_parsed(path, "SavedModel", path.suffix == ".pbtxt").meta_graphs)
    if not meta_graphs or not all(meta.graph_def.node for meta in meta_graphs):
        raise damaged(path, "it holds no graph")
    return Model(meta_graphs, path.parent / "variables" / "variables")


def _checkpoint(prefix: pathlib.Path) -> Model:
    meta, has_index = beside(prefix, ".meta"), beside(prefix, ".index").exists()
    if has_index and not meta.exists():
        raise checks.BadValue(
            f"the checkpoint {prefix} has no .meta file, so it holds no graph. Restore it into its "
            "model with TensorFlow, and call from_tf or save a SavedModel."
        )
    if not has_index and prefix.is_file() and _is_old_checkpoint(prefix):
        raise _too_old(prefix)
    graph = _parsed(meta, "MetaGraphDef", read_part(meta, 0, 13) == b"meta_info_def")
    if not graph.graph_def.node:
        raise damaged(meta, "it holds no graph")
    return Model([graph], prefix)


def _graph_def(path: pathlib.Path) -> Any:
    if not path.exists():
        raise FileNotFoundError(f"load: there is no file, folder or checkpoint at {path}.")
    if _is_old_checkpoint(path):
        raise _too_old(path)
    is_text = path.suffix in (".pbtxt", ".txt") or read_part(path, 0, 6) == b"node {"
    graph_def = _parsed(path, "GraphDef", is_text)
    if not graph_def.node:
        raise damaged(path, "it holds no TensorFlow graph")
    return graph_def


def _is_old_checkpoint(path: pathlib.Path) -> bool:
    return sorted_table.is_table(read_part(path, max(size_of(path) - 8, 0), 8))


def _too_old(path: pathlib.Path) -> Exception:
    return checks.BadValue(
        f"{path} is a checkpoint in the format of before TensorFlow 0.12. Restore it and save it "
        "again with tf.compat.v1.train.Saver."
    )


def _parsed(path: pathlib.Path, kind: str, is_text: bool) -> Any:
    data = read(path, _MOST_TEXT_BYTES if is_text else MOST_BYTES)
    try:
        if not is_text:
            return message(kind).FromString(data)
        return text_format.Parse(
            data.decode("utf-8-sig"), message(kind)(), allow_unknown_field=True
        )
    except (DecodeError, text_format.ParseError, ValueError, RecursionError) as error:
        raise damaged(path, f"it is no {kind} ({error!s:.200})") from None
