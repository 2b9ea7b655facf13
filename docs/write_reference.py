"""Writes docs/reference from the docstrings, and from the tables of docs/differences.md."""

import collections
import functools
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import tfgrads
from docs import public_names
from docs.op_functions import function_of
from docs.public_names import ROOT, V1, Entry, by_path, entries, items, parameters, sections

FOLDER = ROOT / "docs/reference"
_PAGES = {  # Each has a title, and the modules that it holds.
    "nn": ("Neural networks", "nn"),
    "math": ("Math", "math math.special bitwise"),
    "arrays": ("Arrays", "dtypes quantization debugging"),
    "linalg": ("Linear algebra", "linalg"),
    "image": ("Images", "image"),
    "signal": ("Signals", "signal"),
    "sparse": ("Sparse tensors", "sparse"),
    "random": ("Random numbers", "random random.experimental"),
    "models": ("Loading and importing", "train"),
    "tools": ("Tools", "rules saliency test"),
    "layers": ("Layers and optimizers", "flax linen optimizers"),
    "v1": ("TensorFlow 1", "compat.v1"),
}
_NOTICE = "<!-- `make docs` writes this page from the docstrings. Edit those instead. -->"
_DIFFERENCES = "| Function or op | Input | TensorFlow | tfgrads |\n|---|---|---|---|"
_RAW_OPS = """\
`tfgrads.raw_ops` has each op under TensorFlow's name, such as `tfgrads.raw_ops.Conv2D`. An op's
inputs come first. Its attributes, after the `*`, are keyword-only and must be concrete. Most ops
have a function, which describes the arguments and is easier to call."""
_V1 = """\
`tfgrads.compat.v1` has every name of `tfgrads`, with TensorFlow 1's arguments. This page lists only
those that differ."""


def _page_of(path: str) -> str:
    module = "compat.v1" if path.startswith(V1) else path.rpartition(".")[0]
    if module:
        return next(page for page, (_, modules) in _PAGES.items() if module in modules.split())
    source = by_path()[path].source
    return "models" if "_importer" in source else "arrays" if "_ops" in source else "tools"


def _link(entry: Entry, text: str = "") -> str:
    anchor = entry.path.replace(".", "").lower()  # As a git host makes it of the heading.
    return f"[`{text or entry.path}`]({_page_of(entry.path)}.md#{anchor})"


def _inline(text: str, entry: Entry | None = None) -> str:
    """Links the functions that it names, and keeps a formula's signs from acting as Markdown."""

    def marked(part: str) -> str:
        if not part.startswith("`"):
            return re.sub(r"(?<! )\*|\*(?! )|<(?=\S)|\](?=\()", r"\\\g<0>", part)
        other = entry and public_names.named_by(entry, part.strip("`"))
        return _link(other, part.strip("`")) if other else part

    return "".join(map(marked, re.split(r"(`[^`]*`)", text)))


def _prose(text: str, entry: Entry | None) -> Iterator[str]:
    for part in filter(None, text.split("\n\n")):
        yield _fenced("text", part) if part.startswith(" ") else _inline(part, entry)


def _fenced(language: str, code: str) -> str:
    return f"```{language}\n{textwrap.dedent(code)}\n```"


class _Shown(str):
    __repr__ = str.__str__


def _default(value: Any) -> Any:
    """No address or class's path may show, since those differ between runs and versions."""
    if value is inspect.Parameter.empty or isinstance(value, int | float | str | tuple | None):
        return value
    return _Shown(getattr(value, "__name__", None) or getattr(value, "name", "..."))


def _call(name: str, value: Any) -> str:
    given = parameters(value).values()
    bare = [p.replace(annotation=p.empty, default=_default(p.default)) for p in given]
    call = f"{name}{inspect.Signature(bare)}"
    return _fenced("py", textwrap.fill(call, 80, subsequent_indent="    ", break_long_words=False))


