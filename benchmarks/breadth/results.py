"""The table of results: a line for each row and size, with a column of milliseconds per library."""

import csv
import pathlib
import statistics
from collections.abc import Sequence

from benchmarks.breadth.race import Result
from benchmarks.contestants import OURS, PLAIN, TENSORFLOW, TORCH

RECORDED = pathlib.Path(__file__).resolve().with_suffix(".csv")
_KEY, _LIBRARIES = ("family", "name", "size"), (OURS, TENSORFLOW, PLAIN, TORCH)


def read(path: pathlib.Path) -> list[Result]:
    with path.open(newline="") as file:
        return [
            Result(
                **{column: line[column] for column in _KEY},
                times={name: float(line[name]) for name in _LIBRARIES if line[name]},
                notes=[note for note in line["notes"].split("; ") if note],
            )
            for line in csv.DictReader(file)
        ]


def add(path: pathlib.Path, new: Result) -> None:
    """It takes the place of an older result of the same row, so a part can be raced again."""
    old = read(path) if path.exists() else []
    by_key = {(r.family, r.name, r.size): r for r in (*old, new)}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*_KEY, *_LIBRARIES, "notes"])
        for key, r in by_key.items():
            writer.writerow([*key, *map(r.times.get, _LIBRARIES), "; ".join(r.notes)])


def summary(results: Sequence[Result]) -> str:
    ratios = [result.ratio for result in results if result.ratio]
    if not ratios:
        return "No row has a peer."
    return (
        f"Over {len(ratios):,} races, tfgrads takes {statistics.geometric_mean(ratios):.2f} times "
        f"the best peer's time, as a geometric mean. It takes over 1.1 times that in "
        f"{sum(r > 1.1 for r in ratios)} of them, and over 1.5 times in "
        f"{sum(r > 1.5 for r in ratios)}."
    )
