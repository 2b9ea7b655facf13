"""Imports point one way, and each thing has one place."""

import ast
import functools
import pathlib

import pytest

from tfgrads._transforms import patterns

PACKAGE = pathlib.Path(__file__).parent.parent / "tfgrads"
# A part may import itself, and those in the rows above it.
LAYERS = [
    ["_stored", "_extras", "_jax"],
    ["_core"],
    ["_forms"],
    ["_native"],
    ["_ops._common"],
    ["_ops.array"],
    ["_ops.math"],
    ["_ops.linalg", "_ops.nn", "_ops.random", "_ops.signal", "_ops.sparse"],
    ["_ops.image"],
    ["_transforms"],
    ["_importer"],
    ["_tools"],
    ["_layers", "_optimizers"],
]
IMPORTER_LAYERS = [
    ["_importer.graph"],
    ["_importer.read", "_importer.run"],
    ["_importer.passes", "_importer.write"],
]
FILES = {".".join(f.relative_to(PACKAGE).with_suffix("").parts): f for f in PACKAGE.rglob("*.py")}


def levels(layers):
    return {part: level for level, row in enumerate(layers) for part in row}


@functools.cache
def used_names(file):
    """What a file imports, and what it reaches through the name `jax`."""
    names = []
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import."
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "jax":
            names.append(f"jax.{node.attr}")
    return names


def is_within(name, *packages):
    return f"{name}.".startswith(tuple(f"{package}." for package in packages))


def uses_within(part):
    return [(m, n) for m, file in FILES.items() if is_within(m, part) for n in used_names(file)]


def test_every_folder_has_a_layer():
    def folders(pattern):
        return {".".join(f.parent.relative_to(PACKAGE).parts) for f in PACKAGE.glob(pattern)}

    private = folders("_*/__init__.py") | folders("_ops/*/__init__.py")
    assert private - levels(LAYERS).keys() == {"_ops", "_device_check"}
    assert folders("_importer/*/__init__.py") == levels(IMPORTER_LAYERS).keys()


@pytest.mark.parametrize(
    "part, layers",
    [(part, layers) for layers in (LAYERS, IMPORTER_LAYERS) for part in levels(layers)],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_part_imports_only_lower_ones(part, layers):
    level, scope = levels(layers), "tfgrads" if layers is LAYERS else "tfgrads._importer"
    allowed = [f"tfgrads.{p}" for p in level if p == part or level[p] < level[part]]
    if layers is IMPORTER_LAYERS:
        allowed += ["tfgrads._importer.GROUPS", "tfgrads._importer.Variables"]
    inner = [(module, name) for module, name in uses_within(part) if is_within(name, scope)]
    assert [(module, name) for module, name in inner if not is_within(name, *allowed)] == []


@pytest.mark.parametrize(
    "library, users",
    [
        ("jax._src", []),
        ("jax.core", ["_jax"]),
        ("jax.extend", ["_jax"]),
        ("jax.interpreters", ["_jax"]),
        ("jax.__version__", ["_jax.versions"]),
        ("jax.__version_info__", ["_jax.versions"]),
        ("tensorflow", ["_importer.read.live", "_importer.live_graphs"]),
        ("flax", ["_layers"]),
        ("optax", ["_optimizers"]),
        ("tfgrads._jax.editor", ["_forms.stand_ins", "_transforms"]),
    ],
)
def test_a_library_is_used_in_one_place(library, users):
    found = [m for m, f in FILES.items() if any(is_within(n, library) for n in used_names(f))]
    assert [module for module in found if not is_within(module, *users)] == []


def test_the_core_stays_small():
    assert len([*PACKAGE.glob("_core/[!_]*.py")]) <= 12


def test_each_pattern_is_in_the_list():
    files = {file.stem for file in PACKAGE.glob("_transforms/patterns/[!_]*")}
    members = {name: vars(getattr(patterns, name)).values() for name in files}
    listed = {
        name for name in files for x in members[name] if any(x is p for p in patterns.PATTERNS)
    }
    assert listed == files
