"""Finds weights that come from one product through a softmax, and go into a second product."""

import functools
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._jax.editor import Graph, Splice
from tfgrads._jax.jaxprs import Equation
from tfgrads._transforms.offering import LeftAlone, check_compiled, is_plain, report
from tfgrads._transforms.patterns.attention import tiles
from tfgrads._transforms.patterns.attention.formula import Formula
from tfgrads._transforms.patterns.attention.masks import Mask
from tfgrads._transforms.terms import DEPTH, FLOATS, Axes, Reader, Term, arranged, labelled

LEAST_SCORES = 2**19  # Fewer stay in the cache as they are.
LEAST_SIDE = 32
_MOST_COPIES = 32  # Of keys or values that several groups share.
_made: weakref.WeakKeyDictionary[Graph, dict[Any, Any]] = weakref.WeakKeyDictionary()


def tiled(graph: Graph, last: Equation) -> Splice | None:
    if last.primitive.name != "dot_general" or not is_plain(*last.invars):
        return None
    summed = last.params["dimension_numbers"][0]
    for side, atom in enumerate(last.invars if len(summed[0]) == 1 else ()):
        (sizes, axes), (key,) = labelled(atom.aval.shape), summed[side]
        reader = Reader(graph, sizes, {key})
        if key in sizes and _is_normalised(weights := reader.read(atom, axes)):
            try:
                return _splice(reader, last, side, _formula(weights, sizes, key))
            except LeftAlone as reason:
                report("Attention", [atom], reason=reason)
    return None


def _is_normalised(weights: Term) -> bool:
    """Whether it divides exponentials by their sum."""
    totals = [x.operands[1] for x in weights.find("div")]
    sums = [part for total in totals for part in total.find("reduce_sum")]
    return bool(weights.find("softmax")) or any(x.find("exp") for x in sums if x.axes)


def _formula(weights: Term, sizes: dict[int, int], key: int) -> Formula:
    products = weights.find("dot_general")
    if len(products) != 1:
        raise LeftAlone("its scores must come from one product, in float32 or bfloat16")
    if not all(
        x.dtype in FLOATS or x.dtype == bool for x in weights.parts if x.find("dot_general")
    ):
        raise LeftAlone("its scores must stay in float32 or bfloat16")
    queries, keys = sorted(products[0].operands, key=lambda x: key in x.labels)
    if key in queries.labels or not (rows := queries.labels - keys.labels):
        raise LeftAlone("it has only one query for each set of keys")
    row = max(sorted(rows), key=sizes.__getitem__)
    return Formula(weights, sizes, (*(x for x in sizes if x not in (row, key)),), row, key)


def _splice(reader: Reader, last: Equation, side: int, formula: Formula) -> Splice:
    graph, (summed, batch) = reader.graph, last.params["dimension_numbers"]
    atom, result = last.invars[1 - side], last.outvars[0].aval
    own = labelled(last.invars[side].aval.shape)[1]
    known = {summed[1 - side][0]: (formula.key,)}
    known |= {axis: own[other] for axis, other in zip(batch[1 - side], batch[side])}
    # The values' other axes get labels of their own, which together are their depth.
    axes = (*(known.get(i, (len(own) + i,)) for i in range(atom.aval.ndim)),)
    depth = {len(own) + i: size for i, size in enumerate(atom.aval.shape) if i not in known}
    queries, keys = sorted(formula.product.operands, key=lambda x: formula.key in x.labels)
    factors = queries, keys, Term("input", atom.aval.dtype, axes=axes, value=atom)
    inputs = [x.value for x in (*factors, *formula.sides)]
    steps = graph.only_feeding([last], inputs)
    _check(reader, formula, factors, steps)
    attention = _shared(graph, formula)
    free = [[x for i, x in enumerate(each) if i not in (*summed[j], *batch[j])]
        for j, each in enumerate((own, axes) if side == 0 else (axes, own))]  # fmt: skip
    wanted = [*(own[i] for i in batch[side]), *free[0], *free[1]]
    sizes = formula.sizes | depth

    def function(*arrays: jax.Array) -> Sequence[jax.Array]:
        depths = [DEPTH], [DEPTH], [*depth]
        lengths = formula.row, formula.key, formula.key
        heads = [
            _by_group(formula, x, term.axes, sizes, [[length], inner])
            for x, term, length, inner in zip(arrays, factors, lengths, depths)
        ]
        sides = [_side(formula, term, x) for term, x in zip(formula.sides, arrays[3:])]
        y = attention(*heads, *sides)
        made = formula.groups, (formula.row,), (*depth,)
        return [arranged(y, made, sizes, wanted).astype(result.dtype)]

    return Splice(steps, inputs, last.outvars, function)


def _shared(graph: Graph, formula: Formula) -> Callable[..., jax.Array]:
    """One function for all the layers that are alike, so that it is traced and lowered once."""
    mask, made = Mask(graph, formula), _made.setdefault(graph, {})
    key = formula.weights.outline, *formula.sizes.items(), formula.row, mask.known_inputs
    if key not in made:
        made[key] = jax.jit(functools.partial(tiles.attention, mask, tiles.bands_of(mask)))
    return made[key]


def _check(reader: Reader, formula: Formula, factors: Sequence[Term], steps: Sequence[Any]) -> None:
    check_compiled(reader.graph)
    made = {v for step in steps for v in step.outvars}
    if not made.issuperset(
        v for v, term in reader.met if term.find("dot_general") and term in formula.weights.parts
    ):
        raise LeftAlone("something else reads its scores or its weights")
    if factors[2].dtype not in FLOATS or formula.row in factors[2].labels:
        raise LeftAlone("its values must be float32 or bfloat16, and the same for all queries")
    if math.prod(formula.shape) < LEAST_SCORES or min(formula.shape[1:]) < LEAST_SIDE:
        raise LeftAlone(f"it gains only from {LEAST_SCORES:,} scores, and {LEAST_SIDE} a side")
    for x in factors:
        if math.prod(formula.sizes[n] for n in formula.groups if n not in x.labels) > _MOST_COPIES:
            raise LeftAlone("too many of its examples share their keys or values")


def _by_group(formula: Formula, x: jax.Array, axes: Axes, sizes: dict[int, int], inner: Any) -> Any:
    """[groups, length, depth] in float32, with a copy for each group that shares it."""
    sizes = sizes | {DEPTH: x.shape[axes.index((DEPTH,))]} if (DEPTH,) in axes else sizes
    x = arranged(x, axes, sizes, [*([label] for label in formula.groups), *inner])
    for axis, label in enumerate(formula.groups):  # A broadcast's gradient would be a slow sum.
        x = jnp.concatenate([x] * (sizes[label] // x.shape[axis]), axis)
    return x.reshape(-1, *x.shape[-2:]).astype(np.float32)


def _side(formula: Formula, term: Term, x: jax.Array) -> jax.Array:
    if jax.dtypes.issubdtype(x.dtype, jax.dtypes.prng_key):
        return jax.random.key_data(x)
    return arranged(x, term.axes, formula.sizes, [formula.groups, [formula.row], [formula.key]])
