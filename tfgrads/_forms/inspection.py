"""Finds which forms a program has, for checks and races."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import jax

from tfgrads._forms.choice import SCOPE
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.settings import forced
from tfgrads._jax.jaxprs import all_equations


def offered(jaxpr: Any, platform: str | None = None) -> list[str]:
    """The names of the forms that a traced program could run in: all, or those for a platform."""
    calls = [step.params.get("call") for step in all_equations(jaxpr.eqns, into_calls=True)]
    forms = [form for call in calls for form in getattr(call, "forms", ())]
    return list(dict.fromkeys(f.name for f in forms if platform in (None, *f.platforms)))


def chosen(lowered: jax.stages.Lowered) -> list[str]:
    """The names of the forms that a lowered program runs in, other than the reference."""
    return sorted(set(re.findall(rf"{SCOPE}(\w+)", lowered.as_text(debug_info=True))))


def distinct(names: Sequence[str], jitted: Any, *args: Any) -> Iterator[tuple[str, str, Any]]:
    """For each name that gives a new mixture when forced: its label, the name, and the program."""
    seen = set()
    for name in names:
        with forced(name):
            lowered = jitted.lower(*args)
        if (label := "+".join(chosen(lowered)) or REFERENCE) not in seen:
            seen.add(label)
            yield label, name, lowered
