"""Tables and a chart of race results."""

import pathlib
import statistics
from collections.abc import Iterable, Sequence
from typing import Any

from benchmarks.contestants import LIBRARIES, OURS, PLAIN
from benchmarks.race import Result


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [list(header), *map(list, rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def figure(value: float | None, unit: str = "") -> str:
    if not value:
        return ""
    return (
        f"{value:.0f}" if value >= 100 else f"{value:#.3g}" if value >= 1 else f"{value:.2f}"
    ) + unit


def _by_family(results: Sequence[Any]) -> dict[str, list[Any]]:
    return {r.family: [other for other in results if other.family == r.family] for r in results}


def _speedups(results: Sequence[Any], *peer: str) -> list[float]:
    return [ratio for result in results if (ratio := result.speedup(*peer))]


def _mean(results: Sequence[Result], *peer: str) -> float | None:
    ratios = _speedups(results, *peer)
    return statistics.geometric_mean(ratios) if ratios else None


def rows(runs: dict[str, list[Result]]) -> str:
    """Every workload of the first run, and its speed-up in each run."""
    header = ["Work", "Size", *(f"{name} ms" for name in LIBRARIES), "Limit ms", "MB, ours / peer"]
    lines = []
    for same_work in zip(*runs.values()):
        r = same_work[0]
        memory = " / ".join(f"{r.memory[name]:.0f}" for name in (OURS, r.fastest_peer) if name)
        times = [figure(r.times.get(name)) for name in LIBRARIES]
        speedups = [figure(result.speedup(), "x") for result in same_work]
        lines.append([r.family, r.size, *times, figure(r.limit), memory, *speedups])
    return markdown([*header, *(f"Speed-up, {allocator}" for allocator in runs)], lines)


def summary(runs: dict[str, list[Result]]) -> str:
    """Each family's geometric mean against the fastest peer."""
    families = [_by_family(results) for results in runs.values()]
    lines = [
        [
            family,
            *(figure(_mean(run[family]), "x") for run in families),
            figure(min(_speedups(results), default=None), "x"),
            figure(_mean(results, PLAIN), "x"),
        ]
        for family, results in families[0].items()
    ]
    means = [f"Mean, {allocator} allocator" for allocator in runs]
    return markdown(["Work", *means, "Worst row", "Mean against plain JAX"], lines)


def chart(results: Sequence[Any], title: str, path: pathlib.Path) -> None:
    from matplotlib.figure import Figure  # Only the chart needs matplotlib.

    families = {name: rows for name, rows in _by_family(results).items() if _speedups(rows)}
    canvas = Figure(figsize=(8, 1.6 + 0.3 * len(families)), layout="constrained")
    axes = canvas.subplots()
    for y, family in enumerate(families.values()):
        ratios = _speedups(family)
        axes.barh(y, statistics.geometric_mean(ratios) - 1, left=1, color="#7fb3d5")
        axes.plot(ratios, [y] * len(ratios), ".", color="#1b2631")
    ticks = [0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64]
    low, high = min(_speedups(results)), max(_speedups(results))
    ticks = [tick for tick in ticks if low / 2 < tick < 2 * high]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.set_yticks(range(len(families)), list(families))
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xlabel("Speed-up over the fastest peer (bar: geometric mean; dot: one shape)")
    axes.set_title(title, fontsize=10)
    canvas.savefig(path, dpi=110)
