"""Where a stored graph is cut: at a signature, at named tensors, or within its functions."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax

from tfgrads._importer.graph.graphs import CALLS
from tfgrads._importer.passes import cuts, inner_cuts
from tfgrads._importer.read.attributes import shape_of
from tfgrads._importer.read.meta_graph import StoredModel
from tfgrads._importer.run.inputs import Program, Signature, Spec


def is_outer(model: StoredModel, name: Any) -> bool:
    """False for what may be a layer, or a tensor within a function."""
    if not isinstance(name, str) or name.partition(":")[0] in model.nodes:
        return True
    return not model.objects and not _call_around(model, name)


def _call_around(model: StoredModel, name: str) -> str | None:
    outer = (name[:i] for i, letter in enumerate(name) if letter == "/")
    return next((x for x in outer if x in model.nodes and model.nodes[x].op in CALLS), None)


@dataclasses.dataclass(frozen=True)
class Ends:
    """The user's names, and the outermost tensors of a graph that has them all.

    A side that the user has not named is that of the signature `served`.
    """

    model: StoredModel
    served: Any
    input_names: Any
    output_names: Any
    outer_inputs: Any
    outer_outputs: Any
    is_inner: bool

    @classmethod
    def of(cls, model: StoredModel, served: Any, input_names: Any, output_names: Any) -> "Ends":
        given = jax.tree.leaves(input_names), jax.tree.leaves(output_names)
        inner = [x for side in given for x in side if not is_outer(model, x)]
        inputs, outputs = input_names, output_names
        if served is not None and output_names is None:
            outputs = _tensors_of(served.outputs)
        if inner and output_names is not None:
            calls = [_call_around(model, name) for name in inner]
            outputs = [x for x in given[1] if x not in inner]
            outputs += [y for call in calls if call for y in model.op(call).outputs]
            if served is not None and None in calls:
                outputs += _tensors_of(served.outputs).values()
            outputs = [*dict.fromkeys(outputs)]
        if served is not None and input_names is None:
            inputs = [*dict.fromkeys(_tensors_of(served.inputs).values())]
        elif inner:
            roots = [name.partition(":")[0] for name in jax.tree.leaves(outputs)]
            named = [*(x for x in given[0] if x not in inner), *cuts.inputs_behind(model, roots)]
            inputs = [*dict.fromkeys(x if ":" in x else f"{x}:0" for x in named)]
        return cls(model, served, input_names, output_names, inputs, outputs, bool(inner))

    def whole(self, additions: cuts.Additions | None = None) -> tuple[Signature, Program]:
        return cuts.cut(self.model, self.outer_inputs, self.outer_outputs, additions)

    def cut(self, additions: cuts.Additions | None = None) -> tuple[Signature, Program]:
        arguments, program = self.whole(additions)
        if self.is_inner:
            arguments, program = inner_cuts.cut(program, self.input_names, self.output_names)
        if self.served is not None and self.input_names is None:
            keywords = {tensor: key for key, tensor in _tensors_of(self.served.inputs).items()}
            names = [keywords[tensor] for tensor in arguments.names]
            defaults = {k: x for k, x in self.model.defaults(self.served).items() if k in names}
            arguments = dataclasses.replace(arguments, names=names, defaults=defaults)
        if self.served is not None and self.output_names is None:
            program = _with_results_of(self.served, program)
        return arguments, program


def _tensors_of(side: Mapping[str, Any]) -> dict[str, str]:
    if composite := sorted(key for key in side if not side[key].name):
        raise NotImplementedError(
            f"load: the signature's {composite} are sparse or ragged. Name their parts in "
            "input_names and output_names."
        )
    return {key: side[key].name for key in sorted(side)}


def _with_results_of(served: Any, program: Program) -> Program:
    """A signature gives its outputs names and shapes."""
    results = {
        key: Spec(cuts.open_shape(shape_of(y.tensor_shape)), program.results[y.name].dtype)
        for key, y in sorted(served.outputs.items())
    }
    penalty = {name: spec for name, spec in program.results.items() if name == "penalty"}
    return dataclasses.replace(program, results=results | penalty)
