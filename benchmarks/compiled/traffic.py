"""Counts the main-memory traffic of a compiled program, from its text.

Each kernel reads each operand once, or only the parts that it slices or gathers, and writes each
result once, or only the part that it updates in place. Tile padding counts, a loop counts once per
trip, and an array that a TPU keeps in its own memory is free. The text is not an API, so the
compilers are pinned.
"""

import contextlib
import dataclasses
import itertools
import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

_ARRAY = re.compile(r"\b(pred|[a-z]+(\d+)\w*)\[([\d,]*)\](?:\{([\d,]*):?([^}]*)\})?")
_HEADER = re.compile(r"(ENTRY )?%(\S+) \(")
_INSTRUCTION = re.compile(r"\s+(ROOT )?%(\S+) = (.*?) ([a-z][a-z0-9-]*)\((.*?)\)(?:, (.*))?$")
_NO_KERNEL = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "opt-barrier"}
_BOOKKEEPING = re.compile(r'custom_call_target="(AllocateBuffer|\w*Bitcast|Assume\w*)"')
_PARTIAL_READS = ("slice", "dynamic-slice", "gather")
_UPDATE_POSITION = {"dynamic-update-slice": 1, "scatter": -1}


class _Array(NamedTuple):
    size: int  # In bytes.
    in_main_memory: bool


@dataclasses.dataclass
class _Instruction:
    name: str
    type: str
    opcode: str
    operands: list[str]
    attributes: str
    is_root: bool

    @property
    def arrays(self) -> list[_Array]:
        return list(map(_array, _ARRAY.finditer(self.type)))

    @property
    def size(self) -> int:
        return sum(array.size for array in self.arrays)


_Computation = dict[str, _Instruction]


class Kernel(NamedTuple):
    name: str
    type: str
    runs: int
    moved: int  # In bytes, over all its runs.


def kernels(text: str, branch: Callable[..., list[Kernel]] = min) -> list[Kernel]:
    """The kernels that one run launches. Of a conditional, `branch` picks by the bytes moved.

    Raises:
        ValueError: A loop's length depends on data, outside a branch that can be passed over.
    """
    module = _Module(text)

    def walk(computation: _Computation) -> Iterator[Kernel]:
        for step in computation.values():
            if step.opcode == "while":
                trips = module.trips(step)
                for kernel in walk(module.called(step, "body")[0]):
                    yield kernel._replace(runs=trips * kernel.runs, moved=trips * kernel.moved)
            elif step.opcode == "conditional":
                branches = module.called(step, r"(?:true|false|branch)_computations?")
                yield from branch(countable(branches), key=total)
            elif step.opcode == "call":
                yield from walk(module.called(step, "to_apply")[0])
            elif _is_kernel(step):
                yield Kernel(step.name, step.type, 1, module.moved(step, computation))

    def countable(branches: list[_Computation]) -> Iterator[list[Kernel]]:
        for one in branches:
            with contextlib.suppress(ValueError):
                yield list(walk(one))

    return list(walk(module.entry))


def total(kernels: list[Kernel]) -> int:
    return sum(kernel.moved for kernel in kernels)


def _is_kernel(step: _Instruction) -> bool:
    is_free = step.opcode in _NO_KERNEL or step.opcode.endswith("-done")
    return not is_free and not _BOOKKEEPING.match(step.attributes)


