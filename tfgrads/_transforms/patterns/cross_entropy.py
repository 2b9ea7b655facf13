"""Finds cross-entropy with integer labels, and perhaps the projection that makes its logits."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._jax import jaxprs
from tfgrads._jax.editor import Graph, Splice
from tfgrads._jax.jaxprs import Equation
from tfgrads._ops.nn.linear_cross_entropy.functions import linear_cross_entropy
from tfgrads._ops.nn.linear_cross_entropy.reference import Layer
from tfgrads._ops.nn.linear_cross_entropy.weighted import weighted, weighted_loss
from tfgrads._ops.nn.sparse_cross_entropy.ops import sparse_cross_entropy_op
from tfgrads._transforms.offering import is_plain, report
from tfgrads._transforms.terms import FLOATS, Reader, Split, labelled

LEAST_LOGITS = 2**14
# With fewer tokens or classes, or more features, XLA's products gain more than the logits cost.
LEAST_TOKENS, LEAST_CLASSES, _MOST_FEATURES = 1024, 4096, 1024


class _Loss(NamedTuple):
    """Optax's log-sum-exp less the label's logit, or else the label's log-probability."""

    logits: Any
    labels: Any
    is_optaxs: bool


class _Weighting(NamedTuple):
    """A step that multiplies the losses by `shares`, or picks them by it, or by its negation."""

    losses: Any
    shares: Any
    is_negated: bool = False

    def of_tokens(self, shares: jax.Array, shape: Sequence[int]) -> jax.Array:
        shares = jnp.broadcast_to(shares, self.losses.aval.shape).reshape(shape)
        return ~shares if self.is_negated else shares


def _is_call(step: Equation | None, function: Callable[..., Any], name: str) -> bool:
    """Whether it is the jit that `function` would leave, with the very same options."""
    if step is None or step.params.get("name") != name or not is_plain(*step.invars):
        return False
    made = jax.make_jaxpr(function)(*(x.aval for x in jaxprs.variables(step.invars))).eqns[-1]
    return str(made.params.get("jaxpr")) == str(step.params["jaxpr"])


def _is_pick(step: Equation | None) -> bool:
    if step is None or len(step.invars) != 2 or len(jaxprs.variables(step.invars)) != 2:
        return False
    x, labels = (atom.aval for atom in step.invars)
    suits = step.primitive.name == "jit" and x.ndim and labels.shape == (*x.shape[:-1], 1)
    return suits and _is_call(
        step, lambda *x: jnp.take_along_axis(x[0], x[1], -1), "take_along_axis"
    )


def _behind_reshapes(graph: Graph, step: Equation | None) -> Equation | None:
    def drops_an_axis(step: Equation) -> bool:
        if step.primitive.name in ("squeeze", "reshape", "slice"):
            return step.invars[0].aval.size == step.outvars[0].aval.size and not (
                step.primitive.name == "reshape" and step.params["dimensions"]
            )
        is_last = step.primitive.name == "jit" and step.invars[0].aval.shape[-1:] == (1,)
        is_first = is_last and len(step.invars) == 2 and graph.given(step.invars[1]) == 0
        return is_first and _is_call(step, lambda x: x.take(0, -1), "_take")

    while step is not None and step.invars and drops_an_axis(step):
        step = graph.sole_source(step.invars[0])
    return step


def _is_logsumexp(graph: Graph, atom: Any, x: Any) -> bool:
    """Whether it is log Σ exp(x - m) + m along the last axis, for any m of each row."""
    sizes, axes = labelled(x.aval.shape)
    try:
        term = Reader(graph, sizes, {x.aval.ndim - 1}, stop=x).read(atom, axes[:-1])
    except Split:
        return False
    if term.kind != "add":
        return False
    inner, shift = term.operands
    for kind in ("log", "abs", "reduce_sum", "exp"):
        if inner.kind != kind and kind != "abs":
            return False
        inner = inner.operands[0] if inner.kind == kind else inner
        while inner.kind == "convert_element_type" and inner.dtype in FLOATS:
            inner = inner.operands[0]
    is_shifted = inner.kind == "sub" and inner.operands[1] is shift
    return is_shifted and inner.operands[0].value is x and inner.operands[0].axes == axes


