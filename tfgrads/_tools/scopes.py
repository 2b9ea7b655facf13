"""TensorFlow's name scopes, as JAX's."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import jax


@contextlib.contextmanager
def name_scope(name: str) -> Iterator[str]:
    """Names the ops within the block in profiles and lowered programs: `jax.named_scope`.

    Args:
        name: The prefix for the names of the ops.

    Returns:
        A context manager.
    """
    if not isinstance(name, str):
        raise TypeError(f"name_scope: name must be a string, got {name!r}.")
    name = name.rstrip("/")
    with jax.named_scope(name) if name else contextlib.nullcontext():
        yield name and f"{name}/"


def name_scope_v1(name: str | None, default_name: str | None = None, values: Any = None) -> Any:
    """As `name_scope`, of `default_name` if `name` is None. `values` is ignored."""
    return name_scope((default_name or "") if name is None else name)
