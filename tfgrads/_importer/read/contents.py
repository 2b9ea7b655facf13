"""Finds which kind of message a file holds, as text or binary, whatever its name, and parses it."""

import itertools
import pathlib
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from tfgrads._core.arguments import checks
from tfgrads._importer.graph.nodes import check_size
from tfgrads._importer.read import binary, disk, folders, other_formats, text
from tfgrads._importer.read.limits import Allowance
from tfgrads._importer.read.messages import message

STATE = "CheckpointState"
_GRAPHS = ("GraphDef", "MetaGraphDef", "SavedModel")
_MOST_TEXT_BYTES = 2**28
_PARSED_RATIO = 24
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")  # A binary graph has one right after its first name.
_START = re.compile(rb"[\x08\n\x12\x22]")  # Of a binary graph.
_SOME_NODE = re.compile(rb"\x12\x05Const|\x12\x0bPlaceholder")
_OP = re.compile(r"[A-Za-z_][\w>.-]*\Z")
_OF_ONNX = {(1, binary.VARINT), (7, binary.DELIMITED)}  # Its version and its graph.


class Content(NamedTuple):
    kind: str
    message: Any  # A GraphDef comes within a MetaGraphDef.
    is_text: bool = False

    @property
    def meta_graphs(self) -> list[Any]:
        return list(self.message.meta_graphs) if self.kind == "SavedModel" else [self.message]


def of(path: pathlib.Path) -> Content:
    disk.refuse_tables(path)
    if not (head := disk.read_part(path, 0, 4096)):
        raise disk.damaged(path, "it is empty, so it holds no TensorFlow graph or checkpoint")
    return _from_binary(path) if _CONTROL.search(head) else _from_text(path)


def parsed(path: pathlib.Path, data: bytes, kind: str) -> Any:
    """A binary message, unless it would take too much memory. Raises DecodeError."""
    _check_memory(path, binary.costs(memoryview(data), message(kind).DESCRIPTOR))
    whole, part = _empty(kind)
    part.MergeFromString(data)
    return whole


def _empty(kind: str) -> tuple[Any, Any]:
    """A content's message, and the part of it to parse into, which saves a copy."""
    whole = message("MetaGraphDef" if kind == "GraphDef" else kind)()
    return whole, whole.graph_def if kind == "GraphDef" else whole


def _from_text(path: pathlib.Path) -> Content:
    try:
        written = disk.read(path, _MOST_TEXT_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise checks.BadValue(f"{path} is not in UTF-8 ({error}). Save it as UTF-8.") from None
    word = text.first_word(written)
    kinds = (kind for kind in (*_GRAPHS, STATE) if word in message(kind).DESCRIPTOR.fields_by_name)
    if not (kind := next(kinds, None)):
        raise checks.BadValue(f"{path} {other_formats.of_text(written)}")
    check_size(text.count_of_nodes(written))
    _check_memory(path, text.costs(written))
    whole, part = _empty(kind)
    try:
        text.parse(written, part)
    except text.CutShort:
        raise disk.damaged(path, "its text ends before its braces are closed") from None
    except text.Mistake as mistake:
        raise checks.BadValue(f"{path} is not a valid {kind}: {mistake}.") from None
    content = Content(kind, whole, is_text=True)
    if kind != STATE and not _has_ops(content):
        raise checks.BadValue(f"{path} is a {kind} that holds no ops.")
    return content


def _from_binary(path: pathlib.Path) -> Content:
    """Nothing in such a file says its kind. But read as another kind, it has no ops."""
    data, unreadable = disk.read(path), []
    named = "SavedModel" if path.name in folders.SAVED_MODELS else "GraphDef"
    named = "MetaGraphDef" if path.suffix == ".meta" else named
    for kind in sorted(_GRAPHS, key=lambda kind: kind != named):
        try:
            if binary.fits(next(binary.fields(data)), message(kind).DESCRIPTOR):
                if _has_ops(content := Content(kind, parsed(path, data, kind))):
                    return content
                del content  # Before the next is parsed.
        except DecodeError:
            unreadable.append(kind)
    raise _why_no_graph(path, data, named if named in unreadable else None)


def _has_ops(content: Content) -> bool:
    nodes = (node for meta in content.meta_graphs for node in meta.graph_def.node)
    return any(_OP.match(node.op) for node in nodes)


def _why_no_graph(path: pathlib.Path, data: bytes, unreadable_as: str | None) -> Exception:
    """Only a file that has the name or the nodes of a graph is called damaged."""
    is_ours = path.suffix == ".meta" or path.name in folders.SAVED_MODELS or _SOME_NODE.search(data)
    try:
        fields = {field[:2]: field for field in itertools.islice(binary.fields(data), 10**6)}
    except DecodeError as error:
        if (is_ours and _START.match(data)) or not data.strip(b"\0"):
            return disk.damaged(path, str(error))
        return checks.BadValue(f"{path} is not a TensorFlow graph: it begins with {data[:16]!r}.")
    if fields.keys() >= _OF_ONNX:
        return checks.BadValue(f"{path} {other_formats.ONNX}")
    if (
        is_ours
        and unreadable_as
        and all(binary.fits(field, message(unreadable_as).DESCRIPTOR) for field in fields.values())
    ):
        return disk.damaged(path, f"it cannot be read as a {unreadable_as}")
    others = (path.with_name(name) for name in folders.SAVED_MODELS if name != path.name)
    hint = f" Load the SavedModel in {path.parent}." * any(other.exists() for other in others)
    return checks.BadValue(f"{path} is a protobuf, but holds no TensorFlow graph.{hint}")


def _check_memory(path: pathlib.Path, costs: Iterable[int]) -> None:
    allowance, purpose = Allowance(lambda: disk.size_of(path), _PARSED_RATIO), f"parsing {path}"
    for cost in costs:
        allowance.spend(cost, purpose)