def _loss_at(graph: Graph, step: Equation | None) -> _Loss | None:
    if step is not None and _is_pick(step):
        source = graph.sole_source(step.invars[0])
        if source and _is_call(source, jax.nn.log_softmax, "log_softmax"):
            return _Loss(source.invars[0], step.invars[1], False)
    if step is None or step.primitive.name != "sub":
        return None
    pick = _behind_reshapes(graph, graph.sole_source(step.invars[1]))
    if pick is None or not _is_pick(pick):
        return None
    x, labels = pick.invars
    are_rows = all(atom.aval.shape == x.aval.shape[:-1] for atom in step.invars)
    return _Loss(x, labels, True) if are_rows and _is_logsumexp(graph, step.invars[0], x) else None


def _weightings(step: Equation) -> Iterator[_Weighting]:
    """The ways in which it could be one."""
    if step.primitive.name == "mul":
        yield from (_Weighting(*atoms) for atoms in (step.invars, step.invars[::-1]))
    elif step.params.get("name") == "_where" and len(jaxprs.variables(step.invars)) == 2:
        mask, *sides = step.invars
        for is_negated, (losses, fill) in zip((False, True), (sides, sides[::-1])):
            is_zero = jaxprs.is_literal(fill) and not fill.aval.shape and fill.val == 0
            where = functools.partial(_picked, fill, is_negated)
            if is_zero and mask.aval.dtype == bool and _is_call(step, where, "_where"):
                yield _Weighting(losses, mask, is_negated)


def _picked(fill: Any, is_negated: bool, mask: jax.Array, x: jax.Array) -> jax.Array:
    return jnp.where(mask, fill.val, x) if is_negated else jnp.where(mask, x, fill.val)


def _projection(graph: Graph, logits: Any) -> tuple[Equation, list[Any]] | None:
    """The product that makes the logits, and its inputs, weights and perhaps biases."""
    classes, step, biases = logits.aval.shape[-1], graph.maker(logits), list[Any]()
    while step is not None and step.outvars[0].aval.shape[-1:] == (classes,):
        if step.primitive.name == "dot_general":
            (summed, batch), (x, weights) = step.params["dimension_numbers"], step.invars
            is_dense = not batch[0] and weights.aval.ndim == 2 and summed[0] == (x.aval.ndim - 1,)
            arrays = [x, weights, *biases]
            are_floats = all(atom.aval.dtype == np.float32 for atom in (*arrays, logits))
            return (step, arrays) if is_dense and are_floats else None
        if step.primitive.name == "add" and not biases:
            biases = [step.invars[1]]
            if biases[0].aval.shape[-1:] != (classes,) or biases[0].aval.size != classes:
                return None
        elif step.primitive.name != "reshape" or step.params["dimensions"]:
            return None
        step = graph.sole_source(step.invars[0])
    return None


def _repays_fusing(graph: Graph, last: Equation, loss: _Loss, product: Any, inputs: Any) -> bool:
    """For a sum the forward pass makes the gradients. Other losses would make the logits twice."""
    tokens, classes = loss.labels.aval.size, loss.logits.aval.shape[-1]
    suits = tokens >= LEAST_TOKENS and classes >= LEAST_CLASSES
    is_private = any(step is product for step in graph.only_feeding([last], inputs))
    return suits and is_private and product.invars[0].aval.shape[-1] <= _MOST_FEATURES


