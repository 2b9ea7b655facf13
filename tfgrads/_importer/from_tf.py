"""Imports a TensorFlow model as a pure JAX function."""

import collections
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads import _extras
from tfgrads._core import checks
from tfgrads._core.arguments import as_array
from tfgrads._importer import handlers  # noqa: F401
from tfgrads._importer.frame import Frame
from tfgrads._importer.program import Program, Signature

Variables = dict[str, dict[str, jax.Array]]
_GROUPS = ("trainable", "non_trainable")


@checks.public
def from_tf(
    function: Any,
    /,
    *example_args: Any,
    input_names: Any = None,
    output_names: Any = None,
    **example_kwargs: Any,
) -> tuple[Callable[..., tuple[Any, Variables]], Variables]:
    """Turns a TensorFlow function into a JAX one that keeps its gradients, overrides included.

    Args:
        function: A `tf.function`, a Keras model, a function of a loaded SavedModel, or a frozen
            `GraphDef`.
        *example_args: Arrays or `tf.TensorSpec`s, in any structure. As in `tf.function`, other
            values are fixed in the graph. A function that declares its inputs needs none.
        input_names: For a `GraphDef`, the tensors that become the arguments, in order.
        output_names: For a `GraphDef`, the name of the result, or a structure of names.
        **example_kwargs: More examples, such as `training=True`.

    Returns:
        `apply` and `variables`, which is `{"trainable": {name: array}, "non_trainable": {...}}`.
        `apply(variables, *args, key=None)` returns the outputs and the variables as the call left
        them. It is pure, and needs `key` if the graph draws random numbers.

    Raises:
        NotImplementedError: Lists every op, attribute and gradient that cannot be imported.
    """
    _extras.require("tensorflow", "from_tf", "tensorflow")
    from tfgrads._importer.formats.live import sources
    from tfgrads._importer.formats.live.reader import Reader

    reader = Reader()
    if type(function).__name__ == "GraphDef":
        signature, programs = sources.read_graph_def(reader, function, input_names, output_names)
    elif input_names is not None or output_names is not None:
        raise checks.BadValue("input_names and output_names are only for a GraphDef.")
    else:
        signature, programs = sources.read_function(reader, function, example_args, example_kwargs)
    if problems := _problems(programs[0]):
        raise NotImplementedError(f"from_tf: these cannot be imported:{problems}")
    programs = [program for program in programs if not _problems(program)]
    variables = sources.variables_of(reader, function)
    return _function(signature, programs, jax.tree.map(jnp.shape, variables)), variables


def _problems(program: Program) -> str:
    places = collections.defaultdict(list)
    for node in program.graph.all_nodes():
        if node.problem:
            places[node.problem].append(node.name)
    return "".join(
        f"\n  {problem}, at {names[0]!r}" + f" and {len(names) - 1} more" * (len(names) > 1)
        for problem, names in sorted(places.items())
    )


def _function(
    signature: Signature, programs: Sequence[Program], shapes: Mapping[str, Mapping[str, Any]]
) -> Callable[..., tuple[Any, Variables]]:
    @checks.public
    def apply(
        variables: Variables, /, *args: Any, key: jax.Array | None = None, **kwargs: Any
    ) -> tuple[Any, Variables]:
        """Runs the imported function. Returns its outputs, and the variables as it left them."""
        inputs = signature.inputs(args, kwargs, programs[0].specs)
        program = _program_for(signature, programs, inputs)
        frame = Frame(_by_name(variables, shapes), key, is_taken=True)
        if key is not None:
            _reseed_keras(frame)
        outputs = map(jnp.asarray, frame.run(program.graph, inputs))
        new = {
            group: {name: frame.variables[name] for name in variables[group]} for group in _GROUPS
        }
        return jax.tree.unflatten(program.structure, outputs), new

    return apply


def _program_for(
    signature: Signature, programs: Sequence[Program], inputs: Sequence[jax.Array]
) -> Program:
    for program in programs:
        misfits = [
            f"{signature.names[i]} must have shape {spec.shape}, got {x.shape}."
            for i, spec, x in zip(signature.arrays, program.specs, inputs)
            if not spec.admits(x.shape)
        ]
        if not misfits:
            return program
    raise checks.BadValue(f"{misfits[0]} For other sizes, give from_tf a TensorSpec with None.")


def _by_name(variables: Any, shapes: Mapping[str, Mapping[str, Any]]) -> dict[str, jax.Array]:
    """A variable may have been moved to the other group, to freeze or thaw it."""
    if not isinstance(variables, Mapping) or set(variables) != set(_GROUPS):
        raise checks.BadValue(f"variables must be a dict with the keys {_GROUPS}, as from from_tf.")
    given, expected = (
        {n: x for g in _GROUPS for n, x in tree[g].items()} for tree in (variables, shapes)
    )
    if given.keys() != expected.keys():
        missing, unknown = sorted(expected.keys() - given), sorted(given.keys() - expected)
        raise checks.BadValue(f"variables lacks {missing}, and has the unknown {unknown}.")
    values = {name: as_array(f"the variable {name}", x) for name, x in given.items()}
    for name, x in values.items():
        checks.shape(f"the variable {name}", x, expected[name], "as in TensorFlow")
    return values


def _reseed_keras(frame: Frame) -> None:
    """Keras 3 keeps its seeds in variables. A caller who gives a key expects that to decide."""
    for name, seed in sorted(frame.variables.items()):
        if "seed_generator_state" in name:
            frame.variables[name] = jax.random.randint(
                frame.next_key(), seed.shape, 0, 2**30, seed.dtype
            )
