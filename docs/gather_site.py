"""Gathers the site's pages in build/pages, with the files outside docs/ that they link to."""

import pathlib
import posixpath
import re
import shutil

import nbconvert

_ROOT = pathlib.Path(__file__).parent.parent
_PAGES = _ROOT / "build/pages"
_LINK = re.compile(r"(?<=\]\()(?![a-z]+:|#)[^)#\s]+")
_CODE = re.compile(r"(?ms)(^```.*?^```)")


def _place(source: str) -> str:
    """Where a file of the repository goes in the site."""
    if source == "README.md":
        return "index.md"
    return re.sub(r"\.(ipynb|py)$", ".md", source.removeprefix("docs/"))


def _write(source: str, content: str | bytes) -> None:
    path = _PAGES / _place(source)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def _add_page(source: str, text: str) -> None:
    """Its links are written for the repository, so that it also reads well there."""

    def in_site(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link[0]))
        if target.endswith(".py"):
            code = (_ROOT / target).read_text("utf-8")
            _write(target, f"# `{target}`\n\n```python\n{code}```\n")
        return posixpath.relpath(_place(target), posixpath.dirname(_place(source)) or ".")

    parts = _CODE.split(text)
    parts[::2] = [_LINK.sub(in_site, prose) for prose in parts[::2]]
    _write(source, "".join(parts))


def main() -> None:
    shutil.rmtree(_PAGES, ignore_errors=True)
    shutil.copytree(_ROOT / "docs", _PAGES, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    for page in [*_ROOT.glob("*.md"), *_ROOT.glob("docs/**/*.md")]:
        _add_page(page.relative_to(_ROOT).as_posix(), page.read_text("utf-8"))
    for notebook in _ROOT.glob("notebooks/*.ipynb"):
        exporter = nbconvert.MarkdownExporter()
        text, parts = exporter.from_filename(str(notebook), {"unique_key": notebook.stem})
        _add_page(f"notebooks/{notebook.name}", text)
        for name, image in parts["outputs"].items():
            _write(f"notebooks/{name}", image)


if __name__ == "__main__":
    main()
