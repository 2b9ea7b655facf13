"""The pure function that `from_tf` and `load` return."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import checks
from tfgrads._core.arguments import as_array, check_fits
from tfgrads._importer import Apply, Variables, long_integers
from tfgrads._importer.frame import Frame
from tfgrads._importer.graph import Graph
from tfgrads._importer.names import Names
from tfgrads._importer.program import Program, Signature

GROUPS = ("trainable", "non_trainable")


def check_importable(caller: str, graph: Graph) -> None:
    if problems := graph.problems:
        listed = "".join(
            f"\n  {problem}, at {names[0]!r}" + f" and {len(names) - 1} more" * (len(names) > 1)
            for problem, names in sorted(problems.items())
        )
        raise NotImplementedError(f"{caller}: these cannot be imported:{listed}")
    if not jax.enable_x64.value and (nodes := [*long_integers.at_risk(graph)]):
        listed = ", ".join(f"{node.name!r} ({node.op})" for node in nodes[:3])
        warnings.warn(
            f"{caller}: the graph computes 64-bit integers at {listed}{', ...' * (len(nodes) > 3)}."
            " Without JAX's x64 mode they have 32 bits, and are wrong if they reach 2**31.",
            stacklevel=5,
        )


def on_device(name: str, value: Any) -> jax.Array:
    check_fits(f"the variable {name!r}", value)
    return jax.device_put(value)


class State:
    """Turns the user's `variables` into a frame, and back."""

    def __init__(self, variables: Variables, names: Names) -> None:
        self._names = names
        shapes = {name: x.shape for group in GROUPS for name, x in variables[group].items()}
        self._shapes = {own: shapes[name] for own, name in names.public.items()}

    def run(
        self, graph: Graph, variables: Any, inputs: Sequence[jax.Array], key: jax.Array | None
    ) -> tuple[list[jax.Array], Variables]:
        """A variable may have been moved to the other group, to freeze or thaw it."""
        if not isinstance(variables, Mapping) or set(variables) != set(GROUPS):
            raise checks.BadValue(f"variables must be a dict with the keys {GROUPS}.")
        given = {name: x for group in GROUPS for name, x in variables[group].items()}
        names, values = self._names.within(given), {}
        for own, name in names.items():
            values[own] = x = as_array(f"the variable {name}", given[name])
            checks.shape(f"the variable {name}", x, self._shapes[own], "as in TensorFlow")
        frame = Frame(values, key, is_taken=True)
        if key is not None:
            _reseed_keras(frame)
        results = zip(graph.outputs, frame.run(graph, inputs))
        outputs = [frame.array(f"the output {name!r}", y) for name, y in results]
        given |= {name: frame.variables[own] for own, name in names.items()}
        return outputs, {g: {name: given[name] for name in variables[g]} for g in GROUPS}


def function_of(
    signature: Signature, programs: Sequence[Program], state: State, advice: str = ""
) -> Apply:
    """`advice` is for an argument of a shape that no program takes."""

    @checks.public
    def apply(
        variables: Variables, /, *args: Any, key: jax.Array | None = None, **kwargs: Any
    ) -> tuple[Any, Variables]:
        """Runs the imported function. Returns its outputs, and the variables as it left them."""
        inputs = signature.inputs(args, kwargs, programs[0].specs)
        program = _program_for(signature, programs, inputs, advice)
        outputs, new = state.run(program.graph, variables, inputs, key)
        return jax.tree.unflatten(program.structure, outputs), new

    return apply


def _program_for(
    signature: Signature, programs: Sequence[Program], inputs: Sequence[jax.Array], advice: str
) -> Program:
    for program in programs:
        misfits = [
            f"{signature.names[i]} must have shape {spec.shape}, got {x.shape}."
            for i, spec, x in zip(signature.arrays, program.specs, inputs)
            if not spec.admits(x.shape)
        ]
        if not misfits:
            return program
    raise checks.BadValue(f"{misfits[0]} {advice}".strip())


def _reseed_keras(frame: Frame) -> None:
    """Keras 3 keeps its seeds in variables. A caller who gives a key expects that to decide."""
    for name, seed in sorted(frame.variables.items()):
        if "seed_generator_state" in name and jnp.issubdtype(seed.dtype, jnp.integer):
            frame.variables[name] = jax.random.randint(
                frame.next_key(), seed.shape, 0, 2**30, seed.dtype
            )
