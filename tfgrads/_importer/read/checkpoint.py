"""Reads the tensors of a checkpoint, one at a time."""

import contextlib
import functools
import itertools
import math
import pathlib
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from tfgrads._core.arguments import checks
from tfgrads._importer.read import binary, disk, folders, sorted_table
from tfgrads._importer.read.attributes import dtype_of, is_numeric, known_shape, type_name
from tfgrads._importer.read.limits import Allowance
from tfgrads._importer.read.messages import message

Extents = tuple[tuple[int, int], ...]  # A start and a length per axis. -1 is the whole axis.
_OBJECTS = "_CHECKPOINTABLE_OBJECT_GRAPH"
_EXTENT = re.compile(r"-|(\d{1,18}),(\d{1,18})", re.ASCII)


def index_of(prefix: pathlib.Path) -> pathlib.Path:
    """Raises unless it is there."""
    index = folders.beside(prefix, ".index")
    if index.is_file():
        return index
    for path in folders.ending_in(prefix.parent, ""):
        if re.fullmatch(re.escape(prefix.name) + r"(-\d+-of-\d+)?", path.name) and path.is_file():
            disk.refuse_tables(path)
    others = [path.with_suffix("") for path in folders.ending_in(prefix.parent, ".index")]
    raise FileNotFoundError(
        f"load: the file {index} is missing. Copy the model whole"
        + f", or give the path of one of the checkpoints {folders.names(others)}" * bool(others)
        + "."
    )


class _Tensor(NamedTuple):
    entry: Any
    bounds: Extents
    parts: dict[Extents, bytes]  # The key of each by its bounds, if it is stored in parts.


