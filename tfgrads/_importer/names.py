"""The names under which users hold variables.

TensorFlow lets variables share a name, so one import numbers them in the order of first use. Two
imports of one model, for training and for evaluation, must still mean one variable by one name.
"""

import itertools
import re
import warnings
import weakref
from collections.abc import Collection, Mapping
from typing import Any

from tfgrads._core import checks


class _Variable:
    """Stands for one of TensorFlow's, and knows how each import that had it named them all."""

    def __init__(self) -> None:
        self.namings: list[dict[_Variable, str]] = []


_BY_HANDLE: dict[int, _Variable] = {}


class Names:
    """For a file, whose names are unique, and so the same in every import.

    Attributes:
        public: The user's name for each of the graph's.
    """

    def __init__(self, names: Collection[str]) -> None:
        self.public = {name: name for name in names}

    def within(self, given: Collection[str]) -> Mapping[str, str]:
        """The given name for each of the graph's. Other variables may be given too."""
        if missing := sorted({*self.public.values()} - {*given}):
            unknown = sorted({*given} - {*self.public.values()})
            raise checks.BadValue(f"variables lacks {missing}, and has the unknown {unknown}.")
        return self.public


class LiveNames(Names):
    """A variable keeps the name that an earlier import gave it."""

    def __init__(self, handles: Mapping[str, Any]) -> None:
        self._variables = {name: _variable_of(handle) for name, handle in handles.items()}
        first_use = {variable: name for name, variable in self._variables.items()}
        naming = self._naming(first_use)
        if naming != first_use and {*naming.values()} == {*first_use.values()}:
            moved = sorted(name for variable, name in naming.items() if first_use[variable] != name)
            warnings.warn(
                f"from_tf: {moved} are named as in an earlier import, and not in the order of "
                "first use. Before restoring a checkpoint of this function, import it first.",
                stacklevel=6,
            )
        if naming not in self._related():
            for variable in naming:
                variable.namings.append(naming)
        self.public = {name: naming[variable] for name, variable in self._variables.items()}

    def within(self, given: Collection[str]) -> Mapping[str, str]:
        given, related = {*given}, self._related()
        if given == {*self.public.values()}:
            return self.public
        for naming in related:
            if given == {*naming.values()} and naming.keys() >= {*self._variables.values()}:
                return {name: naming[variable] for name, variable in self._variables.items()}
        if given == self._variables.keys():  # As this import alone would have named them.
            return {name: name for name in given}
        public, stems = super().within(given), {*map(_stem, self.public.values())}
        strangers = given - {name for naming in related for name in naming.values()}
        if alike := sorted(name for name in strangers if _stem(name) in stems):
            raise checks.BadValue(
                f"variables has the unknown {alike}, which may be the true name of another. Import "
                "the function that they come from first, or give the variables unique names."
            )
        return public

    def _related(self) -> list[dict[_Variable, str]]:
        namings = (naming for variable in self._variables.values() for naming in variable.namings)
        return list({id(naming): naming for naming in namings}.values())

    def _naming(self, first_use: Mapping[_Variable, str]) -> dict[_Variable, str]:
        related = sorted(self._related(), key=lambda other: -len(other.keys() & first_use.keys()))
        naming: dict[_Variable, str] = {}
        taken: set[str] = set()
        for variable, name in itertools.chain(*(other.items() for other in related)):
            if variable in first_use and variable not in naming and name not in taken:
                naming[variable] = name
            taken.add(name)
        for variable, name in first_use.items():
            if variable not in naming and name not in taken:
                naming[variable] = name
        # A new name is none of those of first use, so that the two cannot be taken for each other.
        taken.update(first_use.values())
        for variable, name in first_use.items():
            if variable not in naming:
                numbered = (f"{_stem(name)}_{i}" for i in itertools.count(1))
                naming[variable] = next(new for new in numbered if new not in taken)
                taken.add(naming[variable])
        return naming


def _variable_of(handle: Any) -> _Variable:
    if id(handle) not in _BY_HANDLE:
        _BY_HANDLE[id(handle)] = _Variable()
        weakref.finalize(handle, _BY_HANDLE.pop, id(handle))
    return _BY_HANDLE[id(handle)]


def _stem(name: str) -> str:
    return re.sub(r"_\d+$", "", name)
