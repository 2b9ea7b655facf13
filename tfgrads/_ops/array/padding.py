"""Padding with a constant or a mirror image."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, checks, freeze
from tfgrads._core.op import transposes
from tfgrads._ops._common.linear import layout_op
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import Pairs, padded, pairs

_EDGE_SKIPPED = {"REFLECT": 1, "SYMMETRIC": 0}


def _widths(input: jax.Array, paddings: Pairs) -> Pairs:
    return pairs("paddings", paddings, input.ndim, f"axis of input {input.shape}")


@layout_op("Pad", "paddings")
def _pad(input: jax.Array, paddings: Pairs) -> jax.Array:
    """Pads with zeros: `paddings` says for each axis how many go before and after."""
    return padded(input, _widths(input, paddings))


@builtin_op("PadV2", static_inputs=("paddings",))
def _pad_v2(input: jax.Array, paddings: Pairs, constant_values: jax.Array) -> jax.Array:
    """Pads with a scalar: `paddings` says for each axis how many copies go before and after."""
    checks.rank("constant_values", constant_values, 0)
    checks.same_dtype(input=input, constant_values=constant_values)
    return padded(input, _widths(input, paddings), constant_values)


@gradient_of("PadV2")
def _pad_v2_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None, jax.Array]:
    input, paddings, _ = op.inputs
    # JAX's transpose subtracts the inside's sum from the whole's, which loses digits.
    border = padded(jnp.zeros_like(input, bool), paddings.tolist(), True)
    return padded(grad, (-paddings).tolist()), None, jnp.where(border, widened(grad), 0).sum()


def _check_mirror(shape: tuple[int, ...], widths: Pairs, mode: str) -> int:
    """Returns how many elements at the edge are left out of the mirror image."""
    checks.one_of("mode", mode, _EDGE_SKIPPED)
    skipped = _EDGE_SKIPPED[mode]
    if any(
        n < 0 or any(w != 0 and w > n - skipped for w in pair) for n, pair in zip(shape, widths)
    ):
        raise checks.BadValue(
            f"paddings must be {'less than' if skipped else 'at most'} the unpadded sizes {shape} "
            f"in mode {mode!r}, got {widths}."
        )
    return skipped


def _mirrored(x: jax.Array, start: int, count: int, axis: int) -> jax.Array:
    start = start if count != 0 else 0
    return jnp.flip(jax.lax.slice_in_dim(x, start, start + count, axis=axis), axis)


@builtin_op("MirrorPad", static_inputs=("paddings",))
def _mirror_pad(input: jax.Array, paddings: Pairs, *, mode: str) -> jax.Array:
    """Pads with mirror images, which repeat the edge in mode "SYMMETRIC" but not in "REFLECT"."""
    widths = _widths(input, paddings)
    skipped = _check_mirror(input.shape, widths, mode)
    for axis, (size, (before, after)) in enumerate(zip(input.shape, widths)):
        if (before, after) != (0, 0):
            first = _mirrored(input, skipped, before, axis)
            last = _mirrored(input, size - skipped - after, after, axis)
            input = jnp.concatenate([first, input, last], axis)
    return input


@builtin_op("MirrorPadGrad", static_inputs=("paddings",))
def _mirror_pad_grad(input: jax.Array, paddings: Pairs, *, mode: str) -> jax.Array:
    """The gradient of MirrorPad: folds the padding of `input` back onto what it mirrors."""
    checks.numeric("input", input)
    widths = _widths(input, paddings)
    shape = tuple(n - sum(pair) for n, pair in zip(input.shape, widths))
    skipped = _check_mirror(shape, widths, mode)
    grad = input
    for axis, (size, (before, after)) in enumerate(zip(shape, widths)):
        if (before, after) != (0, 0):
            later = [(0, 0)] * (input.ndim - axis - 1)
            first, last = (
                _mirrored(grad, 0, before, axis),
                _mirrored(grad, before + size, after, axis),
            )
            grad = (
                widened(padded(grad, [(-before, -after), *later]))
                + widened(padded(first, [(skipped, size - skipped - before), *later]))
                + widened(padded(last, [(size - skipped - after, skipped), *later]))
            )
    return grad.astype(input.dtype)


transposes(_mirror_pad, _mirror_pad_grad)


@checks.public
def pad(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    constant_values: TensorLike = 0,
    name: str | None = None,
) -> jax.Array:
    """Pads each axis of `tensor`.

    Args:
        tensor: The array to pad.
        paddings: For each axis, how many elements to add before and after.
        mode: In either case, "CONSTANT", or a mirror image: "SYMMETRIC" repeats the edge, and
            "REFLECT" does not. The image must be long enough to fill the padding.
        constant_values: The scalar for "CONSTANT". Unlike in TensorFlow, it gets a gradient.

    Returns:
        The padded array.
    """
    mode = str(freeze("mode", mode)).upper()
    checks.one_of("mode", mode, ("CONSTANT", *_EDGE_SKIPPED))
    if mode != "CONSTANT":
        return _mirror_pad(tensor, paddings, mode=mode)
    if constant_values is None or (
        isinstance(constant_values, int | float) and not constant_values
    ):
        return _pad(tensor, paddings)
    return _pad_v2(tensor, paddings, constant_values)


def pad_v1(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    name: str | None = None,
    constant_values: TensorLike = 0,
) -> jax.Array:
    """As `pad`, with TensorFlow 1's order of arguments."""
    return pad(tensor, paddings, mode, constant_values, name)
