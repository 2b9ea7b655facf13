"""Races ordinary uses of every function against TensorFlow and plain JAX, forward plus backward.

A ratio is our time over the best peer's, so above 1 is a loss.
"""

import argparse
import faulthandler
import os
import pathlib
import re
import sys

import jax

from benchmarks import measure, report
from benchmarks.breadth import page, results
from benchmarks.breadth.inputs import SIZES
from benchmarks.breadth.race import Result, race
from benchmarks.breadth.rows import FAMILIES

_MOST_SECONDS = 60


def _line(result: Result) -> str:
    times = ", ".join(f"{library} {ms:g}" for library, ms in result.times.items())
    title = f"{result.family}: {result.name}, {result.size}"
    return f"{report.figure(result.ratio):>5}  {title:60}  {times}  {'; '.join(result.notes)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for 'family: name, size'")
    parser.add_argument("--out", type=pathlib.Path, default=pathlib.Path("build/breadth.csv"))
    parser.add_argument(
        "--record",
        dest="out",
        action="store_const",
        const=results.RECORDED,
        help="replace the recorded figures of these rows, and write the docs from them",
    )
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
    for family, row, size in chosen:
        # Two batches in LAPACK at once can deadlock jaxlib, in plain JAX too.
        faulthandler.dump_traceback_later(_MOST_SECONDS, exit=True)
        result = race(tf, family, row, size)
        jax.clear_caches()  # A thousand programs would use up the process's memory maps.
        print(_line(result), flush=True)
        results.add(options.out, result)
    faulthandler.cancel_dump_traceback_later()
    print(results.summary(results.read(options.out)), f"The results are in {options.out}.")
    if options.out.resolve() == results.RECORDED:
        page.write()


main()