def _described(name: str, value: Any, entry: Entry) -> Iterator[str]:
    if inspect.isfunction(value) or (inspect.isclass(value) and parameters(value)):
        yield _call(name, value)
    for heading, text in sections(value).items():
        if not heading:
            yield from _prose(text, entry)
        elif heading == "Example":
            yield _fenced("pycon", text)
        elif heading == "Returns":
            yield f"**Returns:** {_inline(' '.join(text.split()), entry)}"
        elif heading == "Raises":
            yield from (f"**Raises** `{k}`: {_inline(v, entry)}" for k, v in items(text).items())
        else:
            yield "\n".join(
                f"- `{names.replace(', ', '`, `')}`: {_inline(what, entry)}"
                for names, what in items(text).items()
            )


def _members(entry: Entry) -> Iterator[str]:
    for name, member in vars(entry.value).items() if inspect.isclass(entry.value) else ():
        member = getattr(member, "__func__", member)
        is_method = inspect.isfunction(member) or isinstance(member, property)
        is_public = not name.startswith("_") or name == "__call__"
        if is_method and is_public and member.__doc__ and "_layers" not in entry.source:
            yield f"### `{entry.path}.{name}`"
            yield from _described(name, member, entry)


def subjects(row: str) -> list[Entry | str]:
    """The functions that a row of differences is about, and any of its ops that have none."""
    cell = row.split(" | ")[0]
    functions = [by_path()[code] for code in re.findall("`(.*?)`", cell) if "=" not in code]
    ops = [word for word in re.findall(r"\w+", re.sub("`.*?`", "", cell)) if word in _ops()]
    return [*functions, *(function_of(op) or op for op in ops)]


@functools.cache
def _ops() -> list[str]:
    return tfgrads.list_ops()


def rows_of_differences() -> list[str]:
    tables = (ROOT / "docs/differences.md").read_text().split(f"{_DIFFERENCES}\n")[1:]
    return [row for table in tables for row in table.split("\n\n")[0].splitlines()]


@functools.cache
def _differences() -> dict[str, list[str]]:
    found = collections.defaultdict(list)
    for row in rows_of_differences():
        for path in {getattr(subject, "path", subject) for subject in subjects(row)}:
            found[str(path)].append(re.sub(r"\]\((?=\w)", "](../", row))
    return found


def _departures(name: str) -> Iterator[str]:
    if rows := _differences().get(name):
        yield "It [differs from TensorFlow](../differences.md) in these cases:"
        yield "\n".join([_DIFFERENCES, *rows])


def _entry(entry: Entry) -> Iterator[str]:
    yield f"## `{entry.path}`"
    yield from _described(f"tfgrads.{entry.path}", entry.value, entry)
    yield from _departures(entry.path)
    yield from _members(entry)


def _is_inherited(path: str) -> bool:
    return path.startswith(V1) and by_path().get(path.removeprefix(V1)) is by_path()[path]


def _module_page(page: str) -> Iterator[str]:
    yield f"# {_PAGES[page][0]}"
    yield from [_V1] * (page == "v1")
    for entry in entries():
        if _page_of(entry.path) == page:
            yield from _entry(entry)
    aliases = [
        f"| `{path}` | {_link(entry)} |"
        for path, entry in sorted(by_path().items())
        if _page_of(path) == page and path != entry.path and not _is_inherited(path)
    ]
    if aliases:
        yield "## Other names"
        yield "\n".join(["| This name | Is the same function as |", "|---|---|", *aliases])


def _raw_ops_page() -> Iterator[str]:
    yield from ("# Raw ops", _RAW_OPS)
    for name in _ops():
        op, function = getattr(tfgrads.raw_ops, name), function_of(name)
        yield from (f"## `{name}`", _call(name, op))
        text = sections(op)[""]
        if function:
            yield _inline(text.split("\n\n")[0]) + f" See {_link(function)}."
        else:
            yield from _prose(text, None)
        yield from _departures(name)


def pages() -> dict[str, str]:
    parts = {page: _module_page(page) for page in _PAGES} | {"raw_ops": _raw_ops_page()}
    return {
        f"docs/reference/{page}.md": "\n\n".join([_NOTICE, *paragraphs]) + "\n"
        for page, paragraphs in parts.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        (ROOT / path).write_text(text)
