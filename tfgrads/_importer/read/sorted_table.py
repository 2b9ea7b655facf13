"""The table that indexes a checkpoint: LevelDB's format, of blocks with checksums."""

from collections.abc import Iterator
from typing import Any

import cramjam
import google_crc32c
from google.protobuf.message import DecodeError

from tfgrads._importer.read import binary
from tfgrads._importer.read.limits import Allowance

MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
FOOTER, TRAILER = 48, 5
_CHUNK = 2**18
_BEST_RATIO = 22  # Of Snappy, which some versions of TensorFlow compress blocks with.
_ENTRY_BYTES, _PARSED_RATIO = 150, 16  # The memory of an entry, and of a byte of its value.
_UNPACKED_RATIO = 64  # Keys share prefixes, so a small file could fill memory.


class BadTable(Exception):
    pass


def checksum(data: Any) -> int:
    """The CRC-32C of any buffer of bytes, rotated and offset as it is stored."""
    crc, view = 0, memoryview(data)
    for start in range(0, len(view), _CHUNK):  # The library takes only `bytes`.
        crc = google_crc32c.extend(crc, bytes(view[start : start + _CHUNK]))
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32


def is_table(data: bytes) -> bool:
    return data.endswith(MAGIC)


def entries(data: bytes) -> dict[bytes, bytes]:
    if len(data) < FOOTER or not is_table(data):
        raise BadTable("its end is missing")
    _, _, offset, size, _ = _varints(data, len(data) - FOOTER, 4)
    found: dict[bytes, bytes] = {}
    end, allowance = 0, Allowance(lambda: len(data), _UNPACKED_RATIO)
    for _, handle in _block(data, offset, size, allowance):
        offset, size, _ = _varints(handle, 0, 2)
        if offset < end:
            raise BadTable("its blocks overlap")
        found.update(_block(data, offset, size, allowance))
        end = offset + size + TRAILER
    return found


def _block(
    data: bytes, offset: int, size: int, allowance: Allowance
) -> Iterator[tuple[bytes, bytes]]:
    stored = data[offset : offset + size + TRAILER]
    if len(stored) < size + TRAILER or size < 4:
        raise BadTable("a block is cut short")
    if checksum(stored[:-4]) != int.from_bytes(stored[-4:], "little"):
        raise BadTable("a block's checksum is wrong")
    stored = _decompressed(stored[:size]) if stored[size] else stored[:size]
    restarts = int.from_bytes(stored[-4:], "little")
    at, end, key = 0, len(stored) - 4 - 4 * restarts, b""
    while at < end:
        shared, own, length, at = _varints(stored, at, 3)
        if shared > len(key) or at + own + length > end:
            raise BadTable("an entry is too long")
        cost = _ENTRY_BYTES + shared + own + _PARSED_RATIO * length
        allowance.spend(cost, "the checkpoint's index")
        key = key[:shared] + stored[at : at + own]
        yield key, stored[at + own : at + own + length]
        at += own + length


def _decompressed(block: bytes) -> bytes:
    try:
        if cramjam.snappy.decompress_raw_len(block) <= _BEST_RATIO * len(block):
            return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError:
        pass
    raise BadTable("a block cannot be decompressed")


def _varints(data: bytes, at: int, count: int) -> list[int]:
    """The numbers, and then the position after them."""
    numbers = []
    try:
        for _ in range(count):
            number, at = binary.varint(data, at)
            numbers.append(number)
    except DecodeError as error:
        raise BadTable(str(error)) from None
    return [*numbers, at]
