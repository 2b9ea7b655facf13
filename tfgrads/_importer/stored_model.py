"""What `load` does: it chooses a file's signature and trainable set, and reads the variables."""

import fnmatch
import os
import pathlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import jax

from tfgrads._core import checks
from tfgrads._importer import Apply, Variables, cuts
from tfgrads._importer.formats import files
from tfgrads._importer.formats.meta_graph import StoredModel
from tfgrads._importer.function import GROUPS, State, check_importable, function_of, on_device
from tfgrads._importer.graph import Graph
from tfgrads._importer.names import Names

_DEFAULT = "serving_default"


def imported(
    path: Any, signature: str | None, input_names: Any, output_names: Any, trainable: Any
) -> tuple[Apply, Variables]:
    if not isinstance(path, str | os.PathLike):
        raise checks.BadType(f"path must be a path, got {path!r:.80}. For an object, use from_tf.")
    stored = files.open_model(pathlib.Path(path).expanduser())
    meta = _meta_graph(stored.meta_graphs, signature)
    by_names = input_names is not None or output_names is not None
    if by_names and signature is not None:
        raise checks.BadValue("give signature, or input_names and output_names, but not both.")
    served = None if by_names else _signature(meta.signature_def, signature)
    if served is None and not by_names and meta.object_graph_def.nodes:
        raise checks.BadValue(
            f"{path} has no signature. Save it again with signatures=, or open it with "
            "tf.saved_model.load and call from_tf on one of its functions."
        )
    if served is not None:
        keywords, output_names = (_tensors_of(side) for side in (served.inputs, served.outputs))
        input_names = [*dict.fromkeys(keywords.values())]

    model = StoredModel(meta, stored.checkpoint)
    arguments, program = cuts.cut(model, input_names, output_names)
    check_importable("load", program.graph)
    chosen = _chosen(trainable, model, program.graph)
    if lifted := chosen - _variables_in(program.graph):
        model = StoredModel(meta, stored.checkpoint, lifted)
        arguments, program = cuts.cut(model, input_names, output_names)

    names = sorted(_variables_in(program.graph))
    variables: Variables = {group: {} for group in GROUPS}
    for name, value in zip(names, model.values(names)):
        variables[GROUPS[name not in chosen]][name] = on_device(name, value)
    if served is None:
        return function_of(arguments, [program], State(variables, Names(names))), variables
    by_tensor = {tensor: keyword for keyword, tensor in keywords.items()}
    arguments = arguments.renamed([by_tensor[tensor] for tensor in input_names])
    apply = function_of(arguments, [program], State(variables, Names(names)))
    return _by_keywords(apply, arguments.names, model.defaults(served)), variables


def _meta_graph(meta_graphs: Sequence[Any], signature: str | None) -> Any:
    """A SavedModel of TensorFlow 1 may also hold graphs for training, or for a TPU."""

    def distance(meta: Any) -> tuple[bool, bool, int]:
        tags = meta.meta_info_def.tags
        return str(signature) not in meta.signature_def, "serve" not in tags, len(tags)

    return min(meta_graphs, key=distance)


def _signature(signatures: Mapping[str, Any], name: str | None) -> Any:
    offered = sorted(key for key in signatures if not key.startswith("__saved_model"))
    if name is None and len(offered) <= 1:
        return signatures[offered[0]] if offered else None
    if not offered:
        raise checks.BadValue(
            f"signature is {name!r}, for a graph that has none. Give input_names and output_names."
        )
    checks.one_of("signature", name or (_DEFAULT if _DEFAULT in offered else None), offered)
    return signatures[name or _DEFAULT]


def _tensors_of(side: Mapping[str, Any]) -> dict[str, str]:
    if composite := sorted(key for key in side if not side[key].name):
        raise NotImplementedError(
            f"load: the signature's {composite} are sparse or ragged. Name their parts in "
            "input_names and output_names."
        )
    return {key: side[key].name for key in sorted(side)}


def _variables_in(graph: Graph) -> set[str]:
    return {node.attrs["name"] for node in graph.all_nodes() if node.op == "_Variable"}


def _chosen(trainable: Any, model: StoredModel, graph: Graph) -> set[str]:
    """A pattern takes no scalar constant, such as an epsilon, and nothing but floats."""
    variables = _variables_in(graph)
    if trainable is None or (trainable is True and variables):
        return variables & model.trainable()
    if trainable is False:
        return set()
    constants = {node.name for node in graph.all_nodes() if node.op == "Const"} & model.nodes.keys()
    floats = sorted(name for name in variables | constants if model.is_float(name))
    matchable = [name for name in floats if name in variables or model.value(name).ndim]
    if trainable is True or callable(trainable):
        return {name for name in matchable if trainable is True or trainable(name)}
    patterns = [trainable] if isinstance(trainable, str) else trainable
    if not isinstance(patterns, Collection) or not all(isinstance(p, str) for p in patterns):
        raise checks.BadType(
            f"trainable must be names, a function or a bool, got {trainable!r:.80}."
        )
    chosen: set[str] = set()
    for pattern in (pattern.removesuffix(":0") for pattern in patterns):
        is_name = pattern in variables or pattern in floats
        matches = (
            [pattern] if is_name else [n for n in matchable if fnmatch.fnmatchcase(n, pattern)]
        )
        if not matches:
            raise checks.BadValue(
                f"trainable must name variables or float constants that the outputs need, got "
                f"{pattern!r}.{cuts.similar(pattern, floats) or f' Some are {matchable[:12]}.'}"
            )
        chosen.update(matches)
    return chosen


def _by_keywords(positional: Apply, keywords: Sequence[str], defaults: Mapping[str, Any]) -> Apply:
    @checks.public
    def apply(
        variables: Variables, /, *args: Any, key: jax.Array | None = None, **kwargs: Any
    ) -> tuple[Any, Variables]:
        """Runs the signature. Returns its dict, and the variables as it left them.

        The inputs may also come as one dict, which lets one of them be called "key".
        """
        if len(args) == 1 and isinstance(args[0], Mapping):
            kwargs, args = {**args[0], **kwargs}, args[1:]
        elif len(args) == len(keywords) == 1 and not kwargs:
            kwargs, args = {keywords[0]: args[0]}, args[1:]
        elif "key" in keywords and key is not None:
            key, kwargs = None, {**kwargs, "key": key}
        inputs = {**defaults, **kwargs}
        if args or inputs.keys() != {*keywords}:
            raise checks.BadValue(
                f"the signature takes the keywords {list(keywords)}, got {sorted(kwargs)}"
                + f" and {len(args)} positional arguments" * bool(args)
                + "."
            )
        return positional(variables, *(inputs[keyword] for keyword in keywords), key=key)

    return apply
