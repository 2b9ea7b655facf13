"""The time and memory that loading a ResNet-50 SavedModel takes, each time in a new process."""

import argparse
import json
import pathlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

_WRITERS = ("keras", "tf_keras")
_LOADERS = ("tfgrads.load", "tf.saved_model.load")


def _write(package: str, folder: str) -> float:
    """Returns the weights' size in MB."""
    model = __import__(package).applications.ResNet50(weights=None)
    model.export(folder) if package == "keras" else model.save(folder)
    return model.count_params() * 4 / 1e6


def _load(loader: str, folder: str) -> tuple[float, float]:
    """Seconds, and the peak in MB above the memory after importing and starting the library."""
    if loader == "tfgrads.load":
        import jax

        import tfgrads

        jax.numpy.zeros(1).block_until_ready()
        load = lambda: jax.block_until_ready(tfgrads.load(folder)[1])  # noqa: E731
    else:
        import tensorflow as tf

        tf.zeros(1).numpy()
        load = lambda: tf.saved_model.load(folder)  # noqa: E731
    before, start = _megabytes("VmRSS"), time.perf_counter()
    load()
    return time.perf_counter() - start, _megabytes("VmHWM") - before


def _megabytes(field: str) -> float:
    (size,) = re.findall(rf"{field}:\s*(\d+)", pathlib.Path("/proc/self/status").read_text())
    return int(size) * 1024 / 1e6


def _in_new_process(*arguments: str) -> Any:
    command = [sys.executable, "-m", __spec__.name, "--step", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    if step := parser.parse_args().step:
        print(json.dumps((_write if step[0] in _WRITERS else _load)(*step)))
        return
    print("| Saved by | Loader | Seconds | Peak, MB | Peak over the weights |")
    print("|---|---|---|---|---|")
    for package in _WRITERS:
        with tempfile.TemporaryDirectory() as folder:
            weights = _in_new_process(package, folder)
            for loader in _LOADERS:
                runs = [_in_new_process(loader, folder) for _ in range(3)]
                seconds, peak = map(statistics.median, zip(*runs))
                figures = f"{seconds:.2f} | {peak:.0f} | {peak / weights:.2f}"
                print(f"| {package} | `{loader}` | {figures} |")


if __name__ == "__main__":
    main()
