"""What the package exports, for the reference and the stubs to be written from."""

import ast
import dataclasses
import functools
import importlib
import inspect
import pathlib
import pkgutil
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import tfgrads

ROOT = pathlib.Path(__file__).parent.parent
V1 = "compat.v1."


@dataclasses.dataclass
class Entry:
    """A public function or class. Its paths leave out "tfgrads.", and the best comes first."""

    value: Any
    paths: list[str]
    source: str  # The private module that defines it.

    @property
    def path(self) -> str:
        return self.paths[0]


@functools.cache
def modules() -> list[ModuleType]:
    """Those that have a file. `compat.v1` also inherits some whole."""
    found = pkgutil.walk_packages(tfgrads.__path__, "tfgrads.")
    return [tfgrads, *(importlib.import_module(m.name) for m in found if "._" not in m.name)]


@functools.cache
def imports(module: ModuleType) -> dict[str, tuple[str, str]]:
    """The module and the name that each of this module's own imports comes from."""
    return {
        alias.asname or alias.name: (str(node.module), alias.name)
        for node in ast.parse(inspect.getsource(module)).body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }


def _exports() -> Iterator[tuple[str, Any, str]]:
    for module in (module for module in modules() if module is not tfgrads.raw_ops):
        for name in module.__all__:
            if inspect.isfunction(value := getattr(module, name)) or inspect.isclass(value):
                path = f"{module.__name__}.{name}".removeprefix("tfgrads.")
                yield path, value, imports(module).get(name, [""])[0]


@functools.cache
def entries() -> list[Entry]:
    by_identity: dict[int, Entry] = {}
    for path, value, source in _exports():
        entry = by_identity.setdefault(id(value), Entry(value, [], source))
        entry.paths.append(path)
        entry.source = entry.source or source
    for entry in by_identity.values():
        entry.paths.sort(key=functools.partial(_remoteness, entry))
    return sorted(by_identity.values(), key=lambda entry: entry.path.lower())


def _remoteness(entry: Entry, path: str) -> tuple[Any, ...]:
    """The best path is TensorFlow 2's, with the function's own name, in its own family."""
    module, _, name = path.removeprefix(V1).rpartition(".")
    is_at_home = bool(module) and f"._ops.{module}." in entry.source
    is_own_name = name == entry.value.__name__.removesuffix("_v1")
    return path.startswith(V1), not is_own_name, not is_at_home, path.count("."), path


@functools.cache
def by_path() -> dict[str, Entry]:
    return {path: entry for entry in entries() for path in entry.paths}


def named_by(entry: Entry, name: str) -> Entry | None:
    """The other function that a name means in this one's docstring."""
    if name in parameters(entry.value):
        return None
    module = entry.path.rpartition(".")[0]
    scopes = [module.removeprefix(V1[:-1]).lstrip("."), module] * ("." not in name)
    paths = [f"{scope}.{name}".lstrip(".") for scope in (*scopes, "", "nn", "math", "debugging")]
    found = (by_path().get(path.removeprefix("tfgrads.")) for path in paths)
    return next((other for other in found if other and other is not entry), None)


def parameters(value: Any) -> dict[str, inspect.Parameter]:
    """Those that a caller may give. Flax's metaclass hides a layer's, so `__init__` is read."""
    if inspect.isclass(value) and not inspect.isfunction(value.__init__):
        return dict(inspect.signature(value).parameters)
    function = value.__init__ if inspect.isclass(value) else value
    found = inspect.signature(function).parameters.items()
    return {name: p for name, p in found if name != "self" and not name.startswith("_")}


def sections(value: Any) -> dict[str, str]:
    """A docstring's parts, by their headings. The opening text is under ""."""
    parts = re.split(r"^(Args|Attributes|Returns|Raises|Example):\n", _doc(value), flags=re.M)
    return dict(zip(["", *parts[1::2]], map(str.rstrip, parts[::2])))


def _doc(value: Any) -> str:
    return inspect.cleandoc(value.__doc__ or "") + "\n"


def items(section: str) -> dict[str, str]:
    """The entries of a section such as "Args", each on one line."""
    lines = (" ".join(item.split()) for item in re.split(r"\n(?=    \S)", section) if item)
    return dict(line.split(": ", 1) for line in lines)
