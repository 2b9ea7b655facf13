"""A name that TensorFlow has keeps TensorFlow's arguments, in order, with their defaults."""

import functools
import inspect
import pkgutil

import pytest

import tfgrads

# These take a function where TensorFlow takes tensors of a graph.
FUNCTIONAL = {"gradients", "compat.v1.gradients"}
OWN_MODULES = {"compat.v1.test", "flax", "optimizers", "rules", "saliency"}
MODULES = [
    module.name.removeprefix("tfgrads.")
    for module in pkgutil.walk_packages(tfgrads.__path__, "tfgrads.", onerror=lambda name: None)
    if "._" not in module.name and module.name not in ("tfgrads.compat", "tfgrads.raw_ops")
] + [""]


def find(root, path):
    return functools.reduce(
        lambda x, name: getattr(x, name, None), filter(None, path.split(".")), root
    )


@pytest.mark.parametrize("module", sorted({*MODULES} - OWN_MODULES))
def test_signatures_are_tensorflows(tf, module):
    def arguments(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, plain(p.default)) for p in parameters if p.kind != p.KEYWORD_ONLY]

    def plain(default):
        default = default.as_numpy_dtype if isinstance(default, tf.DType) else default
        return tuple(default) if isinstance(default, list) else default

    ours, theirs = {}, {}
    for path in (f"{module}.{name}".strip(".") for name in find(tfgrads, module).__all__):
        if callable(find(tf, path)) and path not in {*FUNCTIONAL, "Operation"}:
            ours[path], theirs[path] = arguments(find(tfgrads, path)), arguments(find(tf, path))
    assert ours == theirs != {}


@pytest.mark.parametrize("module", MODULES)
def test_everything_public_is_listed_and_documented(module):
    namespace = find(tfgrads, module)
    public = {name for name in dir(namespace) if not name.startswith("_")} - {"flax", "optimizers"}
    assert public == set(namespace.__all__)
    assert all(getattr(namespace, name).__doc__ for name in namespace.__all__)
