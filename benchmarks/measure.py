"""Timing in turns, peak memory, and the hardware's limits."""

import ctypes
import functools
import os
import pathlib
import re
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

# By default glibc returns large buffers to the system, and each call pays to fault them in again.
ALLOCATORS = {
    "default": {},
    "tuned": {
        "MALLOC_ARENA_MAX": "1",
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_TRIM_THRESHOLD_": "17179869184",
    },
}

_CALLS_PER_TURN = 3
_TURN_SECONDS = 0.03  # Quick work gets more calls.


def restart_with_tuned_allocator() -> None:
    """glibc reads its settings only at start-up."""
    if not ALLOCATORS["tuned"].items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | ALLOCATORS["tuned"])


def best_seconds(
    runs: Sequence[Callable[[], Any]], rounds: int = 4, pause: float = 0.05
) -> list[float]:
    """The best call of each function, taken in turns with a pause for idle threads to stop."""
    best = [float("inf")] * len(runs)
    for _ in range(rounds):
        for i, run in enumerate(runs):
            time.sleep(pause)
            calls, turn_ends = 0, time.perf_counter() + _TURN_SECONDS
            while calls < _CALLS_PER_TURN or time.perf_counter() < turn_ends:
                best[i], calls = min(best[i], seconds(run)), calls + 1
    return best


def seconds(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def resident_peak(run: Callable[[], Any]) -> int:
    """The bytes by which one call raises resident memory; 0 without Linux and glibc."""

    def status(field: str) -> int:
        return 1024 * int(re.findall(rf"{field}:\s*(\d+)", (process / "status").read_text())[0])

    process = pathlib.Path("/proc/self")
    try:
        ctypes.CDLL(None).malloc_trim(0)
        (process / "clear_refs").write_text("5")  # Resets the high-water mark.
    except (AttributeError, OSError):
        return 0
    before = status("VmRSS")
    run()
    return status("VmHWM") - before


def _device_seconds(function: Callable[[jax.Array], jax.Array], x: jax.Array) -> float:
    compiled = jax.jit(function)
    return best_seconds([lambda: compiled(x).block_until_ready()])[0]


@functools.cache
def copy_bandwidth(size: int) -> float:
    """Bytes read plus written per second, in a copy of an array of this many bytes."""
    x = jnp.ones(max(size, 1 << 22) // 4)  # Anything smaller would time the dispatch.
    return 2 * x.nbytes / _device_seconds(jnp.negative, x)


@functools.cache
def peak_flops() -> float:
    n = 1536 if jax.default_backend() == "cpu" else 8192
    return 2 * n**3 / _device_seconds(lambda x: x @ x, jnp.ones((n, n)))
