"""Turns forms on, or forces them. Each setting is a user context, and so in every jit cache key."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Any

import jax

from tfgrads._core.arguments import checks

_forced = jax.make_user_context(tuple(re.findall(r"\w+", os.environ.get("TFGRADS_FORMS", ""))))
_pallas = jax.make_user_context(os.environ.get("TFGRADS_PALLAS") == "1")


@checks.public
def pallas_kernels(enabled: bool) -> contextlib.AbstractContextManager[None]:
    """A context manager that turns the Pallas kernels for TPUs on or off for this thread.

    They serve max pooling and the fractional pools, and leave to XLA what they do not cover. They
    start off, unless the environment has `TFGRADS_PALLAS=1`.

    Args:
        enabled: Whether the ops that are called within the block may use them.

    Returns:
        A context manager.
    """
    checks.flags(enabled=enabled)
    return _pallas(bool(enabled))


def wants_pallas() -> bool:
    return _pallas.value


def forced(*names: str) -> Any:
    """A context in which only these forms run, on any platform, the first name taking precedence.

    A platform's name stands for the forms that it prefers. What is left runs its reference.
    """
    return _forced(names)


def forced_names() -> tuple[str, ...]:
    return _forced.value


def preferred() -> tuple[str, ...]:
    """What to force so that small arrays run as large ones would on the default device."""
    return _forced.value or (jax.default_backend(),)
