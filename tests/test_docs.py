"""The docs' code. Pages run in another process, since they read or add to the registry."""

import collections
import doctest
import pathlib
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tfgrads import nn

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


@pytest.mark.parametrize(
    "name", ["ops", pytest.param("coverage", marks=[pytest.mark.tensorflow, pytest.mark.slow])]
)
def test_generated_page_is_current(name):
    written = run_python("-c", f"from docs.write_{name} import page; print(page(), end='')")
    assert written == (ROOT / f"docs/{name}.md").read_text(), "Run `make docs`."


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


def test_the_op_shown_in_the_architecture_is_real():
    page = (ROOT / "docs/architecture.md").read_text()
    shown = re.findall(r"`([\w/]+\.py)`[^`]*```py\n(.*?)```", page, re.DOTALL)
    assert len(shown) == 3
    for file, code in shown:
        assert code in (ROOT / file).read_text()


@pytest.mark.parametrize(
    "name",
    [
        "accelerate",
        "bias_add",
        "fractional_avg_pool",
        "fractional_max_pool",
        "fused_batch_norm",
        "linear_cross_entropy",
        "sparse_softmax_cross_entropy_with_logits",
    ],
)
def test_a_docstrings_example_runs(name):
    (example,) = doctest.DocTestFinder().find(
        getattr(nn, name, None) or getattr(tfgrads, name),
        globs={"jax": jax, "jnp": jnp, "nn": nn, "tfgrads": tfgrads},
    )
    with np.printoptions(precision=3, suppress=True):
        failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed
