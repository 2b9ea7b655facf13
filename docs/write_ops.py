"""Writes docs/ops.md from the registry."""

import inspect
import pathlib
from typing import Any

import tfgrads
import tfgrads.flax
import tfgrads.linen
import tfgrads.optimizers

PAGE = pathlib.Path(__file__).with_name("ops.md")
_INTRODUCTION = """\
# Ops and functions

`make docs` writes this page from the registry. `help()` on any name gives its arguments in full.

Ops take float16, bfloat16, float32 and float64, and integers and complex numbers where TensorFlow
does. Gradients work to any order, in both modes. An op's inputs come first; its attributes,
after the `*`, are keyword-only and must be concrete. Each also takes `name=`.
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


def _functions(module: Any) -> list[str]:
    """A row for the module, then for each module within it."""
    members = {name: getattr(module, name) for name in module.__all__}
    names = ", ".join(f"`{name}`" for name, member in members.items() if callable(member))
    inner = [m for m in members.values() if inspect.ismodule(m) and m is not tfgrads.raw_ops]
    own = [f"| `{module.__name__}` | {names} |"] if names else []
    return own + [row for submodule in inner for row in _functions(submodule)]


def page() -> str:
    lines = [_INTRODUCTION, "## Functions\n", "| Module | Names |", "|---|---|"]
    lines += [
        row
        for m in (tfgrads, tfgrads.flax, tfgrads.linen, tfgrads.optimizers)
        for row in _functions(m)
    ]
    lines += ["\n## `tfgrads.raw_ops`\n", "| Op | Arguments | What it computes |", "|---|---|---|"]
    return "\n".join([*lines, *map(_row, tfgrads.list_ops())]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
