"""Finds attention that is made of our own ops, as an imported graph's is.

Their gradients are the true ones, so the steps inside them can be read like any others.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax

from tfgrads._core import registry
from tfgrads._jax import jaxprs, tracing
from tfgrads._jax.editor import Editor, Graph, Splice
from tfgrads._jax.jaxprs import Equation
from tfgrads._jax.labels import label_of
from tfgrads._transforms.patterns.attention.reading import tiled

_PRODUCTS = {"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "Einsum"}
_BETWEEN = {
    *("Softmax", "Add", "AddV2", "Sub", "Mul", "RealDiv", "Tanh", "Select", "SelectV2", "Cast"),
    *("Identity", "Reshape", "Transpose", "ExpandDims", "BroadcastTo", "Fill"),
}
_EDITOR = Editor(tiled)


def _type_of(step: Equation | None) -> str:
    """That of an op which has the gradient that we gave it."""
    label = step and not step.effects and label_of(step)
    if not label or not label.dynamic or label.type not in _PRODUCTS | _BETWEEN:
        return ""
    return label.type if registry.is_builtin(registry.get_gradient_function(label.type)) else ""


def _can_open(step: Equation | None) -> bool:
    """A mask has no gradient to lose."""
    if step is None or step.effects or not label_of(step):
        return False
    is_mask = not any(tracing.has_gradient(y.aval) for y in step.outvars)
    return is_mask or _type_of(step) in _BETWEEN


def _opened(step: Equation, inputs: list[Any]) -> Sequence[Any]:
    label = label_of(step)
    if label and label.type == "Softmax":
        return [jax.nn.softmax(inputs[0])]
    if label:
        body = step.params.get("call_jaxpr") or step.params["jaxpr"]
        return jaxprs.evaluate(body, inputs, _opened)
    call = step.params.get("call")
    return call(*inputs) if hasattr(call, "label") else jaxprs.unchanged(step, inputs)


def _ends(graph: Graph, atom: Any) -> tuple[list[Any], bool]:
    """The variables from which this one is made, back to a product, and if that is by a softmax."""
    ends, types, pending, seen = [], set(), jaxprs.variables([atom]), set()
    while pending:
        if (variable := pending.pop()) in seen:
            continue
        seen.add(variable)
        step: Equation = graph.maker(variable)
        types.add(_type_of(step))
        if _can_open(step):
            pending += jaxprs.variables(step.invars)
        else:
            ends += jaxprs.variables(step.invars) if _type_of(step) in _PRODUCTS else [variable]
    return ends, "Softmax" in types and not types.isdisjoint(_PRODUCTS)


def tiled_ops(graph: Graph, last: Equation) -> Splice | None:
    if _type_of(last) not in _PRODUCTS or len(last.invars) != 2 or graph.is_eager:
        return None
    for weights, values in (last.invars, last.invars[::-1]):
        ends, is_attention = _ends(graph, weights)
        if is_attention:
            return _splice(graph, last, [*dict.fromkeys([*ends, *jaxprs.variables([values])])])
    return None


def _splice(graph: Graph, last: Equation, ends: Sequence[Any]) -> Splice | None:
    steps, own = graph.feeding([last], ends), graph.only_feeding([last], ends)
    if not all(any(step is x for x in own) for step in steps if _type_of(step) == "Softmax"):
        return None
    inputs = [v for v in ends if graph.given(v) is None]
    plain = functools.partial(jaxprs.evaluate, graph.part(inputs, last.outvars), step=_opened)
    traced = jax.make_jaxpr(lambda *arrays: _EDITOR.call(plain, arrays))(*(v.aval for v in inputs))
    labels = map(label_of, jaxprs.all_equations(traced.eqns))
    if not any(label and label.type == "Attention" for label in labels):
        return None
    return Splice(own, inputs, last.outvars, jaxprs.jaxpr_as_fun(traced))
