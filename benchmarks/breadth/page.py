"""Writes the breadth race's part of `docs/benchmarks.md`, and its chart, from the results."""

import pathlib
import re

from benchmarks import report
from benchmarks.breadth import results
from benchmarks.breadth.race import Result
from benchmarks.breadth.rows import FAMILIES

PAGE = pathlib.Path(__file__).parents[2] / "docs/benchmarks.md"
_START, _END = "<!-- Written from benchmarks/breadth/results.csv -->", "<!-- End of that part -->"
_LOSS = 1.2  # Between two runs of one program, a ratio moves by about so much.


def section() -> str:
    recorded = results.read(results.RECORDED)
    sizes: dict[tuple[str, str], list[Result]] = {}
    for result in recorded:
        sizes.setdefault((result.family, result.name), []).append(result)
    prices = {(family, row.name): row.price for family, rows in FAMILIES.items() for row in rows}
    worst = {key: max(each, key=lambda r: r.ratio or 0) for key, each in sizes.items()}
    lines = [
        " | ".join([": ".join(key), *(report.figure(r.ratio) for r in sizes[key])])
        + f" | {result.best_peer} | {prices[key]}"
        for key, result in sorted(worst.items(), key=lambda item: -(item[1].ratio or 0))
        if (result.ratio or 0) > _LOSS
    ]
    header = ["Row | Small | Large | Loses to | What the time buys", "--- | --- | --- | --- | ---"]
    return "\n\n".join(
        [
            _START,
            results.summary(recorded),
            "![Speed-up over the best peer, for every function](breadth.png)",
            f"These rows take over {_LOSS} times the best peer's time at one size or both.",
            "\n".join(f"| {line} |" for line in (*header, *lines)),
            _END,
        ]
    )


def write() -> None:
    text = re.sub(f"{_START}.*{_END}", lambda _: section(), PAGE.read_text(), flags=re.DOTALL)
    PAGE.write_text(text)
    title = "Every function, against the best of TensorFlow and plain JAX"
    report.chart(results.read(results.RECORDED), title, PAGE.with_name("breadth.png"))


if __name__ == "__main__":
    write()
