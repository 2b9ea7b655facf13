"""Races forward plus backward against plain JAX, TensorFlow and PyTorch."""

import argparse
import dataclasses
import importlib.util
import json
import os
import pathlib
import platform
import re
import subprocess
import sys

import jax

from benchmarks import contestants, report
from benchmarks.measure import ALLOCATORS
from benchmarks.race import Result, race
from benchmarks.workloads import all_workloads
from tfgrads._native import dispatch

# JAX would otherwise take most of a GPU's memory at once, and leave PyTorch none.
_DEFAULTS = {"TF_CPP_MIN_LOG_LEVEL": "2", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}


def _hardware() -> str:
    if jax.default_backend() != "cpu":
        return f"{jax.devices()[0].device_kind}, jax {jax.__version__}"
    info = pathlib.Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    path = next(iter(dispatch.instruction_sets()), "XLA path")
    processor = names[0] if names else platform.machine()
    return f"{processor}, {os.cpu_count()} cores, {path}, jax {jax.__version__}"


def _race_here(only: str, destination: pathlib.Path) -> None:
    chosen = [w for w in all_workloads() if re.search(only, f"{w.family} {w.size}", re.IGNORECASE)]
    if not chosen:
        sys.exit(f"No workload matches {only!r}.")
    results = []
    for work in chosen:
        result = race(work)
        times = ", ".join(f"{name} {report.figure(ms)} ms" for name, ms in result.times.items())
        print(f"{work.family} {work.size}: {times}", flush=True)
        results.append(dataclasses.asdict(result))
        record = {"hardware": _hardware(), "left_out": sorted(contestants.absent)}
        destination.write_text(
            json.dumps(
                record | {"is_cpu": jax.default_backend() == "cpu", "results": results}, indent=1
            )
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for 'family size'")
    parser.add_argument("--allocator", choices=ALLOCATORS, help="race under this setting alone")
    parser.add_argument("--out", type=pathlib.Path, default=pathlib.Path("build/benchmarks"))
    parser.add_argument("--race-into", type=pathlib.Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.race_into:
        return _race_here(options.only, options.race_into)

    options.out.mkdir(parents=True, exist_ok=True)
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")
    }
    runs = {}
    for allocator in [options.allocator] if options.allocator else ALLOCATORS:
        path = options.out / f"{allocator}.json"
        command = [
            sys.executable,
            "-m",
            "benchmarks",
            "--only",
            options.only,
            "--race-into",
            str(path),
        ]
        environment = _DEFAULTS | inherited | ALLOCATORS[allocator]
        subprocess.run(
            command, env=environment, check=True
        )  # glibc reads its settings at start-up.
        record = json.loads(path.read_text())
        runs[allocator] = [Result(**result) for result in record["results"]]
        if not record["is_cpu"]:  # The host's allocator does not matter.
            break

    notes = [f"Left out: {reason}." for reason in record["left_out"]]
    text = "\n\n".join([record["hardware"], report.summary(runs), report.rows(runs), *notes])
    (options.out / "table.md").write_text(text + "\n")
    if importlib.util.find_spec("matplotlib"):
        report.chart(next(iter(runs.values())), record["hardware"], options.out / "chart.png")
    print(f"{text}\n\nThe results are in {options.out}.")


main()
