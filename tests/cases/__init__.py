"""The sample table: each module in these folders lists `CASES` for one family of ops."""

import importlib
import pkgutil


def all_cases(*folders):
    cases = []
    for folder in folders or ("nn", "math", "array", "image"):
        package = importlib.import_module(f"{__name__}.{folder}")
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            cases += importlib.import_module(module.name).CASES
    return cases
