"""Each of these runs in a process of its own, since it depends on or adds to the registry."""

import pathlib
import re
import subprocess
import sys

import pytest

ROOT = pathlib.Path(__file__).parent.parent
PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in page.read_text()
]


def run_python(*arguments):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_ops_page_is_current():
    written = run_python("-c", "from docs.write_ops import page; print(page(), end='')")
    assert written == (ROOT / "docs/ops.md").read_text(), "Run `make docs`."


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_code_blocks_run(page):
    run_python("-c", "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)))


def test_optical_flow_example():
    assert run_python("-m", "examples.optical_flow").count("pass the checker") == 3
