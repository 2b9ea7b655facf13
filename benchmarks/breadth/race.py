"""Races one row at one size, among the libraries that can run it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks import measure
from benchmarks.breadth.row import Row, Update
from benchmarks.contestants import OURS


@dataclasses.dataclass
class Result:
    """Times are in milliseconds, by library. A note says why a peer has none, or how it differs."""

    family: str
    name: str
    size: str
    times: dict[str, float]
    notes: list[str]

    @property
    def best_peer(self) -> str | None:
        peers = (name for name in self.times if name != OURS)
        return min(peers, key=self.times.__getitem__, default=None)

    @property
    def ratio(self) -> float | None:
        """Our time over the best peer's."""
        return self.times[OURS] / self.times[self.best_peer] if self.best_peer else None

    def speedup(self) -> float | None:
        return self.ratio and 1 / self.ratio


def race(tf: Any, family: str, row: Row | Update, size: str) -> Result:
    runs, notes = row.runs(tf, size), []
    ours = [np.array(y) for y in runs[OURS]()]
    tolerance = 0.1 if any(y.dtype.itemsize == 2 for y in ours) else 2e-3
    for peer in [*runs][1:]:
        try:
            theirs = runs[peer]()
        except (tf.errors.OpError, LookupError, NotImplementedError) as refusal:
            notes.append(f"{peer} raises {type(refusal).__name__}")
            del runs[peer]
            continue
        if not row.is_random and not (error := _difference(ours, theirs)) < tolerance:
            notes.append(f"{peer} differs by {error:.0e}")
    seconds = measure.best_seconds([*runs.values()], rounds=3, pause=0.01)
    times = {library: float(f"{1e3 * best:.3g}") for library, best in zip(runs, seconds)}
    return Result(family, row.name, size, times, notes)


def _difference(ours: Sequence[Any], theirs: Sequence[Any]) -> float:
    """The largest relative error of any result, in the 2-norm."""

    def error(a: Any, b: Any) -> float:
        a, b = (np.asarray(x).astype(np.complex128) for x in (a, b))
        if a.shape != b.shape:
            return np.inf
        return float(np.linalg.norm(a - b) / (np.linalg.norm(b) + 1e-30))

    return float(np.max([error(a, b) for a, b in zip(ours, theirs, strict=True)]))
