"""Races ordinary uses of every function against TensorFlow and plain JAX, forward plus backward.

A ratio is our time over the best peer's, so above 1 is a loss.
"""

import argparse
import dataclasses
import json
import os
import pathlib
import re
import statistics
import sys

import jax

from benchmarks import measure, report
from benchmarks.breadth.inputs import SIZES
from benchmarks.breadth.race import Result, race
from benchmarks.breadth.rows import FAMILIES


def _line(result: Result) -> str:
    times = ", ".join(f"{library} {ms:g}" for library, ms in result.times.items())
    title = f"{result.family}: {result.name}, {result.size}"
    return f"{report.figure(result.ratio):>5}  {title:60}  {times}  {'; '.join(result.notes)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for 'family: name, size'")
    parser.add_argument("--out", type=pathlib.Path, default=pathlib.Path("build/breadth.jsonl"))
    options = parser.parse_args()
    measure.restart_with_tuned_allocator()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow as tf

    tf.get_logger().setLevel("ERROR")  # It takes each new row for a retracing.
    chosen = [
        (family, row, size)
        for family, rows in FAMILIES.items()
        for row in rows
        for size in SIZES
        if re.search(options.only, f"{family}: {row.name}, {size}")
    ]
    if not chosen:
        sys.exit(f"No row matches {options.only!r}.")
    options.out.parent.mkdir(parents=True, exist_ok=True)
    ratios = []
    with options.out.open("w") as file:
        for family, row, size in chosen:
            result = race(tf, family, row, size)
            jax.clear_caches()  # A thousand programs would use up the process's memory maps.
            print(_line(result), flush=True)
            print(json.dumps(dataclasses.asdict(result)), file=file, flush=True)
            ratios += [result.ratio] if result.ratio else []
    if ratios:
        print(
            f"The geometric mean is {statistics.geometric_mean(ratios):.2f}, of {len(ratios)}."
            f" {sum(r > 1.1 for r in ratios)} are over 1.1, and {sum(r > 1.5 for r in ratios)}"
            f" over 1.5. The results are in {options.out}."
        )


main()
