"""Opens a stored model: its graphs, and the checkpoint that goes with them."""

import contextlib
import os
import pathlib
from typing import Any, NamedTuple

from tfgrads._core.arguments import checks
from tfgrads._importer.read import contents, disk, folders
from tfgrads._importer.read.checkpoint import index_of
from tfgrads._importer.read.folders import beside

_WEIGHTS_ALONE = (
    "tfgrads.train.load_checkpoint reads its weights. To run it, restore it into its model with "
    "TensorFlow, and call from_tf or save a SavedModel."
)


class WithoutGraph(checks.BadValue):
    """A checkpoint holds only values."""


class Model(NamedTuple):
    path: pathlib.Path  # Of the graphs' file.
    content: contents.Content
    checkpoint: pathlib.Path | None  # Its prefix.

    @property
    def meta_graphs(self) -> list[Any]:
        return self.content.meta_graphs


def checksums(graph: pathlib.Path, prefix: pathlib.Path | None) -> tuple[int, ...]:
    """Tells a model from any other. An index holds the checksums of all its tensors."""
    paths = [graph, beside(prefix, ".index")] if prefix else [graph]
    return (*(disk.checksum_of(path) for path in paths if path.is_file()),)


def values_at(path: pathlib.Path) -> pathlib.Path:
    """The prefix of the checkpoint that a path stands for, whether or not it has a graph."""
    if path.name in folders.SAVED_MODELS:
        return path.parent / "variables" / "variables"
    if not path.is_dir() or beside(path, ".index").exists():
        return latest(path) if path == folders.state_file(path.parent) else folders.prefix_of(path)
    if (state := folders.state_file(path)) is not None:
        return latest(state)
    if beside(inner := path / "variables" / "variables", ".index").exists():
        return inner
    if len(found := folders.checkpoints(path)) != 1:
        raise checks.BadValue(f"{path} names no latest checkpoint. {folders.advice(path)}")
    return found.pop()


def open_model(path: pathlib.Path) -> Model:
    if path.is_dir():
        path = folders.model_in(path)
    if path == folders.state_file(path.parent):
        return _checkpoint(latest(path))
    prefix = folders.prefix_of(path)
    is_part = path.suffix != ".meta" and (prefix != path or beside(path, ".index").exists())
    if os.path.lexists(path) and not path.is_dir():
        return _checkpoint(prefix) if is_part else _model_of(path)
    if beside(prefix, ".index").exists():
        return _checkpoint(prefix)
    if beside(prefix, ".meta").exists():
        return _model_of(beside(prefix, ".meta"))
    if prefix in (present := folders.checkpoints(path.parent)):
        return _checkpoint(prefix)
    hint = f" The checkpoints beside it are {folders.names(present)}." * bool(present)
    raise FileNotFoundError(f"load: there is no file, folder or checkpoint at {path}.{hint}")


def _model_of(path: pathlib.Path) -> Model:
    content = contents.of(path)
    if content.kind == contents.STATE:
        return _checkpoint(folders.named_in(path, content.message))
    if content.kind == "SavedModel":
        if not all(meta.graph_def.node for meta in content.meta_graphs):
            raise disk.damaged(path, "one of its graphs is empty")
        return Model(path, content, path.parent / "variables" / "variables")
    has_values = path.suffix == ".meta" and path.with_suffix(".index").exists()
    if content.kind == "GraphDef" and not has_values:
        return Model(path, content, None)
    return Model(path, _meta_graph(path, content), _values_for(path))


def latest(state: pathlib.Path) -> pathlib.Path:
    try:
        content = contents.of(state)
        if content.kind != contents.STATE:
            raise checks.BadValue(f"{state} holds a {content.kind}.")
    except checks.BadValue as error:
        raise checks.BadValue(
            f"{error} It should name the latest checkpoint. {folders.advice(state.parent)}"
        ) from None
    return folders.named_in(state, content.message)


def _checkpoint(prefix: pathlib.Path) -> Model:
    """A saver may write its graph only once, since it is the same at every step."""
    if not os.path.lexists(own := beside(prefix, ".meta")):
        index_of(prefix)
    metas = [own] if os.path.lexists(own) else _other_graphs(prefix)
    graphs = (_meta_graph(meta, contents.of(meta)) for meta in metas)
    first = next(graphs)
    if any(other.message.graph_def != first.message.graph_def for other in graphs):
        raise checks.BadValue(
            f"the checkpoint {prefix} has no .meta file of its own, and {folders.names(metas)} "
            f"hold different graphs. Copy the right one to {prefix.name}.meta."
        )
    return Model(metas[0], first, prefix)


def _other_graphs(prefix: pathlib.Path) -> list[pathlib.Path]:
    """Those of its own run, or else those of no checkpoint. Another model's might fit by chance."""
    metas, state = folders.ending_in(prefix.parent, ".meta"), folders.state_file(prefix.parent)
    saved = getattr(_if_holds(state, contents.STATE), "all_model_checkpoint_paths", ())
    exported = folders.ending_in(prefix.parent, *folders.GRAPHS)
    if found := (
        folders.of_run(prefix, metas, saved)
        or [meta for meta in metas if not meta.with_suffix(".index").exists()]
        or [path for path in exported if _if_holds(path, "MetaGraphDef") is not None]
    ):
        return found
    raise _without_graph(prefix)


def _if_holds(path: pathlib.Path | None, kind: str) -> Any:
    with contextlib.suppress(checks.BadValue, FileNotFoundError):
        if path and (content := contents.of(path)).kind == kind:
            return content.message
    return None


def _without_graph(prefix: pathlib.Path) -> Exception:
    folder = prefix.parent
    if prefix.name == folder.name == "variables" and folders.ending_in(folder.parent, ".pb"):
        return checks.BadValue(f"{prefix} is part of a SavedModel. Load {folder.parent}.")
    if others := folders.ending_in(folder, ".meta"):
        return WithoutGraph(
            f"the checkpoint {prefix} has no .meta file of its own. If one of "
            f"{folders.names(others)} is its graph, copy that to {prefix.name}.meta. "
            f"Otherwise: {_WEIGHTS_ALONE}"
        )
    return WithoutGraph(
        f"the checkpoint {prefix} has no .meta file, so it holds no graph. {_WEIGHTS_ALONE}"
    )


def _values_for(meta: pathlib.Path) -> pathlib.Path:
    """The graph's own checkpoint, or else the folder's latest if that was saved without a graph."""
    own, state = meta.with_suffix(""), folders.state_file(meta.parent)
    if not folders.has_own_values(meta):
        # The graph may have no variables. If it has, reading the first says that they are missing.
        with contextlib.suppress(checks.BadValue, FileNotFoundError):
            newest = [latest(state)] if state else [*folders.checkpoints(meta.parent)]
            if len(newest) == 1 and not beside(newest[0], ".meta").exists():
                return newest[0]
    return own


def _meta_graph(path: pathlib.Path, content: contents.Content) -> contents.Content:
    if content.kind != "MetaGraphDef":
        raise checks.BadValue(
            f"{path} holds a {content.kind}, but only a MetaGraphDef tells how a checkpoint's "
            "variables are stored and which of them train. tf.compat.v1.train.Saver writes one."
        )
    return content
