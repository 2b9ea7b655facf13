"""Imports point one way."""

import ast
import functools
import pathlib

import pytest

PACKAGE = pathlib.Path(__file__).parent.parent / "tfgrads"
# A part may import itself, and those in the rows above it.
LAYERS = [
    ["_core"],
    ["_native", "_ops._common"],
    ["_ops.array"],
    ["_ops.math"],
    ["_ops.linalg", "_ops.nn", "_ops.random", "_ops.signal", "_ops.sparse"],
    ["_ops.image"],
    ["_tools"],
    ["_extras"],
    ["_acceleration", "_importer"],
]
LEVELS = {part: level for level, row in enumerate(LAYERS) for part in row}
FILES = {".".join(f.relative_to(PACKAGE).with_suffix("").parts): f for f in PACKAGE.rglob("*.py")}


@functools.cache
def imports(file):
    names = []
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import."
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return names


def is_within(name, *packages):
    return f"{name}.".startswith(tuple(f"{package}." for package in packages))


def test_every_op_family_has_a_layer():
    families = {f"_ops.{file.parent.name}" for file in PACKAGE.glob("_ops/*/__init__.py")}
    assert families <= LEVELS.keys()


@pytest.mark.parametrize("part", LEVELS)
def test_a_part_imports_only_lower_ones(part):
    allowed = [f"tfgrads.{p}" for p, level in LEVELS.items() if p == part or level < LEVELS[part]]
    wrong = [
        (module, name)
        for module, file in FILES.items()
        if is_within(module, part)
        for name in imports(file)
        if is_within(name, "tfgrads") and not is_within(name, *allowed)
    ]
    assert wrong == []


@pytest.mark.parametrize(
    "library, users",
    [
        ("jax._src", []),
        ("jax.extend", ["_core"]),
        ("jax.interpreters", ["_core"]),
        ("tensorflow", ["_importer.formats.live"]),
        ("flax", ["_extras"]),
        ("optax", ["_extras"]),
    ],
)
def test_a_library_is_used_in_one_place(library, users):
    found = [m for m, file in FILES.items() if any(is_within(n, library) for n in imports(file))]
    assert [module for module in found if not is_within(module, *users)] == []
