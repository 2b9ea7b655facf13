"""Opens a stored model: its graphs, and the checkpoint that goes with them."""

import contextlib
import os
import pathlib
from typing import Any, NamedTuple

from tfgrads._core.arguments import checks
from tfgrads._importer.read import contents, folders
from tfgrads._importer.read.checkpoint import index_of
from tfgrads._importer.read.disk import damaged
from tfgrads._importer.read.folders import beside


class Model(NamedTuple):
    meta_graphs: list[Any]
    checkpoint: pathlib.Path | None  # Its prefix.


def open_model(path: pathlib.Path) -> Model:
    if path.is_dir():
        path = folders.model_in(path)
    if path == folders.state_file(path.parent):
        return _checkpoint(_latest(path))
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
            raise damaged(path, "one of its graphs is empty")
        return Model(content.meta_graphs, path.parent / "variables" / "variables")
    has_values = path.suffix == ".meta" and path.with_suffix(".index").exists()
    if content.kind == "GraphDef" and not has_values:
        return Model(content.meta_graphs, None)
    return Model([_meta_graph(path, content)], _values_for(path))


def _latest(state: pathlib.Path) -> pathlib.Path:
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
    if any(other.graph_def != first.graph_def for other in graphs):
        raise checks.BadValue(
            f"the checkpoint {prefix} has no .meta file of its own, and {folders.names(metas)} "
            f"hold different graphs. Copy the right one to {prefix.name}.meta."
        )
    return Model([first], prefix)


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
        return checks.BadValue(
            f"the checkpoint {prefix} has no .meta file of its own. If one of "
            f"{folders.names(others)} is its graph, copy that to {prefix.name}.meta. "
            "Otherwise restore it into its model with TensorFlow, and call from_tf."
        )
    return checks.BadValue(
        f"the checkpoint {prefix} has no .meta file, so it holds no graph. Restore it into its "
        "model with TensorFlow, and call from_tf or save a SavedModel."
    )


def _values_for(meta: pathlib.Path) -> pathlib.Path:
    """The graph's own checkpoint, or else the folder's latest if that was saved without a graph."""
    own, state = meta.with_suffix(""), folders.state_file(meta.parent)
    if not folders.has_own_values(meta):
        # The graph may have no variables. If it has, reading the first says that they are missing.
        with contextlib.suppress(checks.BadValue, FileNotFoundError):
            latest = [_latest(state)] if state else [*folders.checkpoints(meta.parent)]
            if len(latest) == 1 and not beside(latest[0], ".meta").exists():
                return latest[0]
    return own


def _meta_graph(path: pathlib.Path, content: contents.Content) -> Any:
    if content.kind != "MetaGraphDef":
        raise checks.BadValue(
            f"{path} holds a {content.kind}, but only a MetaGraphDef tells how a checkpoint's "
            "variables are stored and which of them train. tf.compat.v1.train.Saver writes one."
        )
    return content.message
