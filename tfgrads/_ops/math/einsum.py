"""Contractions by labelled axes: `einsum` and `tensordot`."""

from __future__ import annotations

import collections
import re
import string
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import builtin_op
from tfgrads._core.arguments import TensorLike, as_arrays, checks, freeze
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import common_shape, reduction_axes

_REST = "."  # Stands for an ellipsis, so that every label is one character.
_TERM = re.compile(r"[^.]*(\.\.\.)?[^.]*")
_SEARCHES = ("greedy", "optimal", "branch-2", "branch-all", "auto")


def _parse(equation: str, count: int) -> tuple[list[str], str]:
    """The labels of each input, and of the output."""
    if not isinstance(equation, str) or equation.count("->") != 1:
        raise checks.BadValue(f"equation must be a string with one '->', got {equation!r}.")
    left, right = equation.split("->")
    terms = [*left.split(","), right]
    if len(terms) != count + 1:
        raise checks.BadValue(f"equation {equation!r} needs {len(terms) - 1} inputs, got {count}.")
    if not all(map(_TERM.fullmatch, terms)):
        raise checks.BadValue(f"each term of equation may hold one '...', got {equation!r}.")
    *terms, output = (term.replace("...", _REST) for term in terms)
    if unknown := sorted(set(output) - {_REST, *"".join(terms)}):
        raise checks.BadValue(f"the output labels {unknown} must label an input in {equation!r}.")
    return terms, output


def _check_shapes(inputs: dict[str, jax.Array], terms: Sequence[str], output: str) -> None:
    sizes: dict[str, int] = {}
    rests = {}
    for (argument, x), term in zip(inputs.items(), terms):
        before, rest, after = term.partition(_REST)
        described = f"{argument}, labelled {term.replace(_REST, '...')!r},"
        (checks.min_rank if rest else checks.rank)(described, x, len(before + after))
        start, stop = len(before), x.ndim - len(after)
        rests[f"{argument}'s '...'"] = x.shape[start:stop]
        for label, size in zip(before + after, x.shape[:start] + x.shape[stop:]):
            if sizes.setdefault(label, size) != size:
                raise checks.BadValue(
                    f"{described} must have size {sizes[label]} at {label!r}, got shape {x.shape}."
                )
    if (shape := common_shape(**rests)) and _REST not in output:
        raise checks.BadValue(f"the output needs a '...' for the broadcast axes {shape}.")


def _in_letters(terms: Sequence[str], output: str) -> str:
    """The equation as JAX wants it. The op takes any character as a label."""
    labels = sorted(set("".join(terms)) - {_REST})
    if len(labels) > len(string.ascii_letters):
        raise checks.BadValue(f"equation may use 52 labels, got {len(labels)}.")
    table = str.maketrans(dict(zip(labels, string.ascii_letters)) | {_REST: "..."})
    return f"{','.join(t.translate(table) for t in terms)}->{output.translate(table)}"


def _on_diagonals(y: jax.Array, output: str) -> jax.Array:
    """Adds an axis for each repeat of an output label, and puts `y` on the diagonal."""
    labels = output.replace(_REST, _REST * (y.ndim - len(set(output)) + 1))
    for axis, label in enumerate(labels):
        first = labels.index(label)
        if label != _REST and first < axis:
            y = jnp.expand_dims(y, axis)
            shape = [y.shape[first] if i in (first, axis) else 1 for i in range(y.ndim)]
            y = jnp.where(jnp.eye(y.shape[first], dtype=bool).reshape(shape), y, 0)
    return y


@builtin_op("Einsum", list_inputs=("inputs",), multilinear=True, gradient="derived")
def einsum_op(inputs: Sequence[jax.Array], *, equation: str) -> jax.Array:
    """Multiplies the inputs, and sums over each label that the equation's output lacks.

    The output must be spelt out. A label that it repeats puts the result on a diagonal.
    """
    named = {f"inputs[{i}]": x for i, x in enumerate(inputs)}
    checks.numeric("inputs", inputs[0])
    checks.same_dtype(**named)
    terms, output = _parse(equation, len(inputs))
    _check_shapes(named, terms, output)
    holders = collections.Counter(label for term in terms for label in set(term))
    # A matrix product accumulates in float32 by itself, but a sum over one input does not.
    has_plain_sum = any(n == 1 and label not in output + _REST for label, n in holders.items())
    operands = map(widened, inputs) if has_plain_sum else inputs
    y = jnp.einsum(_in_letters(terms, "".join(dict.fromkeys(output))), *operands)
    return _on_diagonals(y.astype(inputs[0].dtype), output)


