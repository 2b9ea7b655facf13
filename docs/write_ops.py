"""Writes docs/ops.md from the registry."""

import inspect
import pathlib
from typing import Any

import tfgrads

PAGE = pathlib.Path(__file__).with_name("ops.md")
_INTRODUCTION = """\
# Ops and functions

`make docs` writes this page from the registry. `help()` on any name gives its arguments in full.

Ops take float16, bfloat16, float32 and float64, and integers where that makes sense. All are
differentiable to any order, in both modes. An op's inputs come first; its attributes, after the
`*`, are keyword-only and must be concrete. Each also takes `name=`.
"""


def _parameter(parameter: inspect.Parameter) -> str:
    default = getattr(parameter.default, "__name__", repr(parameter.default))
    return parameter.name if parameter.default is parameter.empty else f"{parameter.name}={default}"


def _row(name: str) -> str:
    op = getattr(tfgrads.raw_ops, name)
    parameters = [p for p in inspect.signature(op).parameters.values() if p.name != "name"]
    inputs = [_parameter(p) for p in parameters if p.kind != p.KEYWORD_ONLY]
    attributes = [_parameter(p) for p in parameters if p.kind == p.KEYWORD_ONLY]
    arguments = ", ".join(inputs + ["*"] * bool(attributes) + attributes)
    summary = " ".join(str(inspect.getdoc(op)).split("\n\n")[0].split()).replace("|", r"\|")
    return f"| `{name}` | `{arguments}` | {summary} |"


def _functions(module: Any) -> str:
    names = [name for name in module.__all__ if callable(getattr(module, name))]
    return f"| `{module.__name__}` | {', '.join(f'`{name}`' for name in names)} |"


def page() -> str:
    v1 = tfgrads.compat.v1
    modules = [tfgrads, tfgrads.nn, tfgrads.math, tfgrads.linalg, tfgrads.rules, tfgrads.saliency]
    lines = [_INTRODUCTION, "## Functions\n", "| Module | Names |", "|---|---|"]
    lines += map(_functions, [*modules, tfgrads.test, v1, v1.nn, v1.test])
    lines += ["\n## `tfgrads.raw_ops`\n", "| Op | Arguments | What it computes |", "|---|---|---|"]
    return "\n".join([*lines, *map(_row, tfgrads.list_ops())]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
