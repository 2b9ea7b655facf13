"""Reads the bytes of a file, unless it is missing, too large, or of another format."""

import functools
import pathlib

import google_crc32c

from tfgrads._core.arguments import checks
from tfgrads._importer.read import other_formats, sorted_table
from tfgrads._importer.read.limits import MOST_BYTES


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


def checksum_of(path: pathlib.Path) -> int:
    with path.open("rb") as file:
        return functools.reduce(google_crc32c.extend, iter(lambda: file.read(2**18), b""), 0)


def refuse_other_formats(path: pathlib.Path) -> None:
    if explanation := other_formats.explanation(read_part(path, 0, other_formats.HEAD)):
        raise checks.BadValue(f"{path} {explanation}")


def refuse_tables(path: pathlib.Path) -> None:
    """For a file that is not called `.index`."""
    if sorted_table.is_table(read_part(path, max(size_of(path) - 8, 0), 8)):
        raise checks.BadValue(f"{path} {other_formats.of_table(read_part(path, 0, 4))}")


def size_of(path: pathlib.Path) -> int:
    if not path.is_file():  # Reading a pipe or a device might never end.
        what = "shard" if ".data-" in path.name else "file"
        raise FileNotFoundError(f"load: the {what} {path} is missing. Copy the model whole.")
    return path.stat().st_size
