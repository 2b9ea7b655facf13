"""The public paths of the tfgrads at hand, each with its parameters as plain data."""

import contextlib
import importlib
import inspect
import pickle
import pkgutil
import re

import numpy as np

import tfgrads

REQUIRED = "required"


def public_surface():
    """Maps a path to a list of [name, kind, default], or to None if it cannot be called."""
    found = pkgutil.walk_packages(tfgrads.__path__, "tfgrads.")
    surface = {}
    for module in ["tfgrads", *(module.name for module in found if "._" not in module.name)]:
        namespace = importlib.import_module(module)
        for name in namespace.__all__:
            value = getattr(namespace, name)
            surface[f"{module}.{name}"] = parameters(value)
            for member in _own_members(value) if inspect.isclass(value) else ():
                surface[f"{module}.{name}.{member}"] = parameters(getattr(value, member))
    return surface


def parameters(value):
    if not callable(value):
        return None
    # The signature of a Flax layer's class is its metaclass's, which takes anything.
    has_init = inspect.isclass(value) and inspect.isfunction(value.__init__)
    signature = inspect.signature(value.__init__ if has_init else value)
    return [[p.name, p.kind.name, _default(p.default)] for p in signature.parameters.values()]


def _own_members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("tfgrads")]
    return sorted(
        name
        for name in {name for base in ours for name in vars(base)}
        if not name.startswith("_") or (name.endswith("__") and callable(getattr(kind, name)))
        if name not in ("__init__", "__new__")
    )


def _default(value):
    if value is inspect.Parameter.empty:
        return REQUIRED
    if isinstance(value, np.dtype):
        return value.name
    return getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", repr(value))


def breaks(old, new):
    """What a call that fits the parameters `old` could trip on in `new`."""
    if old is None or new is None:
        return [] if old is None else ["cannot be called"]
    places = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    faults = []
    for place, (name, kind, default) in enumerate(old):
        if name not in places:
            faults.append(f"lost {name}")
            continue
        new_place, new_kind, new_default = places.pop(name)
        if new_kind != kind and (new_kind != "POSITIONAL_OR_KEYWORD" or kind.startswith("VAR")):
            faults.append(f"{name} became {new_kind}")
        elif "POSITIONAL" in kind and new_place != place:
            faults.append(f"{name} moved")
        if default not in (REQUIRED, new_default):
            faults.append(f"{name} defaults to {new_default}")
    for name, (_, kind, default) in places.items():
        if default == REQUIRED and not kind.startswith("VAR"):
            faults.append(f"needs {name}")
    return faults


def pickled_names():
    """Maps the module and name that a pickle holds to a public path of the same function."""
    names = {}
    for path in sorted(public_surface(), key=len, reverse=True):
        value = pkgutil.resolve_name(path)
        if ".raw_ops." not in path and "." not in getattr(value, "__qualname__", "."):
            with contextlib.suppress(pickle.PicklingError):
                pickle.dumps(value)
                names[f"{value.__module__}:{value.__qualname__}"] = path
    return dict(sorted(names.items()))
