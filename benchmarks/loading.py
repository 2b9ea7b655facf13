"""The time and memory of loading and saving a SavedModel, each time in a new process."""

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
_TABLES = {"8 tables": 8, "32 tables": 32}  # Of 32 MB each.
_STEPS = ("tfgrads.load", "tf.saved_model.load", "apply.save", "tf.saved_model.save")


def _write(package: str, folder: str) -> float:
    """Returns the weights' size in MB."""
    if package in _TABLES:
        import tensorflow as tf

        module = tf.Module()
        module.tables = [
            tf.Variable(tf.random.normal((62500, 128))) for _ in range(_TABLES[package])
        ]
        look_up = tf.function(
            lambda i: [tf.gather(x, i) for x in module.tables], [tf.TensorSpec([None], tf.int32)]
        )
        tf.saved_model.save(module, folder, look_up)
        return 32 * _TABLES[package]
    model = __import__(package).applications.ResNet50(weights=None)
    model.export(folder) if package == "keras" else model.save(folder)
    return model.count_params() * 4 / 1e6


def _measured(step: str, folder: str) -> tuple[float, float]:
    """Seconds, and the peak in MB above the memory before the call. A save follows a load."""
    if step.startswith("tf."):
        import tensorflow as tf

        tf.zeros(1).numpy()
        load, save = tf.saved_model.load, tf.saved_model.save
    else:
        import jax

        import tfgrads

        jax.numpy.zeros(1).block_until_ready()
        load = lambda folder: jax.block_until_ready(tfgrads.load(folder))  # noqa: E731
        save = lambda model, path: model[0].save(model[1], path)  # noqa: E731
    with tempfile.TemporaryDirectory() as path:
        model = load(folder) if step.endswith("save") else None
        pathlib.Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
        before, start = _megabytes("VmRSS"), time.perf_counter()
        load(folder) if model is None else save(model, path)
        return time.perf_counter() - start, max(_megabytes("VmHWM") - before, 0)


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
        print(json.dumps((_measured if step[0] in _STEPS else _write)(*step)))
        return
    print("| Model | Call | Seconds | Peak, MB | Peak over the weights |")
    print("|---|---|---|---|---|")
    for package in (*_WRITERS, *_TABLES):
        with tempfile.TemporaryDirectory() as folder:
            weights = _in_new_process(package, folder)
            for loader in _STEPS if package in _TABLES else _STEPS[:2]:
                runs = [_in_new_process(loader, folder) for _ in range(3)]
                seconds, peak = map(statistics.median, zip(*runs))
                figures = f"{seconds:.2f} | {peak:.0f} | {peak / weights:.2f}"
                print(f"| {package} | `{loader}` | {figures} |")


if __name__ == "__main__":
    main()
