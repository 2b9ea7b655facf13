"""Prints the memory traffic of forward plus backward, as a chip's compiler plans it. Nothing runs.

Start it with `make tpu-costs` or `make gpu-costs`, which supply the compilers.
"""

import argparse
import pathlib
import re
import sys
from collections.abc import Iterator
from typing import Any

from benchmarks.compiled import ops, steps, traffic
from benchmarks.compiled.program import OURS, PALLAS, PLAIN, Job

_PAGE = pathlib.Path(__file__).parents[2] / "docs/benchmarks.md"
_HEADINGS = {"v5e": "### TPU v5e", "h100": "### H100"}
_DTYPES = ("float32", "bfloat16")
_SLACK = 1.01  # The page rounds its figures.

# Each column's spelling and number of chips.
_COLUMNS = {
    "tfgrads": (OURS, 1),
    "Plain JAX": (PLAIN, 1),
    "tfgrads, on each of four chips": (OURS, 4),
    "With Pallas": (PALLAS, 1),
}


def _count(job: Job, lists_kernels: bool = False) -> float:
    """In passes for an op, and in gigabytes for a step."""
    is_step = isinstance(job.work, steps.Step)
    kernels = traffic.kernels(job.early_text() if is_step else job.text())
    unit = 10**9 if is_step else job.work.unit(job.dtype) / job.chips
    for kernel in kernels:
        if lists_kernels and kernel.moved > unit / 50:
            share = f"{job.spelling} {job.dtype} {kernel.moved / unit:6.2f}"
            print(f"  {share} {kernel.runs} x {kernel.name} {kernel.type:.100}", file=sys.stderr)
    return traffic.total(kernels) / unit


def _applies(work: Any, spelling: str, chips: int, chip: str) -> bool:
    if spelling == PALLAS:
        return work.has_pallas and chip != "h100"
    if isinstance(work, steps.Step):
        return chips == 1
    return bool(work.plain) if spelling == PLAIN else chips == 1 or work in ops.HEADLINE


def _table(options: argparse.Namespace) -> Iterator[list[str]]:
    columns = [*_COLUMNS][: -1 if options.chip == "h100" else None]
    yield ["Work", *columns]
    yield ["---"] * (1 + len(columns))
    # The steps come first. Each has a process of its own, and libtpu admits one at a time.
    for work in (*steps.STEPS, *ops.HEADLINE, *ops.OTHER_SHAPES, *ops.OTHERS):
        if not re.search(options.only, ops.label(work), re.IGNORECASE):
            continue
        cells = []
        for spelling, chips in map(_COLUMNS.__getitem__, columns):
            dtypes = _DTYPES if _applies(work, spelling, chips, options.chip) else ()
            jobs = [Job(work, spelling, dtype, options.chip, chips) for dtype in dtypes]
            cells.append(" / ".join(f"{_count(job, options.kernels):.2f}" for job in jobs))
        yield [ops.label(work), *cells]


def recorded(page: str, chip: str) -> dict[tuple[str, str, str], float]:
    """The counts in a chip's table, by work, column and dtype."""
    section = page.partition(_HEADINGS[chip])[2].partition("\n#")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {
        (row[0], column, dtype): float(count)
        for row in rows
        for column, cell in zip(header[1:], row[1:])
        for dtype, count in zip(_DTYPES, re.findall(r"[\d.]+", cell))
    }


def _has_grown(chip: str) -> bool:
    limits, has_grown = recorded(_PAGE.read_text(), chip), False
    watched: list[tuple[Any, str, str]] = [(steps.STEPS[0], "tfgrads", "bfloat16")]
    watched += [
        (op, c, t) for op in ops.HEADLINE for c in ("tfgrads", "With Pallas") for t in _DTYPES
    ]
    for work, column, dtype in watched:
        spelling, chips = _COLUMNS[column]
        if _applies(work, spelling, chips, chip):
            count = _count(Job(work, spelling, dtype, chip, chips))
            limit = limits[ops.label(work), column, dtype]
            verdict = "GROWN" if count > _SLACK * limit else "ok"
            print(
                f"{verdict:6}{ops.label(work)}, {column}, {dtype}: {count:.2f} for {limit}",
                flush=True,
            )
            has_grown |= verdict != "ok"
    return has_grown


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chip", choices=_HEADINGS)
    parser.add_argument("--only", default="", help="a regular expression for the rows")
    parser.add_argument("--kernels", action="store_true", help="list the larger kernels too")
    parser.add_argument("--check", action="store_true", help="fail if a headline count has grown")
    options = parser.parse_args()
    if options.check:
        sys.exit(_has_grown(options.chip))
    for row in _table(options):
        print("| " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    main()