class Checkpoint:
    def __init__(self, prefix: pathlib.Path) -> None:
        self._prefix, self._index = prefix, index_of(prefix)
        try:
            self._entries = sorted_table.entries(disk.read(self._index))
        except sorted_table.BadTable as error:
            raise disk.damaged(self._index, str(error)) from None
        header = self._parsed("BundleHeaderProto", b"")
        if header.endianness:
            raise checks.BadValue(f"{self._index} is big-endian. Save it on another machine.")
        self._shards, self._tensors = header.num_shards, dict[str, _Tensor]()
        self.size = self._unread = self._checked_size()
        self._allowance = Allowance(lambda: self.size)
        self._wholes: dict[str, np.ndarray] = {}

    def __contains__(self, name: str) -> bool:
        return name.encode() in self._entries

    @functools.cached_property
    def names(self) -> Collection[str]:
        """Without those of the header and of the parts, which start with a zero byte."""
        return {key.decode(errors="replace"): None for key in self._entries if key[:1] > b"\0"}

    def outline(self, name: str, part: str = "") -> np.ndarray:
        """Has the shape and the dtype that `read` would give, and takes no memory."""
        tensor = self._tensor(name)
        bounds = self._asked(name, part, sizes_of(tensor.bounds)) if part else tensor.bounds
        dtype = dtype_of(type_name(tensor.entry.dtype))
        return np.broadcast_to(np.zeros((), dtype), sizes_of(bounds))

    def whole(self, name: str) -> np.ndarray:
        """It may be asked for any number of times, and may hold strings."""
        tensor = self._tensor(name)
        if type_name(tensor.entry.dtype) == "string" and not tensor.parts:
            return self._strings(name, tensor.entry)
        return self._whole(name, tensor)

    def read(self, name: str, part: str = "") -> np.ndarray:
        """A tensor, or a part of it in a saver's words: "6 4 3,3:-" is the last 3 of 6 rows."""
        tensor = self._tensor(name)
        wanted = self._asked(name, part, sizes_of(tensor.bounds)) if part else tensor.bounds
        if wanted in tensor.parts:
            value = self._part(name, tensor, wanted)
        elif wanted == tensor.bounds:
            value = self._whole(name, tensor)
        else:  # The graph is partitioned otherwise, so its other parts will need the whole too.
            if name not in self._wholes:
                self._wholes[name] = self._whole(name, tensor)
            value = self._wholes[name][slices_of(wanted)]
        repeated = max(value.nbytes - self._unread, 0)
        self._unread -= value.nbytes - repeated
        self._allowance.spend(repeated, "variables that are restored from the same values")
        return value

    def _tensor(self, name: str) -> _Tensor:
        if name not in self._tensors:
            entry, parts = self._parsed("BundleEntryProto", name.encode()), {}
            shape = known_shape(entry.shape)
            for stored in entry.slices:
                extents = tuple(
                    (e.start, e.length if e.HasField("length") else -1) for e in stored.extent
                )
                bounds, key = _bounds(extents, shape), _key(name, extents)
                if bounds is None or key not in self._entries:
                    raise disk.damaged(self._index, f"it lacks a part of {name!r}")
                parts[bounds] = key
            self._tensors[name] = _Tensor(entry, tuple((0, n) for n in shape), parts)
        return self._tensors[name]

    def _checked_size(self) -> int:
        """Every shard must be whole, even if little of it is needed."""
        ends = [disk.size_of(self._shard(i)) for i in range(self._shards)]
        used = 0
        for key in filter(None, self._entries):
            entry = self._parsed("BundleEntryProto", key)
            if not 0 <= entry.shard_id < self._shards or min(entry.offset, entry.size) < 0:
                raise disk.damaged(self._index, f"the entry {key!r} lies in no shard")
            if entry.offset + entry.size > ends[entry.shard_id]:
                disk.refuse_other_formats(self._shard(entry.shard_id))
                raise disk.damaged(self._shard(entry.shard_id), "it is shorter than its index says")
            used += entry.size
        if used > sum(ends):
            raise disk.damaged(self._index, "its entries overlap")
        if _OBJECTS in self:
            self.whole(_OBJECTS)
        return sum(ends)

    def _shard(self, number: int) -> pathlib.Path:
        return folders.beside(self._prefix, f".data-{number:05}-of-{self._shards:05}")

    def _bytes(self, entry: Any) -> bytes:
        return disk.read_part(self._shard(entry.shard_id), entry.offset, entry.size)

    def _checked(self, name: str, entry: Any, data: bytes) -> bytes:
        if sorted_table.checksum(data) != entry.crc32c:
            disk.refuse_other_formats(shard := self._shard(entry.shard_id))
            raise disk.damaged(shard, f"{name!r} has the wrong checksum")
        return data

    def _strings(self, name: str, entry: Any) -> np.ndarray:
        """Their lengths come first, stored as varints but summed as four bytes each."""
        data, shape, lengths, at = self._bytes(entry), known_shape(entry.shape), list[int](), 0
        with contextlib.suppress(DecodeError):
            while len(lengths) < math.prod(shape):
                length, at = binary.varint(data, at)
                lengths.append(length % 2**32)
        self._checked(name, entry, np.array(lengths, "<u4").tobytes() + data[at:])
        ends = [*itertools.accumulate(lengths, initial=at + 4)]
        if len(lengths) != math.prod(shape) or ends[-1] != len(data):
            raise disk.damaged(self._index, f"the entry of {name!r} contradicts itself")
        return np.array([data[a:b] for a, b in itertools.pairwise(ends)], object).reshape(shape)

    def _whole(self, name: str, tensor: _Tensor) -> np.ndarray:
        if not tensor.parts:
            return self._stored(name, tensor.entry)
        shape, dtype = sizes_of(tensor.bounds), _dtype(name, tensor.entry)
        stored = sum(self._parsed("BundleEntryProto", key).size for key in tensor.parts.values())
        if stored == math.prod(shape) * dtype.itemsize:
            whole, is_filled = np.empty(shape, dtype), np.zeros(shape, bool)
            for bounds in tensor.parts:
                piece = self._part(name, tensor, bounds)
                whole[slices_of(bounds)], is_filled[slices_of(bounds)] = piece, True
            if is_filled.all():
                return whole
        raise checks.BadValue(f"the checkpoint {self._prefix} holds only some parts of {name!r}.")

    def _part(self, name: str, tensor: _Tensor, bounds: Extents) -> np.ndarray:
        entry = self._parsed("BundleEntryProto", tensor.parts[bounds])
        if entry.dtype != tensor.entry.dtype or known_shape(entry.shape) != sizes_of(bounds):
            raise disk.damaged(self._index, f"a part of {name!r} has the wrong shape or dtype")
        return self._stored(name, entry)

    def _stored(self, name: str, entry: Any) -> np.ndarray:
        dtype, shape = _dtype(name, entry), known_shape(entry.shape)
        if entry.size != math.prod(shape) * dtype.itemsize:
            raise disk.damaged(self._index, f"the entry of {name!r} contradicts itself")
        return np.frombuffer(self._checked(name, entry, self._bytes(entry)), dtype).reshape(shape)

    def _parsed(self, kind: str, key: bytes) -> Any:
        try:
            return message(kind).FromString(self._entries[key])
        except (KeyError, DecodeError):
            raise disk.damaged(self._index, f"it has no readable entry {key!r}") from None

    def _asked(self, name: str, part: str, shape: tuple[int, ...]) -> Extents:
        *sizes, words = part.split(" ")
        axes = [_EXTENT.fullmatch(text) for text in words.split(":")]
        extents = tuple((int(axis[1] or 0), int(axis[2] or -1)) for axis in axes if axis)
        if sizes == [*map(str, shape)] and all(axes) and (bounds := _bounds(extents, shape)):
            return bounds
        raise checks.BadValue(
            f"the graph asks for the part {part!r:.80} of {name!r}, which has the shape {shape} "
            f"in {self._prefix}. They are of two models."
        )


def _bounds(extents: Extents, shape: Sequence[int]) -> Extents | None:
    """A start and an end per axis, if they lie within the shape."""
    bounds = tuple((a, n if size == -1 else a + size) for (a, size), n in zip(extents, shape))
    fits = len(extents) == len(shape) and all(0 <= a <= b <= n for (a, b), n in zip(bounds, shape))
    return bounds if fits else None


def _dtype(name: str, entry: Any) -> np.dtype:
    if not is_numeric(kind := type_name(entry.dtype)):
        raise NotImplementedError(f"load: the variable {name!r} has the dtype {kind}.")
    return dtype_of(kind)


def sizes_of(bounds: Extents) -> tuple[int, ...]:
    return tuple(b - a for a, b in bounds)


def slices_of(bounds: Extents) -> tuple[Any, ...]:
    return (*(slice(a, b) for a, b in bounds), ...)


def _key(name: str, extents: Extents) -> bytes:
    """A part is stored under its tensor's name and its extents, in a code that sorts by them."""
    rank = bytes([1, len(extents)]) if extents else b"\0"
    numbers = b"".join(map(_signed, itertools.chain(*extents)))
    return b"\0" + name.encode() + b"\0\1" + rank + numbers


def _signed(number: int) -> bytes:
    """As many leading ones as it has bytes, then the number. -1 is the only negative one."""
    if number < 0:
        return b"\x7f"
    size = number.bit_length() // 7 + 1
    return ((2**size - 1) << 7 * size | number).to_bytes(size, "big")
