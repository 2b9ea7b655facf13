"""Takes a recurrent layer's products out of its loop, where they are not of the state.

The inputs of all steps are multiplied at once beforehand. So are the states and their gradients
afterwards, which the loop would add to the weights' gradient at each step.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._jax import jaxprs, tracing
from tfgrads._jax.bodies import called_again, parts_of_scan
from tfgrads._jax.calls import as_one_step
from tfgrads._jax.editor import Graph, Splice
from tfgrads._jax.jaxprs import Equation
from tfgrads._jax.labels import Label, labelled
from tfgrads._transforms.offering import is_plain, only_for_derivatives, report

_FIXED, _OF_INPUT, _OF_STATE = range(3)
_LEAST_WEIGHTS = 2**12
_MOST_ROWS = 64  # A step with more keeps a product busy, and the loop may be there to save memory.


def _products(step: Equation, body: Any) -> tuple[list[Equation], list[tuple[Equation, int]]]:
    """Those of an input by weights, and those of the state with the position of the weights."""
    fixed, carried, _ = parts_of_scan(step, body.jaxpr.invars)
    kinds = dict.fromkeys(body.jaxpr.invars, _OF_INPUT)
    kinds |= dict.fromkeys(fixed, _FIXED) | dict.fromkeys(carried, _OF_STATE)
    of_input, of_state = [], []
    for inner in jaxprs.needed(body.jaxpr):
        each = [_FIXED if jaxprs.is_literal(x) else kinds.get(x, _FIXED) for x in inner.invars]
        kinds |= dict.fromkeys(inner.outvars, max(each, default=_FIXED))
        if inner.primitive.name != "dot_general" or min(each) != _FIXED or max(each) == _FIXED:
            continue
        side = each.index(_FIXED)
        weights, x, y = (
            v.aval for v in (inner.invars[side], inner.invars[1 - side], *inner.outvars)
        )
        is_thin = x.size * y.size <= _MOST_ROWS**2 * weights.size
        if tracing.has_gradient(y) and weights.size >= _LEAST_WEIGHTS and is_thin:
            of_input += [inner] * (max(each) == _OF_INPUT)
            of_state += [(inner, side)] * (max(each) == _OF_STATE)
    return of_input, of_state


def hoisted(graph: Graph, step: Equation) -> Splice | None:
    if step.primitive.name != "scan" or step.effects or graph.is_eager:
        return None
    if not is_plain(*step.invars) or step.params["length"] < 4:
        return None
    body = step.params["jaxpr"]
    of_input, of_state = _products(step, body)
    if not of_state:
        return None
    report("Recurrent layer", [product.invars[side] for product, side in of_state], "hoisted")
    options = {name: step.params[name] for name in ("length", "reverse", "unroll")}

    def values(atoms: Sequence[Any], *arrays: jax.Array) -> list[jax.Array]:
        inner = body.jaxpr
        part = jaxprs.Part(inner.eqns, inner.invars, atoms, inner.constvars, body.consts)
        return jaxprs.evaluate(part, arrays)

    def product(i: int, weights: jax.Array, state: jax.Array) -> jax.Array:
        inner, side = of_state[i]
        return jaxprs.unchanged(inner, (state, weights) if side else (weights, state))[0]

    def one_step(fixed: Any, weights: Any, carry: Any, x: Any, made: Any, nudges: Any) -> Any:
        states, places = [], {id(inner): i for i, (inner, _) in enumerate(of_state)}
        given = {id(inner): y for inner, y in zip(of_input, made)}

        def run(inner: Equation, inputs: list[Any]) -> Sequence[Any]:
            if (i := places.get(id(inner))) is None:
                return [given[id(inner)]] if id(inner) in given else jaxprs.unchanged(inner, inputs)
            states.append(inputs[1 - of_state[i][1]])
            y = product(i, weights[i], states[-1])
            return [y + nudges[i] if nudges else y]

        results = jaxprs.evaluate(body, [*fixed, *carry, *x], run)
        return results[: len(carry)], (results[len(carry) :], states)

    def loop(weights: Any, others: Any, nudges: Any = ()) -> Any:
        """The results, and the states that meet the weights. A nudge is added to such a product."""
        fixed, start, xs, made = others

        def iteration(carry: Any, each: Any) -> Any:
            pruned = functools.partial(jaxprs.pruned_call, one_step, fixed, weights)
            return graph.editor.call(pruned, carry, *each)

        carry, (ys, states) = jax.lax.scan(iteration, start, (xs, made, nudges), **options)
        return [*carry, *ys], states

    def function(*arrays: jax.Array) -> Sequence[jax.Array]:
        fixed, start, xs = parts_of_scan(step, arrays)
        first = [x[0] for x in xs]
        weights = values([inner.invars[side] for inner, side in of_state], *fixed, *start, *first)
        before = functools.partial(values, [inner.outvars[0] for inner in of_input], *fixed, *start)
        made = graph.editor.call(jax.vmap(before), *xs) if of_input else []
        leaves, tree = jax.tree.flatten((fixed, start, xs, made))

        @jax.custom_jvp
        def whole(weights: Any, leaves: Any) -> list[jax.Array]:
            return as_one_step(
                "Recurrent",
                lambda *x: loop(x[: len(weights)], jax.tree.unflatten(tree, x[len(weights) :]))[0],
                *weights,
                *leaves,
            )

        def rule(primals: Any, tangents: Any) -> Any:
            (weights, leaves), is_zero = primals, tracing.is_symbolic_zero
            moving = [i for i, tangent in enumerate(tangents[1]) if not is_zero(tangent)]
            types = [inner.outvars[0].aval for inner, _ in of_state]
            nudges = [
                jnp.broadcast_to(tracing.zeros(y), (options["length"], *y.shape)) for y in types
            ]

            def nudged(values: Any, nudges: Any) -> Any:
                return loop(
                    weights,
                    jax.tree.unflatten(tree, tracing.replaced(leaves, moving, values)),
                    nudges,
                )

            results, push, states = jax.linearize(
                nudged, [leaves[i] for i in moving], nudges, has_aux=True
            )
            for i, tangent in enumerate(tangents[0]):
                if not is_zero(tangent):
                    each = jax.vmap(functools.partial(product, i), (None, 0))
                    nudges[i] = graph.editor.call(each, tangent, states[i])
            results = labelled(Label("Recurrent"), results, [*weights, *leaves])
            return results, push([tangents[1][i] for i in moving], nudges)

        whole.defjvp(rule, symbolic_zeros=True)
        return whole(weights, leaves)

    def original(arrays: Sequence[jax.Array]) -> Sequence[jax.Array]:
        return called_again(step, graph.editor.edited_params(step) or step.params, *arrays)

    return Splice.of(step, only_for_derivatives(original, function))
