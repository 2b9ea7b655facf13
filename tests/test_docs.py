"""The docs' code. Pages run in another process, since they read or add to the registry."""

import collections
import pathlib
import re
import subprocess
import sys

import pytest

ROOT = pathlib.Path(__file__).parent.parent
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text()
]


def run_python(*arguments):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_reference_and_the_stubs_are_current():
    program = """
from docs.write_reference import ROOT, pages
from docs.write_stubs import stubs
print(*(path for path, text in (pages() | stubs()).items() if text != (ROOT / path).read_text()))
"""
    assert run_python("-c", program).split() == [], "Run `make docs`."


@pytest.mark.slow
@pytest.mark.tensorflow
def test_the_page_of_coverage_is_current():
    written = run_python("-c", "from docs.write_coverage import page; print(page(), end='')")
    assert written == (ROOT / "docs/coverage.md").read_text(), "Run `make docs`."


RUN_PAGES = """
import pathlib, re, sys
for page in sys.argv[1:]:
    blocks = re.findall(r"```python\\n(.*?)```", pathlib.Path(page).read_text(), re.DOTALL)
    exec(compile("\\n".join(blocks), page, "exec"), {"__name__": "__main__"})
    print("Ran", page)
"""


def groups_of_pages():
    """Guides share a process, unless they configure JAX, which must be done before it starts."""
    groups = collections.defaultdict(list)
    for page in PAGES:
        is_alone = page.name == "README.md" or "jax.config" in page.read_text()
        groups[page.name if is_alone else "guides", "import tensorflow" in page.read_text()] += [
            page
        ]
    for (name, needs_tensorflow), pages in groups.items():
        marks = [pytest.mark.tensorflow] if needs_tensorflow else []
        marks += [] if name == "README.md" else [pytest.mark.slow]
        yield pytest.param(pages, id=name + " with TensorFlow" * needs_tensorflow, marks=marks)


@pytest.mark.parametrize("pages", [*groups_of_pages()])
def test_code_blocks_run(pages):
    printed = run_python("-c", RUN_PAGES, *pages)
    assert all(f"Ran {page}\n" in printed for page in pages)


@pytest.mark.slow
@pytest.mark.tensorflow
def test_porting_example():
    assert "Over 100 steps the losses differ by at most" in run_python("-m", "examples.porting")


@pytest.mark.slow
def test_optical_flow_example():
    assert run_python("-m", "examples.optical_flow").count("pass the checker") == 3


def test_the_op_shown_to_contributors_is_real():
    page = (ROOT / "CONTRIBUTING.md").read_text()
    shown = re.findall(r"`([\w/]+\.py)`[^`]*```py\n(.*?)```", page, re.DOTALL)
    assert len(shown) == 3
    for file, code in shown:
        assert code in (ROOT / file).read_text()
