"""The names under which users hold variables.

TensorFlow lets variables share a name, so an import numbers them in the order of first use. Another
import of the same variables, such as one for evaluation, may number them otherwise. Each then also
takes the variables under the other's names.
"""

import itertools
import re
import weakref
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from tfgrads._core.arguments import checks

# All the names that some import gives, and which of them each of this import's variables has.
_Alias = tuple[set[str], dict[str, str]]
_RENAME = "Give the variables unique names in TensorFlow."


class Names:
    def __init__(self, own: Collection[str], others: Sequence[_Alias] = ()) -> None:
        self.own, self._others = {name: name for name in own}, others

    def others(self) -> Sequence[_Alias]:
        return self._others

    def live(self) -> Mapping[str, Any]:
        """TensorFlow's own variables."""
        if self.own:
            raise checks.BadValue(
                "this function is from load or from a pickle, so it has no model in TensorFlow. "
                "For one from load, use apply.save."
            )
        return {}

    def within(self, given: Collection[str]) -> Mapping[str, str]:
        """The given name for each of the graph's. Other variables may be given too."""
        given = {*given}
        if given == self.own.keys():
            return self.own
        if found := [naming for names, naming in self.others() if names == given]:
            if any(naming != found[0] for naming in found):
                raise checks.BadValue(
                    f"variables may come from two imports that number them differently. {_RENAME}"
                )
            return found[0]
        if missing := sorted(self.own.keys() - given):
            unknown = sorted(given - self.own.keys())
            raise checks.BadValue(f"variables lacks {missing}, and has the unknown {unknown}.")
        self._check_strangers(given - self.own.keys())
        return self.own

    def _check_strangers(self, strangers: set[str]) -> None:
        """A file's names are unique, and so the same in every import."""


class _Variable:
    """Stands for one of TensorFlow's, and knows how each import that had it named them all."""

    def __init__(self) -> None:
        self.namings: list[_Naming] = []
        self.stored_namings: list[_Naming] = []


_Naming = dict[_Variable, str]
_BY_HANDLE: dict[int, _Variable] = {}


class LiveNames(Names):
    def __init__(self, variables: Mapping[str, Any]) -> None:
        super().__init__(variables)
        self._live = weakref.WeakValueDictionary(variables)
        self._naming = {_variable_of(x.handle): name for name, x in variables.items()}
        for names, alias in self._aliases(self._related("namings")):
            if names == self.own.keys() and (moved := [n for n in alias if alias[n] != n]):
                raise checks.BadValue(
                    f"another import uses the same variables in another order, so {sorted(moved)} "
                    f"would mean different ones in each. {_RENAME}"
                )
        for kind, naming in (("namings", self._naming), ("stored_namings", self._as_in_format_2())):
            if naming not in self._related(kind):
                for variable in naming:
                    getattr(variable, kind).append(naming)

    def live(self) -> Mapping[str, Any]:
        if gone := sorted(self.own.keys() - (live := dict(self._live)).keys()):
            raise checks.BadValue(f"TensorFlow has deleted {gone[:3]}. Keep the model alive.")
        return live

    def others(self) -> Sequence[_Alias]:
        current = self._aliases(self._related("namings"))
        stored = self._aliases(self._related("stored_namings"))
        return [*current, *(x for x in stored if all(x[0] != names for names, _ in current))]

    def _check_strangers(self, strangers: set[str]) -> None:
        stems = {*map(stem_of, self.own)}
        if alike := sorted(name for name in strangers if stem_of(name) in stems):
            raise checks.BadValue(
                f"variables has the unknown {alike}, which may be the true name of another. Import "
                "the function that they come from too, or give the variables unique names."
            )

    def _aliases(self, namings: Sequence[_Naming]) -> list[_Alias]:
        return [
            ({*other.values()}, {name: other[variable] for variable, name in self._naming.items()})
            for other in namings
            if other.keys() >= self._naming.keys()
        ]

    def _related(self, kind: str) -> list[_Naming]:
        namings = (naming for variable in self._naming for naming in getattr(variable, kind))
        return list({id(naming): naming for naming in namings}.values())

    def _as_in_format_2(self) -> _Naming:
        """In checkpoints of that format, a variable has the name that an earlier import gave it."""
        own, related = self._naming, self._related("stored_namings")
        related.sort(key=lambda other: -len(other.keys() & own.keys()))
        naming: _Naming = {}
        taken: set[str] = set()
        for variable, name in itertools.chain(*(other.items() for other in related)):
            if variable in own and variable not in naming and name not in taken:
                naming[variable] = name
            taken.add(name)
        naming = {variable: name for variable, name in own.items() if name not in taken} | naming
        taken.update(own.values())
        for variable, name in own.items():
            if variable not in naming:
                naming[variable] = unused_name(stem_of(name), taken)
                taken.add(naming[variable])
        return naming


def unused_name(stem: str, taken: Collection[str]) -> str:
    return next(name for i in itertools.count(1) if (name := f"{stem}_{i}") not in taken)


def _variable_of(handle: Any) -> _Variable:
    if id(handle) not in _BY_HANDLE:
        _BY_HANDLE[id(handle)] = _Variable()
        weakref.finalize(handle, _BY_HANDLE.pop, id(handle))
    return _BY_HANDLE[id(handle)]


def stem_of(name: str) -> str:
    return re.sub(r"_\d+$", "", name)
