"""The reversible residual block (Gomez et al., arXiv 1707.04585).

A layer is two couplings, each (a, b) -> (b, a + function(b)). The backward pass undoes them one at
a time, so it needs only the block's outputs.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._core.reverse_mode import Arrays, Results, differentiable
from tfgrads._jax import tracing
from tfgrads._transforms.objects.splitting import call_on_copies, split

Residual = Callable[..., jax.Array]
Pair = tuple[jax.Array, jax.Array]


class _Coupling(NamedTuple):
    """`run(b, *shared, *own)`, and where its arrays lie among the block's inputs."""

    run: Callable[..., jax.Array]
    shared: range  # What the function closed over.
    own: range  # Its parameters, stacked with one entry per layer.


@checks.public
def rev_block(
    x1: TensorLike,
    x2: TensorLike,
    f: Residual | Sequence[Residual],
    g: Residual | Sequence[Residual],
    num_layers: int | None = None,
    f_side_input: Any = None,
    g_side_input: Any = None,
    is_training: bool = True,
    *,
    f_params: Any = None,
    g_params: Any = None,
) -> Pair:
    """Applies layers of y1 = x1 + f(x2), y2 = x2 + g(y1), keeping no activations between them.

    The gradients equal the plain ones, up to the rounding in rebuilding each layer's input. They
    reach everything that `f` and `g` close over. `f` and `g` are traced, as under jit.

    Args:
        x1: The first half of the input.
        x2: The second half.
        f: A function whose result is like `x1`, or a list with one per layer.
        g: Likewise, with a result like `x2`.
        num_layers: By default the length of the lists or stacked parameters, or else 1.
        f_side_input: If given, `f` is called as `f(x, f_side_input)`.
        g_side_input: Likewise for `g`.
        is_training: False leaves the gradient to JAX, which keeps the activations.
        f_params: A pytree with one entry per layer along each leading axis. If given, one `f` is
            called as `f(params, x)` in a scan, so the compile time does not grow with depth.
        g_params: Likewise for `g`.

    Returns:
        y1 and y2.

    Example:
        >>> y1, y2 = tfgrads.rev_block(jnp.ones(1), jnp.ones(1), jnp.square, jnp.square)
        >>> print(y1, y2)
        [2.] [5.]
    """
    inputs = [as_array("x1", x1), as_array("x2", x2)]
    checks.inexact("x1", inputs[0])
    checks.inexact("x2", inputs[1])
    inputs = tracing.vary_together([x.astype(x.dtype) for x in inputs], [True, True])
    layers = _layer_count(num_layers, f=f, g=g, f_params=f_params, g_params=g_params)
    scanned = callable(f) and callable(g)
    if not scanned and (f_params is not None or g_params is not None):
        raise checks.BadValue("f_params and g_params need one f and one g, not lists.")
    halves: Any = ("f", f, f_side_input, f_params, 1), ("g", g, g_side_input, g_params, 0)
    couplings = [
        _trace(
            name, function if callable(function) else function[layer], side, params, source, inputs
        )
        for layer in range(1 if scanned else layers)
        for name, function, side, params, source in halves
    ]
    repeats = layers if scanned else 1
    # Outside jit, a scan would be compiled again on each call.
    is_rolled = repeats > 1 and tracing.is_compiling()
    scan = functools.partial(jax.lax.scan if is_rolled else _unrolled, length=repeats)
    forward: Any = functools.partial(_forward, couplings, scan)
    if is_training:
        backward = functools.partial(_backward, couplings, scan)
        forward = differentiable("rev_block", forward, backward)
    y1, y2 = forward(*inputs)[0]
    return y1, y2


def _layer_count(num_layers: int | None, f: Any, g: Any, **params: Any) -> int:
    counts = {name: {len(fs)} for name, fs in (("f", f), ("g", g)) if isinstance(fs, list | tuple)}
    for name, function in (("f", f), ("g", g)):
        if not all(map(callable, function if name in counts else [function])):
            raise checks.BadType(
                f"{name} must be a function or a list of them, got {function!r:.80}."
            )
    for name, tree in params.items():
        counts[name] = {len(leaf) if jnp.ndim(leaf) else 0 for leaf in jax.tree.leaves(tree)}
    if num_layers is not None:
        checks.whole_number("num_layers", num_layers, least=1)
        counts["num_layers"] = {num_layers}
    every = set().union(*counts.values()) or {1}
    if len(every) > 1 or 0 in every:
        found = ", ".join(f"{sorted(count)} from {name}" for name, count in counts.items() if count)
        raise checks.BadValue(f"the number of layers must be one positive number, got {found}.")
    return every.pop()