def _array(match: re.Match[str]) -> _Array:
    _, bits, shape, order, details = match.groups("")
    sizes = [int(size) for size in shape.split(",") if size]
    if tile := re.match(r"T\(([\d,]+)\)", details):
        for axis, step in zip(re.findall(r"\d+", order), map(int, tile[1].split(",")[::-1])):
            sizes[int(axis)] = math.ceil(sizes[int(axis)] / step) * step
    return _Array(math.prod(sizes) * int(bits or 8) // 8, "S(" not in details)


def _tuple_element(name: str, computation: _Computation) -> _Instruction:
    """A dump writes `tuple#1` in place of the instruction that takes that element."""
    whole, *path = name.split("#")
    type = computation[whole].type
    for index in path:
        depths = itertools.accumulate((c in "([{") - (c in ")]}") for c in type)
        marked = "".join("|" if c == "," and depth == 1 else c for c, depth in zip(type, depths))
        type = re.sub(r"/\*.*?\*/", "", marked[1:-1].split("|")[int(index)]).strip()
    return _Instruction(name, type, "get-tuple-element", [whole], "", False)


class _Module:
    def __init__(self, text: str) -> None:
        self.computations: dict[str, _Computation] = {}
        for line in text.splitlines():
            if header := _HEADER.match(line):
                current = self.computations[header[2]] = {}
                if header[1]:
                    self.entry = current
            elif found := _INSTRUCTION.match(line):
                root, name, type, opcode, operands, attributes = found.groups("")
                names = re.findall(r"%([^\s,]+)", operands)
                if opcode in ("parameter", "constant"):
                    names = [operands]
                for operand in names:
                    if "#" in operand:
                        current[operand] = _tuple_element(operand, current)
                current[name] = _Instruction(name, type, opcode, names, attributes, bool(root))

    def called(self, step: _Instruction, attribute: str) -> list[_Computation]:
        lists = re.findall(rf"\b{attribute}=(\{{.*?\}}|[^\s,]+)", step.attributes)
        return [self.computations[name] for name in re.findall(r"%([^\s,}]+)", " ".join(lists))]

    def trips(self, loop: _Instruction) -> int:
        if known := re.search(r'"known_trip_count":\{"n":"(\d+)"', loop.attributes):
            return int(known[1])
        condition = self.called(loop, "condition")[0].values()
        limits = [step.operands[0] for step in condition if step.opcode == "constant"]
        if len(limits) != 1 or not any("direction=LT" in s.attributes for s in condition):
            raise ValueError(f"The length of {loop.name} depends on data.")
        return int(limits[0])

    def moved(self, step: _Instruction, computation: _Computation) -> int:
        if step.name.startswith(("copy-start", "slice-start")):  # Its type lists both ends.
            ends = step.arrays[:2]
            return min(end.size for end in ends) * sum(end.in_main_memory for end in ends)
        results = zip(self._written(step, computation), step.arrays)
        reads = [
            self._read_by(step, name, computation)
            for name in set(step.operands)
            if all(array.in_main_memory for array in computation[name].arrays)
        ]
        return sum(reads) + sum(size for size, array in results if array.in_main_memory)

    def _read_by(self, step: _Instruction, name: str, computation: _Computation) -> int:
        """How many bytes of the operand of this name a step reads."""
        whole, is_first = computation[name].size, step.operands.index(name) == 0
        if step.opcode == "fusion":
            [inner] = self.called(step, "calls")
            parameters = [
                p.name
                for p in inner.values()
                if p.opcode == "parameter" and step.operands[int(p.operands[0])] == name
            ]
            return min(whole, sum(self._read_within(inner, p) for p in parameters))
        if step.opcode == "bitcast":
            return self._read_within(computation, step.name)
        if is_first and step.opcode in _PARTIAL_READS:
            return min(whole, step.size)
        if is_first and step.opcode in _UPDATE_POSITION:
            return self._written(step, computation)[0] if step.opcode == "scatter" else 0
        return whole

    def _read_within(self, computation: _Computation, name: str) -> int:
        users = [step for step in computation.values() if name in step.operands]
        read = sum(self._read_by(step, name, computation) for step in users)
        return computation[name].size if computation[name].is_root else read

    def _written(self, step: _Instruction, computation: _Computation) -> list[int]:
        """For each result of a step, how many bytes of it are written."""
        if step.opcode == "fusion":
            [inner] = self.called(step, "calls")
            [root] = (candidate for candidate in inner.values() if candidate.is_root)
            return [min(n, array.size) for n, array in zip(self._written(root, inner), step.arrays)]
        if step.opcode in ("tuple", "bitcast"):
            parts = (self._written(computation[name], computation) for name in step.operands)
            return [size for part in parts for size in part]
        if step.opcode in _UPDATE_POSITION:
            return [min(step.size, computation[step.operands[_UPDATE_POSITION[step.opcode]]].size)]
        return [array.size for array in step.arrays]
