"""A name that TensorFlow has keeps TensorFlow's paths, and its arguments with their defaults."""

import functools
import importlib
import inspect
import pkgutil

import pytest

import tfgrads

# `gradients` takes a function, and `Operation` is a call, where TensorFlow has parts of a graph.
NOT_ALIKE = {"gradients", "Operation"}
OWN_MODULES = {"compat.v1.test", "flax", "linen", "optimizers", "rules", "saliency"}
MODULES = [
    module.name.removeprefix("tfgrads.")
    for module in pkgutil.walk_packages(tfgrads.__path__, "tfgrads.", onerror=lambda name: None)
    if "._" not in module.name and module.name not in ("tfgrads.compat", "tfgrads.raw_ops")
] + [""]


def find(root, path):
    return functools.reduce(
        lambda x, name: getattr(x, name, None), filter(None, path.split(".")), root
    )


def shared_functions(tf, module=""):
    """The paths that both libraries have, also within the modules that `compat.v1` inherits."""
    for name in find(tfgrads, module).__all__:
        path = f"{module}.{name}".strip(".")
        if inspect.ismodule(find(tfgrads, path)) and name != "raw_ops":
            yield from shared_functions(tf, path)
        elif callable(find(tf, path)) and name not in NOT_ALIKE:
            yield path


def test_signatures_are_tensorflows(tf):
    def arguments(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, plain(p.default)) for p in parameters if p.kind != p.KEYWORD_ONLY]

    def plain(default):
        default = repr(default) if type(default).__name__ == "KeywordRequired" else default
        default = default.as_numpy_dtype if isinstance(default, tf.DType) else default
        default = default.__name__ if inspect.isfunction(default) else default
        return tuple(default) if isinstance(default, list) else default

    paths = [path for path in shared_functions(tf) if path.rpartition(".")[0] not in OWN_MODULES]
    assert len(paths) > 900
    assert {p: arguments(find(tfgrads, p)) for p in paths} == {
        p: arguments(find(tf, p)) for p in paths
    }


def test_a_function_has_all_of_tensorflows_names(tf):
    aliases = set()
    for path in shared_functions(tf):
        exported = vars(inspect.unwrap(find(tf, path)))
        aliases |= {(path, name) for name in exported.get("_tf_api_names", ())}
        aliases |= {(path, f"compat.v1.{name}") for name in exported.get("_tf_api_names_v1", ())}
    assert {("add_n", "math.add_n"), ("tile", "compat.v1.manip.tile")} <= aliases
    assert {(a, b) for a, b in aliases if find(tfgrads, a) is not find(tfgrads, b)} == set()


@pytest.mark.parametrize("module", MODULES)
def test_everything_public_is_listed_and_documented(module):
    namespace = find(tfgrads, module)
    public = {name for name in dir(namespace) if not name.startswith("_")} - {
        "flax",
        "linen",
        "optimizers",
    }
    assert public == set(namespace.__all__)
    assert all(getattr(namespace, name).__doc__ for name in public - {"newaxis"})


def test_an_inherited_module_can_be_imported():
    assert importlib.import_module("tfgrads.compat.v1.quantization") is tfgrads.quantization
    assert importlib.import_module("tfgrads.compat.v1.math.special") is tfgrads.math.special


@pytest.mark.parametrize("root", [tfgrads, tfgrads.compat.v1], ids=["v2", "v1"])
@pytest.mark.parametrize(
    "name, advice",
    [
        ("Variable", "tfgrads.flax"),
        ("GradientTape", "jax.grad"),
        ("function", "jax.jit"),
        ("cond", "jax.lax.cond"),
        ("Session", "jax.jit"),
        ("keras", "tfgrads.from_tf"),
        ("data", "NumPy arrays"),
    ],
)
def test_a_name_left_to_jax_says_what_to_use(root, name, advice):
    with pytest.raises(AttributeError, match=rf"leaves tf\.{name} to JAX\. .*{advice}"):
        getattr(root, name)
    with pytest.raises(AttributeError, match="has no attribute 'nonsense'"):
        _ = root.nonsense
