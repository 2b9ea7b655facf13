"""Parses a text protobuf in short pieces. On one long line, protobuf takes 100 times its size."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from google.protobuf import text_format

from tfgrads._importer.graph.nodes import MOST_NODES
from tfgrads._importer.read import messages

_BLOCK_BYTES = 200  # About what the message within a pair of braces takes in memory.
_COMMENT = r"#[^\r\n]*+"
_STRING = "|".join(rf"{q}[^{q}\\\n]*+(?:\\.?[^{q}\\\n]*+)*+{q}?" for q in "\"'")
_WORD = r"[^\s\"'#{}<>]++"
_PIECE = re.compile(
    rf"\s*+({_COMMENT}|{_STRING}|{_WORD}(?: {_WORD}){{0,64}}+(?: ?[{{<])?|[{{}}<>]|\Z)"
)
_UP_TO_A_BLOCK = re.compile(rf"(?:[^\"'#{{<]++|{_COMMENT}|{_STRING})*+(?:[{{<]|\Z)")
_SOME_ESCAPES = re.compile(r"(?!\Z)[^\\]*+(?:\\.?[^\\]*+){0,1024}+")
_FIRST_WORD = re.compile(rf"(?:\s++|{_COMMENT})*+(\w{{0,80}})")
_NODE = re.compile(r"node[\s:]*+[{<]")
_TYPE_OF_ANY = re.compile(r"\[[\w.]++/([\w.]++)\]")
_DEPTHS = {"{": 1, "<": 1, "}": -1, ">": -1}


class CutShort(Exception):
    pass


class Mistake(Exception):
    """Names the line, and what is wrong with it."""


def first_word(text: str) -> str:
    return match[1] if (match := _FIRST_WORD.match(text)) else ""


def count_of_nodes(text: str) -> int:
    """Up to the first that is too many."""
    return sum(1 for _ in itertools.islice(_NODE.finditer(text), MOST_NODES + 1))


def costs(text: str) -> Iterator[int]:
    """About how much memory parsing takes beyond the text's own size, in instalments."""
    blocks = _UP_TO_A_BLOCK.finditer(text)
    while count := sum(1 for _ in itertools.islice(blocks, 4096)):
        yield count * _BLOCK_BYTES


def parse(text: str, into: Any) -> None:
    pieces = (piece for _, piece in _pieces(text))
    try:
        text_format.ParseLines(pieces, into, descriptor_pool=messages.pool())
    except (text_format.ParseError, ValueError, RecursionError) as error:
        raise _explained(text, error) from None


def _explained(text: str, error: Exception) -> Exception:
    number = error.GetLine() if isinstance(error, text_format.ParseError) else None
    depth, place, detail = 0, None, re.sub(r"^\d+:\d+ : ", "", str(error))
    for count, (start, piece) in enumerate(_pieces(text), 1):
        depth += 0 if piece[0] in "\"'" else _DEPTHS.get(piece[-1], 0)
        if number and count <= number:
            place = start
        if count == number:
            detail = detail.removeprefix(f"'{piece}': ")
    if depth > 0 and (place is None or not text.rstrip().endswith("}")):
        return CutShort()
    detail = detail[:200].rstrip(".") + " (a brace is never closed)" * (depth > 0)
    if place is None:
        return Mistake(detail)
    line = text.count("\n", 0, place) + 1
    return Mistake(f"in line {line}, {detail}")


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    """Each with its position. A brace ends a piece, and a long string becomes several in a row."""
    matches = _PIECE.finditer(text)
    for match in matches:
        start, end = match.span(1)
        if start == end or text[start] == "#":
            continue
        if (quote := text[start]) in "\"'" and end - start > 1024:
            for part in _SOME_ESCAPES.finditer(text, start + 1, end):
                yield start, quote + part[0] + quote * (part.end() < end)
        elif quote == "[" and _is_foreign(match[1]):
            _skip_block(itertools.chain([match], matches))
        else:
            yield start, match[1]


def _is_foreign(piece: str) -> bool:
    """Whether it opens an `Any` of another library's type, which says nothing about the graph."""
    if match := _TYPE_OF_ANY.match(piece):
        try:
            messages.pool().FindMessageTypeByName(match[1])
        except KeyError:
            return True
    return False


def _skip_block(matches: Iterator[re.Match[str]]) -> None:
    depth = 0
    for match in matches:
        step = 0 if match[1].startswith(("#", '"', "'")) else _DEPTHS.get(match[1][-1:], 0)
        depth += step
        if step and depth <= 0:
            return