def _trace(
    name: str, function: Residual, side: Any, params: Any, source: int, inputs: list[Any]
) -> _Coupling:
    """Traces `function` on `inputs[source]`, and appends the arrays that it needs to `inputs`."""
    stacked, rebuild = split(params, lambda leaf: True)
    stacked, target = list(map(jnp.asarray, stacked)), inputs[1 - source]

    def call(x: jax.Array, *own: jax.Array) -> jax.Array:
        leading = () if params is None else (rebuild(own),)
        y = call_on_copies(name, function, *leading, x, *(() if side is None else (side,)))
        checks.shape(f"the result of {name}", y, target.shape, f"like x{2 - source}")
        return y.astype(target.dtype)

    run, captured = tracing.hoist_captured(call, inputs[source], *(leaf[0] for leaf in stacked))
    shared = range(len(inputs), len(inputs) + len(captured))
    inputs += [*map(jnp.asarray, captured), *stacked]
    count = len(captured)
    return _Coupling(
        lambda x, *arrays: run(arrays[:count], x, *arrays[count:]),
        shared,
        range(shared.stop, len(inputs)),
    )


def _unrolled(step: Any, carry: Any, xs: Any, length: int, reverse: bool = False) -> Any:
    ys = [None] * length
    for i in range(length)[:: -1 if reverse else 1]:
        carry, ys[i] = step(carry, jax.tree.map(operator.itemgetter(i), xs))
    return carry, jax.tree.map(lambda *y: jnp.stack(y), *ys)


def _stacked(couplings: Sequence[_Coupling], inputs: Arrays) -> dict[int, jax.Array]:
    return {i: inputs[i] for coupling in couplings for i in coupling.own}


def _arrays(coupling: _Coupling, inputs: Arrays, own: dict[int, jax.Array]) -> list[jax.Array]:
    return [*(inputs[i] for i in coupling.shared), *(own[i] for i in coupling.own)]


def _forward(couplings: Sequence[_Coupling], scan: Any, *inputs: jax.Array) -> Results:
    def step(pair: Any, own: dict[int, jax.Array]) -> tuple[Pair, None]:
        a, b = pair
        for coupling in couplings:
            a, b = b, a + coupling.run(b, *_arrays(coupling, inputs, own))
        return (a, b), None

    return scan(step, inputs[:2], _stacked(couplings, inputs))[0], ()


def _varies_like(grad: Any, x: jax.Array) -> bool:
    """Under shard_map, a barrier would cast a replicated gradient to vary like its neighbours."""
    return grad is not None and tracing.varying_axes(jax.typeof(grad)) == tracing.varying_axes(
        jax.typeof(x)
    )


def _backward(
    couplings: Sequence[_Coupling],
    scan: Any,
    inputs: Arrays,
    results: Results,
    grads: Sequence[Any],
) -> list[Any]:
    def step(carry: Any, own: dict[int, jax.Array]) -> Any:
        (b, c), (b_grad, c_grad), totals = carry
        found: dict[int, Any] = {}
        for coupling in reversed(couplings):
            # Without the barrier XLA may rebuild every activation first, and keep them all.
            alike = {i: grad for i, grad in found.items() if _varies_like(grad, b)}
            (b, c, b_grad, c_grad), alike = jax.lax.optimization_barrier(
                ((b, c, b_grad, c_grad), alike)
            )
            found |= alike
            residual, pullback = tracing.vjp_of_floats(
                coupling.run, b, *_arrays(coupling, inputs, own)
            )
            through, *array_grads = pullback(c_grad)
            (b, c), (b_grad, c_grad) = (c - residual, b), (c_grad, b_grad + through)
            found.update(zip([*coupling.shared, *coupling.own], array_grads))
        totals = {i: total + found[i] for i, total in totals.items()}
        return ((b, c), (b_grad, c_grad), totals), {i: found[i] for i in own}

    outputs = results[0]
    given = tuple(jnp.zeros_like(y) if grad is None else grad for y, grad in zip(outputs, grads))
    shared = [
        i for coupling in couplings for i in coupling.shared if tracing.has_gradient(inputs[i])
    ]
    carry = outputs, given, {i: jnp.zeros_like(inputs[i]) for i in shared}
    (_, x_grads, totals), own = scan(step, carry, _stacked(couplings, inputs), reverse=True)
    return [*x_grads, *map((totals | own).get, range(2, len(inputs)))]