def _splice(
    graph: Graph,
    last: Equation,
    loss: _Loss,
    is_summed: bool,
    sign: int = 1,
    weighting: _Weighting | None = None,
) -> Splice | None:
    logits, result = loss.logits.aval, last.outvars[0].aval
    product: Any
    product, layer = _projection(graph, loss.logits) or (None, [])
    inputs = [loss.labels, *(layer if is_summed else [loss.logits])]
    inputs += [weighting.shares] if weighting else []
    if is_summed and not (product and _repays_fusing(graph, last, loss, product, inputs)):
        return None
    if logits.dtype not in FLOATS or logits.size < LEAST_LOGITS or logits.shape[-1] < 2:
        reason = f"it needs float32 or bfloat16 logits, and gains only from {LEAST_LOGITS:,}"
        report("Cross-entropy", [loss.logits], reason=reason)
        return None

    def spoiled(is_valid: jax.Array, first: jax.Array) -> jax.Array:
        """Under a bad label, optax's log-sum-exp keeps its gradient, and no logit gets another."""
        return jnp.where(is_valid, 0, jnp.nan + (first if loss.is_optaxs else 0))

    def of_logits(labels: jax.Array, is_valid: jax.Array, x: jax.Array) -> jax.Array:
        losses = sparse_cross_entropy_op(x, jnp.where(is_valid, labels, 0)).loss
        losses = losses if loss.is_optaxs else -jnp.where(is_valid, losses, 0)
        return losses + spoiled(is_valid, x[..., 0])

    def of_layer(labels: Any, is_valid: Any, x: Any, weights: Any, *others: Any) -> jax.Array:
        table = weights if product.params["dimension_numbers"][0][1] == (1,) else weights.T
        bias = others[0].ravel() if len(layer) == 3 else None
        spoilage = spoiled(is_valid, x @ table[0] + (0 if bias is None else bias[0]))
        safe = jnp.where(is_valid, labels, 0 if loss.is_optaxs else -1)
        if weighting:
            shares = weighting.of_tokens(others[-1], labels.shape)
            whole = Layer(x, table, jnp.zeros(0, table.dtype) if bias is None else bias)
            total, spoilage = weighted_loss(whole, safe, shares), weighted(spoilage, shares)
        else:
            total = linear_cross_entropy(safe, x, table, bias, ignore_index=-1, reduction="sum")
        return (total if loss.is_optaxs else -total) + spoilage.sum()

    def function(labels: jax.Array, x: jax.Array, *others: jax.Array) -> Sequence[jax.Array]:
        """As in JAX, a negative label counts from the end, and one out of range gives NaN."""
        classes = logits.shape[-1]
        labels = labels.reshape(x.shape[:-1]).astype(jnp.promote_types(labels.dtype, np.int32))
        labels = jnp.where(labels < 0, labels + classes, labels)
        arrays = labels, (labels >= 0) & (labels < classes), x, *others
        total = of_layer(*arrays) if is_summed else of_logits(*arrays[:3])
        return [(sign * total).reshape(result.shape).astype(result.dtype)]

    return Splice(graph.only_feeding([last], inputs), inputs, last.outvars, function)


def summed(graph: Graph, last: Equation) -> Splice | None:
    def behind(atom: Any, sign: int, weighting: _Weighting | None) -> Splice | None:
        step = _behind_reshapes(graph, graph.sole_source(atom))
        if step is None:
            return None
        if step.primitive.name == "neg":
            return behind(step.invars[0], -sign, weighting)
        for way in () if weighting else _weightings(step):
            is_whole = way.losses.aval.shape == step.outvars[0].aval.shape
            if is_whole and (splice := behind(way.losses, sign, way)):
                return splice
        loss = _loss_at(graph, step)
        return loss and _splice(graph, last, loss, True, sign, weighting)

    is_total = last.primitive.name == "reduce_sum" and not last.outvars[0].aval.shape
    return behind(last.invars[0], 1, None) if is_total else None


def of_each_row(graph: Graph, last: Equation) -> Splice | None:
    loss = _loss_at(graph, last)
    return loss and _splice(graph, last, loss, is_summed=False)
