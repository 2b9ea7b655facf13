"""Writes a stub for each public module, so that editors see the names that are made at run time."""

import inspect
import pathlib
import re
import textwrap
from types import ModuleType
from typing import Any

import tfgrads
from docs.public_names import ROOT, by_path, imports, modules, parameters, sections

_START = """\
# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike
"""
_KNOWN = {"Any", "None", "Sequence", "TensorLike", "bool", "float", "int", "jax.Array", "str"}
_LAZY = ("flax", "linen", "optimizers")


def _annotation(annotation: Any) -> str:
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return text if {*re.findall(r"[\w.]+", text)} <= _KNOWN else "Any"


def _definition(name: str, function: Any, doc: str) -> str:
    """An op's formula is written for arrays, but the op converts what it is given."""
    parts = []
    for p in parameters(function).values():
        parts += ["*"] * (p.kind == p.KEYWORD_ONLY and "*" not in parts)
        kind = "str | None" if p.name == "name" else _annotation(p.annotation)
        is_op = function.__module__ == "tfgrads.raw_ops" and p.kind != p.KEYWORD_ONLY
        kind = "TensorLike" if is_op else kind.replace("jax.Array", "TensorLike")
        kind += " | None" * (p.default is None and not kind.endswith(("None", "Any")))
        parts.append(f"{p.name}: {kind}" + " = ..." * (p.default is not p.empty))
    result = inspect.signature(function).return_annotation
    result = result if result in ("jax.Array", "None") else "Any"
    head = f"({', '.join(parts)}) -> {result}"
    head = head.replace("Any", "typing.Any").replace("bool", "builtins.bool")  # We export both.
    quoted = textwrap.indent(f'r"""{doc}\n"""' if "\n" in doc else f'r"""{doc} """', "    ")
    return f"def {name}{head}:\n{quoted}"


def _is_written_out(value: Any) -> bool:
    """Whether a checker can read its signature where it is defined."""
    if inspect.isclass(value):
        return True
    is_made = "<locals>" in inspect.unwrap(value).__code__.co_qualname
    return not is_made and "__signature__" not in vars(value)


def _declaration(module: ModuleType, name: str) -> str:
    value, path = getattr(module, name), f"{module.__name__}.{name}".removeprefix("tfgrads.")
    if inspect.ismodule(value):
        return "from {0} import {2} as {2}".format(*value.__name__.rpartition("."))
    if path not in by_path():
        return f"{name}: {'None' if value is None else 'typing.Any'}"
    if (best := by_path()[path].path) != path:
        return "from {} import {} as {}".format(*f"tfgrads.{best}".rsplit(".", 1), name)
    if not _is_written_out(value):
        return _definition(name, value, inspect.cleandoc(value.__doc__))
    own_name = imports(module).get(name, ("", value.__name__))[1]
    return f"from {by_path()[path].source} import {own_name} as {name}"


def _stub(module: ModuleType) -> str:
    names = [*module.__all__, *_LAZY * (module is tfgrads)]
    if module is tfgrads.raw_ops:
        ops = {name: getattr(module, name) for name in names}
        lines = [_definition(n, op, sections(op)[""].split("\n\n")[0]) for n, op in ops.items()]
    else:
        lines = [_declaration(module, name) for name in names]
    lines += ["__version__: str"] * (module is tfgrads)
    listed = textwrap.fill(f"__all__ = {names}", 100, subsequent_indent="    ")
    return "\n".join([_START, *lines, "", listed, ""])


def stubs() -> dict[str, str]:
    files = (pathlib.Path(*module.__name__.split(".")) for module in modules())
    return {
        str(file / "__init__.pyi" if hasattr(module, "__path__") else f"{file}.pyi"): _stub(module)
        for file, module in zip(files, modules())
    }


if __name__ == "__main__":
    for path, text in stubs().items():
        (ROOT / path).write_text(text)
