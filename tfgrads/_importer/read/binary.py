"""Looks at a binary protobuf before it is parsed. Two bytes of it can become hundreds."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

VARINT, DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}  # By wire type.
_Described = descriptor_pb2.FieldDescriptorProto
# The most memory that a byte of packed numbers takes, where that is more than a byte.
_WIDTHS = {
    **dict.fromkeys((_Described.TYPE_INT32, _Described.TYPE_UINT32, _Described.TYPE_ENUM), 4),
    **dict.fromkeys((_Described.TYPE_INT64, _Described.TYPE_UINT64), 8),
}
_ITEM, _MAP_ENTRY = 32, 192  # Bytes of memory, with the slack of the array or table.
_BATCH = 2**16
_DEEPEST, _HIGHEST_NUMBER = 100, 64


class Field(NamedTuple):
    number: int
    wire_type: int
    start: int  # Of its value.
    end: int


def varint(data: bytes | memoryview, at: int) -> tuple[int, int]:
    """The number, and the position after it."""
    number = 0
    for i, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * i
        if byte < 0x80:
            return number, at + i + 1
    raise DecodeError("a number has no end")


def fields(data: bytes | memoryview) -> Iterator[Field]:
    """The outermost ones. Raises DecodeError unless they make up the data."""
    end = 0
    while end < len(data):
        tag, start = varint(data, end)
        if (wire_type := tag & 7) == VARINT:
            _, end = varint(data, start)
        elif wire_type == DELIMITED:
            size, start = varint(data, start)
            end = start + size
        else:
            end = start + _FIXED_SIZES.get(wire_type, len(data))
        if end > len(data) or tag < 8:
            raise DecodeError("it ends within a field")
        yield Field(tag >> 3, wire_type, start, end)


def fits(field: Field, described: Any) -> bool:
    """Whether a graph's file has such an outermost field. Each is a message or an integer."""
    known = described.fields_by_number.get(field.number)
    return known is not None and field.wire_type == (DELIMITED if known.message_type else VARINT)


def costs(data: memoryview, described: Any, depth: int = 0) -> Iterator[int]:
    """About how much memory parsing takes beyond the data's own size, in instalments.

    Large fields are opened here, so that no weights are copied. Any run of small ones is itself a
    message, which protobuf counts far sooner.
    """
    if depth > _DEEPEST:
        raise DecodeError("its messages nest too deeply")
    run = last = 0
    for field in fields(data):
        is_large = field.end - field.start > _BATCH
        if is_large or last - run > _BATCH:
            yield _cost_of_batch(bytes(data[run:last]), described, depth)
            run = field.end if is_large else last
        last, known = field.end, described.fields_by_number.get(field.number)
        if not known or field.wire_type != DELIMITED:
            yield 2 * _ITEM  # So that the limit ends this loop, too.
        elif is_large and known.message_type:
            yield from costs(data[field.start : field.end], known.message_type, depth + 1)
        elif is_large:
            yield _WIDTHS.get(known.type, 0) * (field.end - field.start)
    yield _cost_of_batch(bytes(data[run:last]), described, depth)


def _cost_of_batch(data: bytes, described: Any, depth: int) -> int:
    """Messages in a row read as one with the fields of all, so each level is counted at once."""
    if depth > _DEEPEST:
        raise DecodeError("its messages nest too deeply")
    total = 0
    for found, values in _unopened().FromString(data).ListFields():
        if not (known := described.fields_by_number.get(found.number)):
            continue
        if inner := known.message_type:
            total += len(values) * _cost_of_empty(inner)
            total += _cost_of_batch(b"".join(values), inner, depth + 1)
        elif known.type in _WIDTHS:
            total += _WIDTHS[known.type] * sum(map(len, values)) + _ITEM * len(values)
        else:
            total += _ITEM * len(values)
    return total


@functools.cache
def _cost_of_empty(described: Any) -> int:
    if described.GetOptions().map_entry:
        return _MAP_ENTRY
    alternatives = sum(len(choice.fields) - 1 for choice in described.oneofs)
    return _ITEM + 12 * (len(described.fields) - alternatives)


@functools.cache
def _unopened() -> Any:
    """A message whose every field is a list of bytes."""
    file = descriptor_pb2.FileDescriptorProto(name="unopened", syntax="proto3")
    add = file.message_type.add(name="Unopened").field.add
    for number in range(1, _HIGHEST_NUMBER + 1):
        add(name=f"f{number}", number=number, type="TYPE_BYTES", label="LABEL_REPEATED")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Unopened"))
