"""Reads the steps behind a variable as a formula, whatever their layout and their jits.

Each axis of that variable gets a label. Broadcasts, transposes and reshapes only move labels about,
so they leave no term, and two spellings of one formula read alike.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.constants import computed
from tfgrads._jax import jaxprs, tracing
from tfgrads._jax.editor import Graph
from tfgrads._jax.jaxprs import Equation
from tfgrads._ops._common.numerics import widened
from tfgrads._transforms.recognition import readable_body

# The labels of each axis, outermost first. A size of 1 has none.
Axes = tuple[tuple[int, ...], ...]
DEPTH = -1  # The label along which a product sums.
FLOATS = (np.dtype(np.float32), np.dtype(jnp.bfloat16))

_ELEMENTWISE = {
    *("add", "sub", "mul", "div", "rem", "neg", "max", "min", "abs", "sign", "floor", "ceil"),
    *("square", "integer_pow", "pow", "sqrt", "rsqrt", "exp", "exp2", "log", "log1p", "tanh"),
    *("logistic", "erf", "is_finite"),
    *("eq", "ne", "lt", "le", "gt", "ge", "and", "or", "xor", "not"),
    *("select_n", "clamp", "shift_right_logical", "stop_gradient"),
    *("convert_element_type", "bitcast_convert_type"),
}
_DEEPEST = 48


@dataclasses.dataclass(frozen=True, eq=False)
class Term:
    """A step of the formula, or one of its ends.

    Attributes:
        kind: A primitive's name, or "number", "input" or "softmax".
        axes: Those of an input or of random bits. For an iota or a reduction, the one axis along
            which it runs.
        value: A number's value, or an input's variable.
    """

    kind: str
    dtype: Any
    operands: tuple["Term", ...] = ()
    axes: Axes = ()
    value: Any = None
    step: Equation = None

    @functools.cached_property
    def labels(self) -> frozenset[int]:
        """Those along which it varies."""
        own = frozenset(label for axis in self.axes for label in axis)
        inner = frozenset().union(*(x.labels for x in self.operands))
        return inner - own if self.kind.startswith("reduce") else (inner | own) - {DEPTH}

    @functools.cached_property
    def parts(self) -> tuple["Term", ...]:
        """Itself and all the terms within it, each once and after its operands."""
        return (*dict.fromkeys(part for x in self.operands for part in x.parts), self)

    @functools.cached_property
    def outline(self) -> tuple[Any, ...]:
        """Equal for terms that are the same function of their inputs."""
        places = {part: i for i, part in enumerate(self.parts)}
        return (
            *(
                (
                    *(part.kind, part.dtype, part.axes, *map(places.get, part.operands)),
                    part.value.tobytes() if part.kind == "number" else None,
                    part.step and (*part.step.params.items(),),
                )
                for part in self.parts
            ),
        )

    def find(self, kind: str) -> list["Term"]:
        return [part for part in self.parts if part.kind == kind]

    def is_number(self, test: Callable[[Any], Any]) -> bool:
        return self.kind == "number" and bool(test(float(self.value)))


class Split(Exception):
    """A reshape cuts the axis of a label in two. Its arguments are the label and the outer size."""


class _Opaque(Exception):
    """A step cannot be read, so what it makes must be an input."""


@dataclasses.dataclass(eq=False)
class _Scope:
    """The body of a call."""

    outer: "_Scope | None"
    call: Equation

    def __post_init__(self) -> None:
        self.body = readable_body(self.call)
        self.makers = {v: step for step in self.body.eqns for v in step.outvars}
        self.passed = dict(zip(self.body.invars, self.call.invars))


class Reader:
    """Reads formulas over labels of these sizes, which are listed outermost first.

    Args:
        summed: The labels along which the formula may reduce.
        stop: A variable to take for an input. Then there are no products, and reshapes may `Split`.
    """

    def __init__(
        self, graph: Graph, sizes: dict[int, int], summed: Collection[int], stop: Any = None
    ) -> None:
        self.graph, self.sizes, self.summed, self.stop = graph, sizes, summed, stop
        self.met: list[tuple[Any, Term]] = []  # The graph's own variables.
        self._terms: dict[Any, Term] = {}
        self._scopes: dict[Any, _Scope] = {}

    def read(self, atom: Any, axes: Axes, scope: _Scope | None = None, depth: int = 0) -> Term:
        atom, scope = _outermost(atom, scope)
        key = id(scope), id(atom), axes
        if key not in self._terms:
            self._terms[key] = term = self._term(atom, axes, scope, depth)
            if scope is None and not jaxprs.is_literal(atom):
                self.met.append((atom, term))
        return self._terms[key]

    def _term(self, atom: Any, axes: Axes, scope: _Scope | None, depth: int) -> Term:
        dtype = atom.aval.dtype
        known = self.graph.given(atom) if scope is None or jaxprs.is_literal(atom) else None
        if known is not None and atom.aval.size == 1 and not _is_key(dtype):
            return Term("number", dtype, value=np.asarray(known, dtype).reshape(()))
        step = None if atom is self.stop or known is not None else self._maker(atom, scope)
        try:
            if step is None or depth > _DEEPEST:
                raise _Opaque
            read = functools.partial(self.read, scope=scope, depth=depth + 1)
            return self._made(step, atom, axes, read, scope)
        except _Opaque:
            if scope is not None:
                raise
            return Term("input", dtype, axes=axes, value=atom)

    def _maker(self, atom: Any, scope: _Scope | None) -> Equation | None:
        return self.graph.maker(atom) if scope is None else scope.makers.get(atom)

    def _made(self, step: Equation, atom: Any, axes: Axes, read: Any, scope: _Scope | None) -> Term:
        kind, params, dtype = step.primitive.name, step.params, atom.aval.dtype
        shapes = [x.aval.shape for x in step.invars]
        if readable_body(step):
            inner = self._scopes.setdefault((id(scope), id(step)), _Scope(scope, step))
            return read(inner.body.outvars[step.outvars.index(atom)], axes, scope=inner)
        if kind in ("squeeze", "copy", "pvary") or (kind == "reshape" and not params["dimensions"]):
            source = step.invars[step.outvars.index(atom)]
            return read(source, self._regrouped(axes, source.aval.shape))
        if kind == "transpose":
            return read(step.invars[0], (*(axes[i] for i in np.argsort(params["permutation"])),))
        if kind == "broadcast_in_dim" and len(shapes) == 1:
            kept = [axes[i] for i in params["broadcast_dimensions"]]
            return read(step.invars[0], _within(kept, shapes[0]))
        if kind == "iota" and dtype.itemsize >= 4:
            return Term(kind, dtype, axes=(axes[params["dimension"]],))
        if kind in ("reduce_sum", "reduce_max"):
            return self._reduction(step, axes, read)
        if kind == "dot_general" and self.stop is None:
            return self._product(step, axes, scope)
        if kind == "random_bits" and _is_threefry(step):
            return Term(kind, dtype, (self._input(step.invars[0], (), scope),), axes)
        if kind == "bitcast_convert_type" and {
            dtype.itemsize,
            step.invars[0].aval.dtype.itemsize,
        } != {4}:
            raise _Opaque
        if kind not in _ELEMENTWISE:
            raise _Opaque
        return _simplified(step, [read(x, _within(axes, x.aval.shape)) for x in step.invars])

    def _input(self, atom: Any, axes: Axes, scope: _Scope | None) -> Term:
        atom, scope = _outermost(atom, scope)
        if scope is not None:
            raise _Opaque
        return Term("input", atom.aval.dtype, axes=axes, value=atom)

    def _regrouped(self, axes: Sequence[Sequence[int]], shape: Sequence[int]) -> Axes:
        labels, grouped = [label for axis in axes for label in axis], []
        for size in shape:
            axis: list[int] = []
            while size > 1 and labels and size % self.sizes[labels[0]] == 0:
                size //= self.sizes[labels[0]]
                axis.append(labels.pop(0))
            if size > 1 and labels and self.stop is not None and self.sizes[labels[0]] % size == 0:
                raise Split(labels[0], size)
            if size != 1:
                raise _Opaque
            grouped.append((*axis,))
        if labels:
            raise _Opaque
        return (*grouped,)

    def _reduction(self, step: Equation, axes: Axes, read: Any) -> Term:
        shape, reduced = step.invars[0].aval.shape, sorted(step.params["axes"])
        kept = {label for axis in axes for label in axis}
        gone = (*(label for label in self.sizes if label in self.summed and label not in kept),)
        inner, outer = iter(self._regrouped([gone], [shape[i] for i in reduced])), iter(axes)
        whole = (*(next(inner if i in reduced else outer) for i in range(len(shape))),)
        operand = read(step.invars[0], whole)
        if not gone or not operand.labels.issuperset(gone):
            raise _Opaque
        return Term(step.primitive.name, step.outvars[0].aval.dtype, (operand,), (gone,))

    def _product(self, step: Equation, axes: Axes, scope: _Scope | None) -> Term:
        (summed, batch), dtypes = (
            step.params["dimension_numbers"],
            [x.aval.dtype for x in step.invars],
        )
        is_whole = sum(map(len, axes)) == len(self.sizes)
        if len(summed[0]) != 1 or not is_whole or not {*dtypes} <= {*FLOATS}:
            raise _Opaque
        free, factors = iter(axes[len(batch[0]) :]), []
        for atom, (depth,), shared in zip(step.invars, summed, batch):
            known = {depth: (DEPTH,), **dict(zip(shared, axes))}
            own = (*(known[i] if i in known else next(free) for i in range(atom.aval.ndim)),)
            factors.append(self._input(atom, own, scope))
        return Term("dot_general", step.outvars[0].aval.dtype, (*factors,))


def _outermost(atom: Any, scope: _Scope | None) -> tuple[Any, _Scope | None]:
    while scope is not None and not jaxprs.is_literal(atom) and atom in scope.passed:
        atom, scope = scope.passed[atom], scope.outer
    return atom, None if jaxprs.is_literal(atom) else scope


def _within(axes: Sequence[tuple[int, ...]], shape: Sequence[int]) -> Axes:
    """The axes of an operand that broadcasts."""
    return (*(axis if size != 1 else () for axis, size in zip(axes, shape)),)


def _is_key(dtype: Any) -> bool:
    return jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key)


def _is_threefry(step: Equation) -> bool:
    """Whether each of these bits follows from the key and its own position."""
    key, is_short = step.invars[0].aval, math.prod(step.params["shape"]) < 2**32
    is_plain = str(key.dtype) == "key<fry>" and not key.shape and step.params["bit_width"] == 32
    return is_plain and is_short and jax.threefry_partitionable.value


def _simplified(step: Equation, operands: Sequence[Term]) -> Term:
    kind, dtype = step.primitive.name, step.outvars[0].aval.dtype
    if all(x.kind == "number" for x in operands):
        (value,) = computed(lambda: jaxprs.unchanged(step, [x.value for x in operands]))
        return Term("number", dtype, value=np.asarray(value))
    if kind == "select_n" and operands[0].kind == "number":
        return operands[1 + int(operands[0].value)]
    is_recast = kind == "convert_element_type" and {dtype, operands[0].dtype} <= {*FLOATS}
    if is_recast and operands[0].find("dot_general"):  # What follows a product is float32.
        return operands[0]
    if kind == "div" and (logits := _logits_of(*operands)):
        return Term("softmax", dtype, (logits,), operands[1].axes)
    return Term(kind, dtype, (*operands,), step=step)


def _logits_of(terms: Term, total: Term) -> Term | None:
    """x, if these are exp(x - max(x)) and its sum."""
    if total.kind != "reduce_sum" or total.operands[0] is not terms or terms.kind != "exp":
        return None
    if terms.operands[0].kind != "sub":
        return None
    logits, largest = terms.operands[0].operands
    while largest.kind == "stop_gradient" or (
        largest.kind == "max" and largest.operands[0].is_number(np.isneginf)
    ):
        largest = largest.operands[-1]
    is_own = largest.kind == "reduce_max" and largest.operands[0] is logits
    return logits if is_own and largest.axes == total.axes else None


def labelled(shape: Sequence[int]) -> tuple[dict[int, int], Axes]:
    """The sizes and axes of an array, each of whose axes is labelled with its number."""
    sizes = {axis: size for axis, size in enumerate(shape) if size != 1}
    return sizes, (*((axis,) * (axis in sizes) for axis in range(len(shape))),)


def arranged(
    x: Any, axes: Axes, sizes: dict[int, int], wanted: Sequence[Sequence[int]]
) -> jax.Array:
    """x with the wanted labels along each axis, or those of them that it has."""
    own = [label for axis in axes for label in axis]
    order = [own.index(label) for axis in wanted for label in axis if label in own]
    shape = [math.prod(sizes[label] for label in axis if label in own) for axis in wanted]
    return x.reshape([sizes[label] for label in own]).transpose(order).reshape(shape)


def evaluated(term: Term, special: Callable[..., Any]) -> Any:
    """Runs the elementwise steps. `special` gets each other term, and then its operands' values.

    The values are scalars or have one rank. What follows from a product is float32.
    """
    values: dict[Term, Any] = {}
    for part in _outside_products(term):
        operands = [] if part.kind == "dot_general" else [values[x] for x in part.operands]
        if part.kind == "number":
            values[part] = part.value
        elif part.step is None:
            values[part] = special(part, *operands)
        else:
            operands = [*map(widened, operands)] if part.find("dot_general") else operands
            if part.kind in ("select_n", "clamp"):
                operands = jnp.broadcast_arrays(*operands)
            varying = frozenset().union(*(tracing.varying_axes(jax.typeof(x)) for x in operands))
            operands = [tracing.vary_over(x, varying) for x in operands]
            (values[part],) = jaxprs.unchanged(part.step, operands)
    return values[term]


def _outside_products(term: Term) -> Iterator[Term]:
    factors = {x for product in term.find("dot_general") for x in product.operands}
    return (part for part in term.parts if part not in factors)
