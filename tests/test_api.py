"""A name that TensorFlow has keeps TensorFlow's arguments, in order, with their defaults."""

import functools
import inspect

import pytest

import tfgrads

# These take a function where TensorFlow takes tensors of a graph.
FUNCTIONAL = {"gradients", "compat.v1.gradients"}
MODULES = ["", "nn", "math", "linalg", "test", "compat.v1", "compat.v1.nn"]


def find(root, path):
    return functools.reduce(
        lambda x, name: getattr(x, name, None), filter(None, path.split(".")), root
    )


@pytest.mark.parametrize("module", MODULES)
def test_signatures_are_tensorflows(tf, module):
    def arguments(function):
        parameters = inspect.signature(function).parameters.values()
        return [
            (p.name, tuple(p.default) if isinstance(p.default, list) else p.default)
            for p in parameters
            if p.kind != p.KEYWORD_ONLY
        ]

    ours, theirs = {}, {}
    for path in (f"{module}.{name}".strip(".") for name in find(tfgrads, module).__all__):
        if callable(find(tf, path)) and path not in {*FUNCTIONAL, "Operation"}:
            ours[path], theirs[path] = arguments(find(tfgrads, path)), arguments(find(tf, path))
    assert ours == theirs != {}


@pytest.mark.parametrize("module", [*MODULES, "compat.v1.test", "rules", "saliency"])
def test_everything_public_is_listed_and_documented(module):
    namespace = find(tfgrads, module)
    assert {name for name in dir(namespace) if not name.startswith("_")} == set(namespace.__all__)
    assert all(getattr(namespace, name).__doc__ for name in namespace.__all__)
