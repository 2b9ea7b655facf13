"""The table that indexes a checkpoint: LevelDB's format, of blocks with checksums."""

from collections.abc import Iterator

import cramjam
import google_crc32c

_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_FOOTER, _TRAILER = 48, 5
_BEST_RATIO = 22  # Of Snappy, which some versions of TensorFlow compress blocks with.
_LONGEST_KEY = 4096  # Keys share prefixes, so without a limit a small file could fill memory.


class BadTable(Exception):
    pass


def checksum(data: bytes) -> int:
    """CRC-32C, rotated and offset as it is stored."""
    crc = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32


def is_table(data: bytes) -> bool:
    return data.endswith(_MAGIC)


def entries(data: bytes) -> dict[bytes, bytes]:
    if len(data) < _FOOTER or not is_table(data):
        raise BadTable("its end is missing")
    _, _, offset, size, _ = _varints(data, len(data) - _FOOTER, 4)
    found: dict[bytes, bytes] = {}
    end = 0
    for _, handle in _block(data, offset, size):
        offset, size, _ = _varints(handle, 0, 2)
        if offset < end:
            raise BadTable("its blocks overlap")
        found |= dict(_block(data, offset, size))
        end = offset + size + _TRAILER
    return found


def _block(data: bytes, offset: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    stored = data[offset : offset + size + _TRAILER]
    if len(stored) < size + _TRAILER or size < 4:
        raise BadTable("a block is cut short")
    if checksum(stored[:-4]) != int.from_bytes(stored[-4:], "little"):
        raise BadTable("a block's checksum is wrong")
    stored = _decompressed(stored[:size]) if stored[size] else stored[:size]
    restarts = int.from_bytes(stored[-4:], "little")
    at, end, key = 0, len(stored) - 4 - 4 * restarts, b""
    while at < end:
        shared, own, length, at = _varints(stored, at, 3)
        if shared > len(key) or shared + own > _LONGEST_KEY or at + own + length > end:
            raise BadTable("an entry is too long")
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
    for _ in range(count):
        window = data[at : at + 10]
        length = next((i + 1 for i, byte in enumerate(window) if byte < 0x80), None)
        if length is None:
            raise BadTable("a number has no end")
        numbers.append(sum((byte & 0x7F) << 7 * i for i, byte in enumerate(window[:length])))
        at += length
    return [*numbers, at]
