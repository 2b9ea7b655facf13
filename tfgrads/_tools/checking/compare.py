"""Checks a port that was made by hand against its TensorFlow original."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads import _extras
from tfgrads._core import conjugate
from tfgrads._core.arguments import checks
from tfgrads._jax import tracing
from tfgrads._tools.checking.checker import full_precision


@dataclasses.dataclass(frozen=True)
class Comparison:
    """How one output or gradient of the port compares with the original's.

    Attributes:
        name: Such as "output[1]" or "gradient of args[0]['w']".
        ok: Whether they agree.
        error: The largest absolute difference. It is inf if shapes, NaNs or infinities differ.
        detail: Where that is, and both values there.
    """

    name: str
    ok: bool
    error: float
    detail: str


@dataclasses.dataclass(frozen=True, repr=False)
class Report:
    """What `compare` found. It is true if everything agrees, and prints as a table.

    Attributes:
        outputs: A `Comparison` for each output.
        gradients: One for each float array among the arguments.
        hints: What the TensorFlow graph holds that is known to differ in plain JAX.
    """

    outputs: tuple[Comparison, ...]
    gradients: tuple[Comparison, ...]
    hints: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return all(row.ok for row in (*self.outputs, *self.gradients))

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        rows = (*self.outputs, *self.gradients)
        width = max((len(row.name) for row in rows), default=0)
        wrong = sum(not row.ok for row in rows)
        lines = [f"{wrong} of {len(rows)} results differ." if wrong else "All results agree."]
        lines += [f"  {'ok' if r.ok else 'DIFFERS':9}{r.name:{width}}  {r.detail}" for r in rows]
        if self.hints:
            lines += [
                "Known to differ in plain JAX, on some inputs:",
                *(f"  {h}" for h in self.hints),
            ]
        return "\n".join(lines)


@checks.public
@full_precision()
def compare(
    tf_function: Callable[..., Any],
    jax_function: Callable[..., Any],
    *args: Any,
    rtol: float | None = None,
    atol: float | None = None,
) -> Report:
    """Runs both functions on the same arguments, and compares their outputs and gradients.

    The gradients are those of a fixed random weighting of all outputs, since a plain sum hides
    errors behind a softmax or a normalisation. TensorFlow runs as a graph, so its overrides apply.
    The port's products and convolutions run at full precision, on a TPU or GPU too.

    Args:
        tf_function: The original.
        jax_function: The port. It returns the same arrays in the same order.
        *args: Arrays in any structure, and other values. Pass weights here to have their gradients
            compared. Include zeros and ties, where the libraries differ most.
        rtol: The tolerance relative to an entry, or to its array's typical entry if that is larger.
            By default 1e-4, or 8 units in the last place of a half-precision result.
        atol: A floor under that, so that rounding noise on a true zero passes. By default a tenth
            of the default `rtol`.

    Returns:
        A report that prints as a table. Its `ok` says whether everything agrees, and its `outputs`
        and `gradients` have an `ok` and an `error` for each array.

    Example:
        >>> import tensorflow as tf
        >>> x = jnp.array([-1.0, 0.0, 2.0])
        >>> tfgrads.compare(tf.abs, tfgrads.abs, x).ok, tfgrads.compare(tf.abs, jnp.abs, x).ok
        (True, False)
    """
    for argument, function in (("tf_function", tf_function), ("jax_function", jax_function)):
        if not callable(function):
            raise checks.BadType(f"{argument} must be a function, got {function!r:.80}.")
    for argument, tolerance in (("rtol", rtol), ("atol", atol)):
        checks.number(argument, tolerance or 0, least=0)
    _extras.require("tensorflow", "compare", "tensorflow")
    from tfgrads._importer import live_graphs
    from tfgrads._importer.read.live.reader import Reader
    from tfgrads._tools.checking.known_differences import hints

    signature, specs = live_graphs.signature_of(args, {})
    given = filter(live_graphs.is_array, jax.tree.leaves(live_graphs.plain(args)))
    arrays = [np.asarray(x, spec.dtype) for x, spec in zip(given, specs)]
    floats = [i for i, x in enumerate(arrays) if tracing.has_gradient(x)]
    traced = live_graphs.Traced(tf_function, signature)
    program = traced.program(Reader(), specs, with_rules=False)
    wanted, original_pullback = traced.vjp(arrays, floats)

    def port(*arrays: jax.Array) -> list[jax.Array]:
        return [*map(jnp.asarray, jax.tree.leaves(jax_function(*signature.arguments(arrays)[0])))]

    got, pullback = tracing.vjp_of_floats(port, *map(jnp.asarray, arrays))
    paths = jax.tree.leaves_with_path(jax.tree.unflatten(program.structure, wanted))
    names = [f"output{jax.tree_util.keystr(path)}" for path, _ in paths]
    outputs = tuple(_compared(*row, rtol, atol) for row in zip(names, wanted, got))
    if len(got) != len(wanted):
        counts = f"TensorFlow returns {len(wanted)} arrays, JAX {len(got)}"
        outputs = (Comparison("output", False, np.inf, counts),)
    forms = [[(y.shape, tracing.has_gradient(y)) for y in ys] for ys in (wanted, got)]
    if forms[0] != forms[1]:
        return Report(outputs, (), tuple(hints(program.graph)))

    weights = _weights(wanted)
    live = [i for i, y in enumerate(wanted) if tracing.has_gradient(y)]
    original_grads = original_pullback({i: weights[i] for i in live})
    port_grads = pullback(
        [
            conjugate(jnp.asarray(w, y.dtype)) if i in live else w
            for i, (w, y) in enumerate(zip(weights, got))
        ]
    )
    gradients = tuple(
        _compared(
            f"gradient of {signature.names[signature.arrays[i]]}",
            grad,
            conjugate(port_grads[i]),
            rtol,
            atol,
        )
        for i, grad in zip(floats, original_grads)
    )
    return Report(outputs, gradients, tuple(hints(program.graph)))


def _weights(outputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """None is near zero. Their norm is bounded, so that one floor suits outputs of any size."""
    rng = np.random.default_rng(0)

    def draw(y: np.ndarray) -> np.ndarray:
        size = rng.uniform(0.5, 1.5, y.shape) * min(1, 16 / np.sqrt(max(y.size, 1)))
        return size * rng.choice([-1, 1], y.shape) if y.size > 1 else np.ones(y.shape)

    return [
        np.asarray(draw(y) + 1j * draw(y) if np.iscomplexobj(y) else draw(y), y.dtype)
        if tracing.has_gradient(y)
        else np.zeros(y.shape, jax.dtypes.float0)
        for y in outputs
    ]


def _compared(
    name: str, want: np.ndarray, got: Any, rtol: float | None, atol: float | None
) -> Comparison:
    if want.shape != got.shape:
        return Comparison(
            name, False, np.inf, f"TensorFlow has shape {want.shape}, JAX {got.shape}"
        )
    if tracing.has_gradient(want) != tracing.has_gradient(got):
        return Comparison(
            name, False, np.inf, f"TensorFlow has dtype {want.dtype}, JAX {got.dtype}"
        )
    default = max(1e-4, 8 * float(jnp.finfo(want.dtype).eps)) if tracing.has_gradient(want) else 0
    wide = np.complex128 if np.iscomplexobj(want) or np.iscomplexobj(got) else np.float64
    a, b = want.astype(wide), np.asarray(got).astype(wide)
    with np.errstate(invalid="ignore"):
        gaps = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(a - b))
    gaps, sizes = np.where(np.isnan(gaps), np.inf, gaps), np.where(np.isfinite(a), np.abs(a), 0)
    typical = np.median(sizes[sizes > 0]) if sizes.any() else 0
    allowed = (default if rtol is None else rtol) * np.maximum(sizes, typical)
    wrong = gaps > allowed + (default / 10 if atol is None else atol)
    error = float(gaps.max(initial=0))
    if not wrong.any():
        return Comparison(name, True, error, f"within {error:.1e}")
    worst = np.unravel_index(np.argmax(np.where(wrong, gaps, 0)), gaps.shape)
    detail = (
        f"by up to {gaps[worst]:.3g}, in {wrong.sum()} of {wrong.size} entries; at "
        f"{[*map(int, worst)]} TensorFlow has {a[worst]:.6g}, JAX {b[worst]:.6g}"
    )
    return Comparison(name, False, error, detail)
