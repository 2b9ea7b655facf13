"""Optionals. In one, a branch keeps what its gradient needs, and the other branch nothing."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer.run.constant_items import Known, held
from tfgrads._importer.run.interpreter import Frame, handles


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Optional:
    """`parts` is None if it is empty. After a traced branch, `is_full` tells if they count."""

    parts: Any
    is_full: Any


@handles("OptionalFromValue")
def _full(frame: Frame, components: Sequence[Any]) -> Optional:
    return Optional([held(frame, x) for x in components], np.True_)


@handles("OptionalNone")
def _empty(frame: Frame) -> Optional:
    return Optional(None, np.False_)


@handles("OptionalHasValue")
def _is_full(frame: Frame, optional: Optional) -> Any:
    return (
        np.array(optional.is_full) if isinstance(optional.is_full, np.generic) else optional.is_full
    )


@handles("OptionalGetValue")
def _value(frame: Frame, optional: Optional, *, output_types: Any, output_shapes: Any) -> list[Any]:
    if optional.parts is None:
        raise checks.BadValue("an optional is read that has no value.")
    return [x.value if isinstance(x, Known) else x for x in optional.parts]
