"""Races one workload: checks that the contestants agree, then times them."""

import dataclasses

import numpy as np

from benchmarks import contestants, measure
from benchmarks.contestants import OURS, Contestant
from benchmarks.workload import Workload


@dataclasses.dataclass
class Result:
    """Times are in milliseconds and memory in megabytes, by library."""

    family: str
    size: str
    times: dict[str, float]
    memory: dict[str, float]
    limit: float

    @property
    def fastest_peer(self) -> str | None:
        return min(
            (name for name in self.times if name != OURS), key=self.times.__getitem__, default=None
        )

    def speedup(self, peer: str | None = None) -> float | None:
        """Against one peer, or by default the fastest."""
        peer = peer or self.fastest_peer
        return self.times[peer] / self.times[OURS] if peer and peer in self.times else None


def race(work: Workload) -> Result:
    entered = contestants.enter(work)
    _check_agreement(work, entered)
    runs = measure.best_seconds([contestant.run for contestant in entered])
    seconds = [run / contestant.calls for run, contestant in zip(runs, entered)]
    times, memory = {}, {}
    for best, contestant in sorted(zip(seconds, entered), key=lambda pair: pair[0]):
        if contestant.library not in times:
            times[contestant.library] = 1e3 * best
            peak = max(measure.resident_peak(contestant.run), contestant.pooled_peak())
            memory[contestant.library] = peak / 1e6
    size = int(np.prod(work.shapes[0])) * np.dtype(work.dtype).itemsize
    moving = work.passes and work.passes * size / measure.copy_bandwidth(size)
    computing = work.flops and work.flops / measure.peak_flops()
    return Result(work.family, work.size, times, memory, 1e3 * max(moving, computing))


def _check_agreement(work: Workload, entered: list[Contestant]) -> None:
    results = {i: c.results() for i, c in enumerate(entered) if c.results}
    # Some gradients are zero but for rounding, such as that of an offset before a batch norm.
    floor = 1e-4 * max(np.linalg.norm(np.asarray(a, np.float32)) for a in results[0])
    for i, theirs in results.items():
        for position, (a, b) in enumerate(zip(results[0], theirs, strict=True)):
            a, b = np.asarray(a, np.float32), np.asarray(b, np.float32)
            error = np.linalg.norm(a - b) / max(np.linalg.norm(a), floor)
            if not error <= work.tolerance:
                raise RuntimeError(
                    f"{work.family} {work.size}: result {position} of {entered[i].library} "
                    f"differs from ours by {error:.1e}."
                )
