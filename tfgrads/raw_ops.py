"""Every op under its TensorFlow name: a view of the registry, so it includes your own ops."""

from tfgrads._core import registry as _registry


def __getattr__(name: str) -> "_registry.GradientFunction":
    if name == "__all__":  # For help() and star imports.
        return _registry.list_ops()  # type: ignore[return-value]
    if name not in _registry.OPS:
        hint = _registry.suggestion(name, _registry.OPS)
        raise AttributeError(f"tfgrads.raw_ops has no op named {name!r}.{hint}")
    return _registry.OPS[name]


def __dir__() -> list[str]:
    return _registry.list_ops()
