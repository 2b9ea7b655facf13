"""The pure function that `from_tf` and `load` return."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import jax

from tfgrads._core.arguments import checks
from tfgrads._importer import Variables
from tfgrads._importer.origin import Origin

if TYPE_CHECKING:  # Importing tfgrads does not import the importer.
    from tfgrads._importer.run.inputs import Program, Signature, Spec
    from tfgrads._importer.run.running import State


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class ImportedFunction:
    """A TensorFlow model as a pure JAX function. `load` and `from_tf` make one.

    It holds the graph but not the variables, can be pickled, and does not need TensorFlow. The
    guides call it `apply`.

    Example:
        >>> import tempfile
        >>> names = {"input_names": "images", "output_names": "logits", "training": False}
        >>> apply, variables = tfgrads.load("notebooks/digits_tf1", **names)
        >>> apply.inputs["images:0"].shape
        (None, 28, 28, 1)
        >>> variables["trainable"]["head/bias"] = jnp.ones(10)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     print(tfgrads.train.load_variable(apply.save(variables, folder), "head/bias")[:3])
        [1. 1. 1.]
    """

    __name__ = "apply"  # For JAX's messages and profiles.

    _signature: Signature
    _programs: Sequence[Program]  # The first whose shapes fit is run.
    _state: State
    _constraints: Program
    _other_sizes: str = ""  # The advice for a shape that no program takes.
    _training: bool | None = None
    _evaluation: ImportedFunction | None = None  # The same import with training=False.
    _origin: Origin | None = None

    def __call__(
        self, variables: Variables, /, *args: Any, key: jax.Array | None = None, **kwargs: Any
    ) -> tuple[Any, Variables]:
        """Runs the model. Returns its outputs, and the variables as it left them."""
        with checks.errors_named("apply"):
            args, keywords, key = self._signature.by_position(args, kwargs, key)
            inputs = self._signature.inputs(args, keywords, self._programs[0].specs)
            program = self._program_for(inputs)
            try:
                outputs, new = self._state.run(program, variables, inputs, key)
            except (ValueError, TypeError) as error:
                if self._origin:
                    from tfgrads._importer.run.untraceable import add_cut

                    add_cut(error, program.graph, self._state.specs, inputs)
                raise
        return jax.tree.unflatten(program.structure, outputs), new

    def constrain(self, variables: Variables) -> Variables:
        """The variables, each passed through its constraint if it has one. Call it after a step."""
        self._constraints.graph.check_importable("constrain")
        with checks.errors_named("constrain"):
            return self._state.run(self._constraints, variables, [], None)[1]

    def save(
        self,
        variables: Variables,
        path: str | os.PathLike[str],
        *,
        optimizer_state: Any = None,
        overwrite: bool = False,
        source: str | os.PathLike[str] | None = None,
    ) -> str:
        """Writes the model that `load` read, in the same format, with these values.

        All else in the files is kept. TensorFlow is not needed. If this fails, nothing changes.

        Args:
            variables: As from `load`, with the same names, shapes and dtypes.
            path: A SavedModel's folder, a frozen graph's file, or a checkpoint's prefix. It is a
                folder for any of them if it already is one, or if `load` was given a folder.
            optimizer_state: That of one of `tfgrads.optimizers`, to store in the model's own slots.
            overwrite: Allows it to replace a model, even the one that was loaded.
            source: Where the files that were loaded are now, if they have moved.

        Returns:
            The path to give to `load` or to TensorFlow.
        """
        with checks.errors_named("save"):
            from tfgrads._importer import saving

            checks.flags(overwrite=overwrite)
            values = self._state.for_tensorflow(variables)
            return saving.save(self._origin, values, path, overwrite, optimizer_state, source)

    def resume(
        self, optimizer: Any, params: Any, *, source: str | os.PathLike[str] | None = None
    ) -> Any:
        """`optimizer.init(params)`, with the slots and the step count that the file holds.

        Args:
            optimizer: One of `tfgrads.optimizers`, or an optax chain that holds one. Give it the
                hyperparameters that the model was trained with.
            params: The variables to train, by name, as in `variables["trainable"]`.
            source: As for `save`.
        """
        with checks.errors_named("resume"):
            from tfgrads._importer import saving, stored_slots

            return stored_slots.resumed(saving.reopened(self._origin, source)[1], optimizer, params)

    def assign(self, variables: Variables) -> None:
        """Gives these values to the TensorFlow variables that `from_tf` read."""
        with checks.errors_named("assign"):
            values, live = self._state.for_tensorflow(variables), self._state.names.live()
            for name, value in {name: value() for name, value in values.items()}.items():
                live[name].assign(value)

    @property
    def inputs(self) -> dict[str, Spec]:
        """The `shape` and TensorFlow's `dtype` of each array that it takes. None is any size."""
        names = [self._signature.names[i] for i in self._signature.arrays]
        return dict(zip(names, self._programs[-1].specs))

    @property
    def outputs(self) -> dict[str, Spec]:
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

    def __deepcopy__(self, memo: Any) -> ImportedFunction:
        return self

    def _program_for(self, inputs: Sequence[Any]) -> Program:
        for program in self._programs:
            misfits = [
                f"{self._signature.names[i]} must have shape {spec.shape}, got {x.shape}."
                for i, spec, x in zip(self._signature.arrays, program.specs, inputs)
                if not spec.admits(x.shape)
            ]
            if not misfits:
                return program
        raise checks.BadValue(f"{misfits[0]} {self._other_sizes}".strip())


def _listed(specs: Mapping[str, Spec]) -> str:
    return ", ".join(f"{name}: {spec}" for name, spec in specs.items())
