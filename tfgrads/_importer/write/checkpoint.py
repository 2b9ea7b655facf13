"""Changes tensors in a copy of a checkpoint. Each keeps its size, and so its place in its shard."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tfgrads._importer.read import sorted_table
from tfgrads._importer.read.checkpoint import Checkpoint, Extents, sizes_of, slices_of


class EditedCheckpoint(Checkpoint):
    def write(self, name: str, part: str, value: np.ndarray) -> None:
        """`part` is as for `read`. The graph may partition a variable otherwise than the file."""
        tensor = self._tensor(name)
        given = self._asked(name, part, sizes_of(tensor.bounds)) if part else tensor.bounds
        for bounds, key in (tensor.parts or {tensor.bounds: name.encode()}).items():
            shared = (*((max(a, c), min(b, d)) for (a, b), (c, d) in zip(bounds, given)),)
            if any(start >= end for start, end in shared):
                continue
            entry, piece = self._parsed("BundleEntryProto", key), value[_within(given, shared)]
            if shared != bounds:
                piece, new = np.array(self._stored(name, entry)), piece
                piece[_within(bounds, shared)] = new
            self._store(key, entry, piece)

    def finish(self) -> None:
        self._index.write_bytes(b"".join(_table(self._entries)))

    def _store(self, key: bytes, entry: Any, value: np.ndarray) -> None:
        data = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        with self._shard(entry.shard_id).open("r+b") as shard:
            shard.seek(entry.offset)
            shard.write(data.data)
        entry.crc32c = sorted_table.checksum(data.data)
        self._entries[key] = entry.SerializeToString()


def _within(outer: Extents, inner: Extents) -> Any:
    return slices_of((*((a - start, b - start) for (a, b), (start, _) in zip(inner, outer)),))


def _table(entries: dict[bytes, bytes]) -> Iterator[bytes]:
    """One block of entries, an empty one for filters, an index of the first, and a footer."""
    data, filters = _block(entries), _block({})
    places = [0, len(data), len(data) + len(filters)]
    index = _block({max(entries): _varints(0, len(data) - sorted_table.TRAILER)})
    sizes = [len(block) - sorted_table.TRAILER for block in (filters, index)]
    footer = _varints(places[1], sizes[0], places[2], sizes[1])
    yield from (data, filters, index)
    yield footer.ljust(sorted_table.FOOTER - len(sorted_table.MAGIC), b"\0") + sorted_table.MAGIC


def _block(entries: dict[bytes, bytes]) -> bytes:
    """No key shares its start with the one before, so a search can begin at any of them."""
    items = [_varints(0, len(key), len(x)) + key + x for key, x in sorted(entries.items())]
    starts = np.cumsum([0, *map(len, items[:-1])])
    stored = b"".join(items) + np.array([*starts, len(starts)], "<u4").tobytes() + b"\0"
    return stored + sorted_table.checksum(stored).to_bytes(4, "little")


def _varints(*numbers: int) -> bytes:
    data = bytearray()
    for number in numbers:
        while number >= 0x80:
            data.append(number & 0x7F | 0x80)
            number >>= 7
        data.append(number)
    return bytes(data)
