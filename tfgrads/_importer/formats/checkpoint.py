"""Reads the tensors of a checkpoint, one at a time."""

import itertools
import math
import pathlib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from tfgrads._core import checks
from tfgrads._importer.formats import files, sorted_table
from tfgrads._importer.formats.attributes import dtype_of, is_numeric, known_shape, type_name
from tfgrads._importer.formats.messages import message

_Extents = Sequence[tuple[int, int]]  # A start and a length per axis. -1 is the whole axis.
_OBJECTS = "_CHECKPOINTABLE_OBJECT_GRAPH"
_EXTENT = re.compile(r"-|(\d{1,18}),(\d{1,18})", re.ASCII)


class Checkpoint:
    def __init__(self, prefix: pathlib.Path) -> None:
        self._prefix, self._index = prefix, files.beside(prefix, ".index")
        try:
            self._entries = sorted_table.entries(files.read(self._index))
        except sorted_table.BadTable as error:
            raise files.damaged(self._index, str(error)) from None
        header = self._parsed("BundleHeaderProto", b"")
        if header.endianness:
            raise checks.BadValue(f"{self._index} is big-endian. Save it on another machine.")
        self._shards = header.num_shards
        self.size = self._checked_size()

    def __contains__(self, name: str) -> bool:
        return name.encode() in self._entries

    def read(self, name: str, part: str = "") -> np.ndarray:
        """A tensor, or a part of it in a saver's words: "6 4 3,3:-" is the last 3 of 6 rows."""
        entry = self._parsed("BundleEntryProto", name.encode())
        shape = known_shape(entry.shape)
        wanted = self._bounds(name, self._extents(name, part, len(shape)), shape)
        if not entry.slices:
            return self._stored(name, entry)[_within(wanted, [(0, n) for n in shape])]
        return self._assembled(name, entry, wanted)

    def _checked_size(self) -> int:
        """Every shard must be whole, even if little of it is needed."""
        ends = [files.size_of(self._shard(i)) for i in range(self._shards)]
        for key in filter(None, self._entries):
            entry = self._parsed("BundleEntryProto", key)
            if not 0 <= entry.shard_id < self._shards or min(entry.offset, entry.size) < 0:
                raise files.damaged(self._index, f"the entry {key!r} lies in no shard")
            if entry.offset + entry.size > ends[entry.shard_id]:
                files.refuse_other_formats(self._shard(entry.shard_id))
                raise files.damaged(
                    self._shard(entry.shard_id), "it is shorter than its index says"
                )
        if _OBJECTS in self:
            self._checked_bytes(_OBJECTS, self._parsed("BundleEntryProto", _OBJECTS.encode()))
        return sum(ends)

    def _shard(self, number: int) -> pathlib.Path:
        return files.beside(self._prefix, f".data-{number:05}-of-{self._shards:05}")

    def _checked_bytes(self, name: str, entry: Any) -> bytes:
        shard = self._shard(entry.shard_id)
        data = summed = files.read_part(shard, entry.offset, entry.size)
        if name == _OBJECTS:  # A string's length is stored as a varint, but summed as four bytes.
            start = next((i + 1 for i, byte in enumerate(data[:5]) if byte < 0x80), 0)
            summed = ((len(data) - start - 4) % 2**32).to_bytes(4, "little") + data[start:]
        if sorted_table.checksum(summed) != entry.crc32c:
            files.refuse_other_formats(shard)
            raise files.damaged(shard, f"{name!r} has the wrong checksum")
        return data

    def _assembled(self, name: str, entry: Any, wanted: _Extents) -> np.ndarray:
        """The checkpoint may be partitioned otherwise than the graph."""
        pieces, keys = [], set()
        for stored in entry.slices:
            extents = [(e.start, e.length if e.HasField("length") else -1) for e in stored.extent]
            bounds = self._bounds(name, extents, known_shape(entry.shape))
            common = [(max(a, c), min(b, d)) for (a, b), (c, d) in zip(bounds, wanted)]
            if all(a < b for a, b in common) and (key := _key(name, extents)) not in keys:
                keys.add(key)
                piece = self._stored(name, self._parsed("BundleEntryProto", key))
                if piece.shape != _sizes(bounds):
                    raise files.damaged(self._index, f"a part of {name!r} has the wrong shape")
                pieces.append((_within(common, wanted), piece[_within(common, bounds)]))
        if sum(piece.size for _, piece in pieces) != math.prod(_sizes(wanted)):
            raise files.damaged(self._index, f"the parts of {name!r} do not make it up")
        whole = np.zeros(_sizes(wanted), dtype_of(type_name(entry.dtype)))
        for place, piece in pieces:
            whole[place] = piece
        return whole

    def _stored(self, name: str, entry: Any) -> np.ndarray:
        kind, shape = type_name(entry.dtype), known_shape(entry.shape)
        if not is_numeric(kind):
            raise NotImplementedError(f"load: the variable {name!r} has the dtype {kind}.")
        if entry.size != math.prod(shape) * dtype_of(kind).itemsize:
            raise files.damaged(self._index, f"the entry of {name!r} contradicts itself")
        return np.frombuffer(self._checked_bytes(name, entry), dtype_of(kind)).reshape(shape)

    def _parsed(self, kind: str, key: bytes) -> Any:
        try:
            return message(kind).FromString(self._entries[key])
        except (KeyError, DecodeError):
            raise files.damaged(self._index, f"it has no readable entry {key!r}") from None

    def _extents(self, name: str, part: str, rank: int) -> _Extents:
        if not part:
            return [(0, -1)] * rank
        axes = [_EXTENT.fullmatch(text) for text in part.rpartition(" ")[2].split(":")]
        if not all(axes):
            raise files.damaged(self._index, f"the graph asks for the part {part!r} of {name!r}")
        return [(int(axis[1] or 0), int(axis[2] or -1)) for axis in axes if axis]

    def _bounds(self, name: str, extents: _Extents, shape: Sequence[int]) -> _Extents:
        bounds = [(a, n if length == -1 else a + length) for (a, length), n in zip(extents, shape)]
        if len(extents) != len(shape) or not all(
            0 <= a <= b <= n for (a, b), n in zip(bounds, shape)
        ):
            raise files.damaged(self._index, f"a part of {name!r} lies outside {shape}")
        return bounds


def _sizes(bounds: _Extents) -> tuple[int, ...]:
    return tuple(b - a for a, b in bounds)


def _within(inner: _Extents, outer: _Extents) -> tuple[Any, ...]:
    return (*(slice(a - start, b - start) for (a, b), (start, _) in zip(inner, outer)), ...)


def _key(name: str, extents: _Extents) -> bytes:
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
