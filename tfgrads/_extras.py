"""What needs a package besides JAX. Importing tfgrads loads none of it."""

import importlib.util


def require(package: str, user: str, extra: str) -> None:
    if not all(map(importlib.util.find_spec, (package.partition(".")[0], package))):
        raise ModuleNotFoundError(
            f"{user} needs {package}. Install it, or install tfgrads with its [{extra}] extra.",
            name=package,
        )
