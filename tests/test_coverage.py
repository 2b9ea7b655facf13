"""What docs/coverage.md promises."""

import importlib

import pytest


@pytest.fixture
def coverage(tf):
    return importlib.import_module("docs.write_coverage")


def test_every_missing_gradient_has_a_reason(coverage):
    assert coverage.missing().get(None, []) == []


def test_tf2jax_leads_in_no_family(coverage):
    assert [name for name, row in coverage.counts().items() if row.tf2jax > row.from_tf] == []


def test_the_ops_called_retired_are(tf):
    definitions = importlib.import_module("tensorflow.python.framework.op_def_registry")
    assert all(definitions.get(f"TensorArray{v}").deprecation.version for v in ("", "V2"))
