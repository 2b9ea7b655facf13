"""The pure function that `from_tf` and `load` return."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax

from tfgrads._core.arguments import checks
from tfgrads._importer import Variables

if TYPE_CHECKING:  # Importing tfgrads does not import the importer.
    from tfgrads._importer.run.inputs import Program, Signature, Spec
    from tfgrads._importer.run.running import State


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class ImportedFunction:
    """A TensorFlow model as a pure JAX function. `load` and `from_tf` make one.

    It holds the graph but not the variables, can be pickled, and does not need TensorFlow.
    """

    __name__ = "apply"  # For JAX's messages and profiles.

    _signature: "Signature"
    _programs: Sequence["Program"]  # The first whose shapes fit is run.
    _state: "State"
    _constraints: "Program"
    _other_sizes: str = ""  # The advice for a shape that no program takes.
    _training: bool | None = None
    _evaluation: "ImportedFunction | None" = None  # The same import with training=False.

    def __call__(
        self, variables: Variables, /, *args: Any, key: jax.Array | None = None, **kwargs: Any
    ) -> tuple[Any, Variables]:
        """Runs the model. Returns its outputs, and the variables as it left them."""
        with checks.errors_named("apply"):
            args, keywords, key = self._signature.by_position(args, kwargs, key)
            inputs = self._signature.inputs(args, keywords, self._programs[0].specs)
            program = self._program_for(inputs)
            outputs, new = self._state.run(program, variables, inputs, key)
        return jax.tree.unflatten(program.structure, outputs), new

    def constrain(self, variables: Variables) -> Variables:
        """The variables, each passed through its constraint if it has one. Call it after a step."""
        self._constraints.graph.check_importable("constrain")
        with checks.errors_named("constrain"):
            return self._state.run(self._constraints, variables, [], None)[1]

    @property
    def inputs(self) -> dict[str, "Spec"]:
        """The `shape` and TensorFlow's `dtype` of each array that it takes. None is any size."""
        names = [self._signature.names[i] for i in self._signature.arrays]
        return dict(zip(names, self._programs[-1].specs))

    @property
    def outputs(self) -> dict[str, "Spec"]:
        """Likewise for each array that it returns. A shape that the graph does not hold is None."""
        return dict(self._programs[-1].results)

    def __repr__(self) -> str:
        mode = "" if self._training is None else f", training={self._training}"
        return (
            f"<ImportedFunction ({_listed(self.inputs)}) -> ({_listed(self.outputs)}), "
            f"variables={len(self._state.specs)}{mode}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        from tfgrads._importer import packing

        return object.__new__, (ImportedFunction,), packing.packed(vars(self))

    def __setstate__(self, state: Any) -> None:
        from tfgrads._importer import packing

        vars(self).update(packing.unpacked(state))

    def __deepcopy__(self, memo: Any) -> "ImportedFunction":
        return self

    def _program_for(self, inputs: Sequence[Any]) -> "Program":
        for program in self._programs:
            misfits = [
                f"{self._signature.names[i]} must have shape {spec.shape}, got {x.shape}."
                for i, spec, x in zip(self._signature.arrays, program.specs, inputs)
                if not spec.admits(x.shape)
            ]
            if not misfits:
                return program
        raise checks.BadValue(f"{misfits[0]} {self._other_sizes}".strip())


def _listed(specs: Mapping[str, "Spec"]) -> str:
    return ", ".join(f"{name}: {spec}" for name, spec in specs.items())
