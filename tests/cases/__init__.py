"""The sample table: each module in these folders lists `CASES` for one family of ops."""

import importlib
import pkgutil


def all_cases():
    modules = pkgutil.walk_packages(__path__, f"{__name__}.")
    in_folders = [m.name for m in modules if m.name.rpartition(".")[0] != __name__]
    return [case for name in in_folders for case in importlib.import_module(name).CASES]
