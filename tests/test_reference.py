"""The reference is complete, its examples run, and editors see what it describes."""

import doctest
import inspect
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from docs import write_reference
from docs.public_names import ROOT, V1, by_path, entries, items, named_by, parameters, sections

FUNCTIONS = [entry for entry in entries() if inspect.isfunction(entry.value)]
HEADLINE = [
    "nn.bias_add",
    "nn.fractional_avg_pool",
    "nn.fractional_max_pool",
    "nn.fused_batch_norm",
    "nn.sparse_softmax_cross_entropy_with_logits",
]


def referred_to(entry):
    names = re.findall(r"`([\w.]+)`", sections(entry.value)[""])
    return [other for name in names if (other := named_by(entry, name))]


def described_arguments(entry, follow=True):
    """A variant of another function may name it, and then need only say what differs."""
    parts = sections(entry.value)
    listed = {name.lstrip("*") for key in items(parts.get("Args", "")) for name in key.split(", ")}
    others = referred_to(entry) if follow else []
    named = set(re.findall(r"`(\w+)", parts[""])) if others else set()
    return listed.union(named, *(described_arguments(other, False) for other in others))


def test_every_argument_is_described():
    missing = {
        entry.path: sorted(parameters(entry.value).keys() - described_arguments(entry) - {"name"})
        for entry in FUNCTIONS
    }
    assert {path: names for path, names in missing.items() if names} == {}


def test_every_listed_argument_exists():
    for entry in FUNCTIONS:
        listed = described_arguments(entry, follow=False)
        assert listed <= parameters(entry.value).keys(), entry.path


def test_every_result_is_described():
    def says_what_comes_of_it(entry):
        returns_nothing = inspect.signature(entry.value).return_annotation == "None"
        is_variant = entry.path.startswith(V1) and referred_to(entry)
        return "Returns" in sections(entry.value) or returns_nothing or is_variant

    assert [entry.path for entry in FUNCTIONS if not says_what_comes_of_it(entry)] == []


def test_every_public_name_is_on_a_page():
    text = "".join(page.read_text() for page in write_reference.FOLDER.glob("*.md"))
    shown = set(re.findall(r"(?m)^(?:##|\|) `([\w.]+)`", text))
    inherited = {path for path in by_path() if path.removeprefix(V1) in shown}
    assert len(by_path()) > 1000 and by_path().keys() <= shown | inherited
    assert {"Conv2D", "SparseSoftmaxCrossEntropyWithLogits"} <= shown


def test_every_difference_is_shown_beside_a_function_or_op():
    rows = write_reference.rows_of_differences()
    assert len(rows) > 200 and [row for row in rows if not write_reference.subjects(row)] == []


def test_the_main_features_have_examples():
    def is_main(entry):
        is_tool = re.search(r"_tools|_transforms|_importer|_layers|_optimizers", entry.source)
        is_op = entry.path.endswith(("lookup_sparse", "name_scope"))
        return entry.path in HEADLINE or (is_tool and not is_op and not entry.path.startswith(V1))

    main = [entry for entry in entries() if is_main(entry)]
    assert len(main) > 50 and [e.path for e in main if "Example" not in sections(e.value)] == []


def with_examples():
    for entry in entries():
        if ">>>" in entry.value.__doc__:
            needs_tensorflow = "import tensorflow" in entry.value.__doc__
            yield pytest.param(
                entry, id=entry.path, marks=[pytest.mark.tensorflow] * needs_tensorflow
            )


@pytest.mark.parametrize("entry", [*with_examples()])
def test_example_runs(entry, monkeypatch, request):
    if request.node.get_closest_marker("tensorflow"):
        request.getfixturevalue("tf")
    monkeypatch.chdir(ROOT)
    names = {"jax": jax, "jnp": jnp, "nn": tfgrads.nn, "np": np, "tfgrads": tfgrads}
    example = doctest.DocTestParser().get_doctest(entry.value.__doc__, names, entry.path, None, 0)
    with np.printoptions(precision=3, suppress=True):
        failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_help_shows_short_signatures():
    ops = [getattr(tfgrads.raw_ops, name) for name in tfgrads.list_ops()]
    built_in = [op for op in ops if "tfgrads" in inspect.unwrap(op).__code__.co_filename]
    for function in [*(entry.value for entry in FUNCTIONS), *built_in]:
        assert "numpy.ndarray" not in str(inspect.signature(function)), function.__name__


def test_the_version_is_the_changelogs_newest():
    versions = re.findall(r"(?m)^## (\S+)", (ROOT / "CHANGELOG.md").read_text())
    assert tfgrads.__version__ == versions[0]
