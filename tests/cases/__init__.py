"""The sample table: each module here lists `CASES` for one family of ops."""

import importlib
import pkgutil


def all_cases():
    modules = [f"{__name__}.{m.name}" for m in pkgutil.iter_modules(__path__) if m.name != "case"]
    return [case for module in modules for case in importlib.import_module(module).CASES]
