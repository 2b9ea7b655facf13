"""Assertions that cannot raise where they stand: in a loop, in a branch or on traced values.

Each gets a flag, which travels among the frame's variables and is read when the call ends.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np

from tfgrads._core import default_modes
from tfgrads._core.arguments import checks
from tfgrads._importer.graph.graphs import Node

_FLAG = "(failed) "  # No variable's name has brackets.


def note(variables: dict[str, Any], node: Node, tensor: Any, is_taken: bool) -> None:
    """Unless the check is sure to hold, or its op can raise."""
    if (known := checks.concrete(tensor)) is not None and is_taken:
        return
    module, values = (jnp, tensor) if known is None else (np, known)
    with default_modes():
        holds = module.all(values if node.op == "Assert" else module.isfinite(values))
    if known is None or not holds:
        flag = f"{_FLAG}{node.assertion}"
        variables[flag] = jnp.logical_or(variables.get(flag, False), ~holds)


def expect(variables: dict[str, Any], messages: Iterable[str]) -> None:
    """Adds the flags that some branch may set, since all branches must return the same."""
    for message in sorted(messages):
        variables.setdefault(_FLAG + message, jnp.array(False))


def flags(variables: Mapping[str, Any]) -> dict[str, Any]:
    return {name: x for name, x in variables.items() if name.startswith(_FLAG)}


def raise_known(variables: Mapping[str, Any]) -> None:
    for flag, has_failed in flags(variables).items():
        if checks.concrete(has_failed):
            raise checks.BadValue(flag.removeprefix(_FLAG))


def report(variables: Mapping[str, Any]) -> None:
    """Compiled code cannot raise, so a traced flag is shown to `checkify`."""
    raise_known(variables)
    for flag, has_failed in flags(variables).items():
        if checks.concrete(has_failed) is None:
            from jax.experimental import checkify

            text = flag.removeprefix(_FLAG).replace("{", "{{").replace("}", "}}")
            checkify.debug_check(~has_failed, f"apply: {text}")