@checks.public
def einsum(equation: str, *inputs: TensorLike, **kwargs: Any) -> jax.Array:
    """Multiplies the inputs, and sums over each label that the equation's output lacks.

    Args:
        equation: Such as "bij,bjk->bik": a letter for each axis, and "..." for axes that broadcast.
            Without "->", the output is "..." and the letters that occur once, sorted.
        *inputs: Numbers of one dtype.
        **kwargs: `name`, a named scope for the op; and `optimize`, which is ignored, since JAX
            chooses the order of the products.

    Returns:
        An array with an axis for each label of the output.
    """
    for keyword in kwargs:
        checks.one_of("a keyword argument", keyword, ("name", "optimize"))
    checks.one_of("optimize", kwargs.get("optimize", "greedy"), _SEARCHES)
    text = freeze("equation", equation)
    parts = isinstance(text, str) and re.fullmatch(
        r"([a-zA-Z.,]*)(?:->([a-zA-Z.]*))?", text.replace(" ", "")
    )
    if not parts:
        raise checks.BadValue(f"equation must look like 'ij,...jk->...ik', got {equation!r}.")
    left, output = parts.groups()
    if output is None:
        once = sorted(label for label in left if label.isalpha() and left.count(label) == 1)
        output = "..." * ("..." in left) + "".join(once)
    if any(label.isalpha() and output.count(label) > 1 for label in output):
        raise checks.BadValue(f"the output must not repeat a label, got {equation!r}.")
    return einsum_op(inputs, equation=f"{left}->{output}")


def _paired_axes(axes: Any, a: jax.Array, b: jax.Array) -> tuple[tuple[int, ...], tuple[int, ...]]:
    given: Any = freeze("axes", axes)
    if not isinstance(given, tuple):
        checks.whole_number("axes", given, 0)
        if given > min(a.ndim, b.ndim):
            raise checks.BadValue(
                f"axes must not exceed the rank of a {a.shape} or b {b.shape}, got {given}."
            )
        given = range(a.ndim - given, a.ndim), range(given)
    if len(given) != 2:
        raise checks.BadValue(f"axes must be a count, or the axes of a and of b, got {given}.")
    return reduction_axes("axes[0]", given[0], a.ndim), reduction_axes("axes[1]", given[1], b.ndim)


@checks.public
def tensordot(a: TensorLike, b: TensorLike, axes: Any, name: str | None = None) -> jax.Array:
    """Sums products over paired axes, as an Einsum op. The other axes remain, those of `a` first.

    Args:
        a, b: Numbers of one dtype.
        axes: A count n, for the last n axes of `a` and the first n of `b`; or a pair, of the axes
            of `a` and their partners in `b`.

    Returns:
        An array with the unpaired axes of `a`, and then those of `b`.
    """
    x, y = as_arrays(a=a, b=b)
    checks.same_dtype(a=x, b=y)
    x_axes, y_axes = _paired_axes(axes, x, y)
    if [x.shape[axis] for axis in x_axes] != [y.shape[axis] for axis in y_axes]:
        raise checks.BadValue(
            f"axes {x_axes} of a {x.shape} must have the sizes of axes {y_axes} of b {y.shape}."
        )
    labels = [chr(ord("a") + i) for i in range(x.ndim + y.ndim)]
    partners = dict(zip(y_axes, x_axes))
    left = "".join(labels[: x.ndim])
    right = "".join(labels[partners.get(axis, x.ndim + axis)] for axis in range(y.ndim))
    output = "".join(label for label in left + right if (label in left) != (label in right))
    return einsum_op([x, y], equation=f"{left},{right}->{output}")
