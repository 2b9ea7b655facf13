"""Offers the C++ kernels for XLA's convolution, whichever of the three passes it spells.

Any reading of a convolution below is right. The order of its axes only says which one needs no
copies, since JAX's gradients of a convolution are convolutions with the axes' roles swapped.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads import _native
from tfgrads._forms.stand_ins import Offer, StandIns
from tfgrads._ops.nn.convolution.kernels import FILTER_GRADIENT, FORWARD, INPUT_GRADIENT, Axis, Pass
from tfgrads._ops.nn.convolution.updates import in_order

_OP_SUFFIXES = {FORWARD: "", INPUT_GRADIENT: "BackpropInput", FILTER_GRADIENT: "BackpropFilter"}


class _Reading(NamedTuple):
    """A pass, and how to compute the convolution given a function that runs it."""

    of: Pass
    compute: Callable[[Callable[..., jax.Array], jax.Array, jax.Array], jax.Array]


@dataclasses.dataclass(frozen=True)
class Spelling:
    """XLA's convolution. An order lists an array's axes: batch or outputs, features, space."""

    lhs: tuple[int, ...]
    rhs: tuple[int, ...]
    result: tuple[int, ...]
    orders: Sequence[Sequence[int]]
    strides: Sequence[int]
    pads: Sequence[int]
    spreads: Sequence[int]
    dilations: Sequence[int]
    feature_groups: int
    batch_groups: int
    transpose: Callable[[jax.Array, Sequence[int]], jax.Array] = jnp.transpose

    @classmethod
    def of(cls, lhs: Any, rhs: Any, result: Any, params: dict[str, Any]) -> "Spelling":
        return cls(
            lhs.shape,
            rhs.shape,
            result.shape,
            params["dimension_numbers"],
            params["window_strides"],
            [before for before, _ in params["padding"]],
            params["lhs_dilation"],
            params["rhs_dilation"],
            params["feature_group_count"],
            params["batch_group_count"],
        )

    def sizes(self, which: int) -> list[int]:
        return [(self.lhs, self.rhs, self.result)[which][axis] for axis in self.orders[which]]

    @property
    def per_axis(self) -> list[tuple[int, ...]]:
        sizes = (self.sizes(which)[2:] for which in range(3))
        return list(zip(*sizes, self.strides, self.pads, self.spreads, self.dilations))

    def reading(self) -> _Reading | None:
        (batch, features, *_), (outputs, inputs, *space) = self.orders[:2]
        is_spread = max(self.spreads) > 1
        if self.batch_groups > 1 or (features < batch and self.feature_groups == 1):
            if not is_spread:
                return self._as_filter_gradient()
            if max(self.dilations) == 1:
                return self._as_transposed_filter_gradient()
        if self.batch_groups > 1:
            return None
        is_swapped = (outputs, inputs) in ((1, 0), (len(space), len(space) + 1))
        if (is_spread or is_swapped) and max(self.strides) == 1:
            return self._as_input_gradient()
        return None if is_spread else self._as_forward()

    def _arranged(self, which: int, x: jax.Array, layout: str) -> jax.Array:
        """x in float32 with two or three spatial axes, which are "s" in `layout`."""
        x = self.transpose(x, self._order(which, layout)).astype(np.float32)
        return x if x.ndim > 3 else jnp.expand_dims(x, layout.index("s"))

    def _restored(self, y: jax.Array, layout: str) -> jax.Array:
        y = y if len(self.result) > 3 else y.squeeze(layout.index("s"))
        return self.transpose(y, np.argsort(self._order(2, layout)).tolist())

    def _order(self, which: int, layout: str) -> list[int]:
        order = self.orders[which]
        parts = {"0": order[:1], "1": order[1:2], "s": order[2:]}
        return [axis for part in layout for axis in parts[part]]

    def _pass(self, name: str, batch: int, reads: int, writes: int, axes: Sequence[Axis]) -> Pass:
        groups = self.feature_groups * self.batch_groups
        return Pass(name, batch, reads, writes, groups, (Axis(),) * (2 - len(axes)) + (*axes,))

    def _as_forward(self) -> _Reading:
        def compute(run: Callable[..., jax.Array], x: jax.Array, w: jax.Array) -> jax.Array:
            y = run(self._arranged(0, x, "0s1"), self._arranged(1, w, "s10"))
            return self._restored(y, "0s1")

        axes = [Axis(n, m, k, stride, gap, pad) for n, k, m, stride, pad, _, gap in self.per_axis]
        batch, reads = self.sizes(0)[:2]
        return _Reading(self._pass(FORWARD, batch, reads, self.sizes(1)[0], axes), compute)

    def _as_input_gradient(self) -> _Reading:
        def compute(run: Callable[..., jax.Array], grad: jax.Array, w: jax.Array) -> jax.Array:
            # XLA cancels this with the mirroring that a gradient has already done.
            w = self._arranged(1, jax.lax.rev(w, sorted(self.orders[1][2:])), "s01")
            w = _regrouped(w, self.feature_groups)
            return self._restored(run(w, self._arranged(0, grad, "0s1")), "0s1")

        axes = [
            Axis(m, n, k, spread, gap, (k - 1) * gap - pad)
            for n, k, m, _, pad, spread, gap in self.per_axis
        ]
        batch, writes = self.sizes(0)[:2]
        return _Reading(self._pass(INPUT_GRADIENT, batch, self.sizes(1)[0], writes, axes), compute)

    def _as_filter_gradient(self) -> _Reading:
        def compute(run: Callable[..., jax.Array], x: jax.Array, grad: jax.Array) -> jax.Array:
            w = run(self._arranged(0, x, "1s0"), self._arranged(1, grad, "1s0"))
            return self._restored(w, "s01")

        axes = [Axis(n, k, m, gap, stride, pad) for n, k, m, stride, pad, _, gap in self.per_axis]
        reads, batch = self.sizes(0)[:2]
        return _Reading(self._pass(FILTER_GRADIENT, batch, reads, self.sizes(1)[0], axes), compute)

    def _as_transposed_filter_gradient(self) -> _Reading:
        """A transposed convolution's input and output are a plain one's output and input."""

        def compute(run: Callable[..., jax.Array], x: jax.Array, grad: jax.Array) -> jax.Array:
            w = run(self._arranged(1, grad, "1s0"), self._arranged(0, x, "1s0"))
            w = jnp.flip(w, range(w.ndim - 2))
            return self._restored(_regrouped(w.mT, self.batch_groups), "s01")

        axes = [
            Axis(k, n, m, spread, stride, (m - 1) * stride - pad)
            for n, k, m, stride, pad, spread, _ in self.per_axis
        ]
        writes, batch = self.sizes(0)[:2]
        return _Reading(self._pass(FILTER_GRADIENT, batch, self.sizes(1)[0], writes, axes), compute)


def _regrouped(w: jax.Array, groups: int) -> jax.Array:
    """From (…, all inputs, outputs per group) to (…, inputs per group, all outputs)."""
    *window, inputs, outputs = w.shape
    by_group = w.reshape(*window, groups, inputs // groups, outputs)
    return by_group.swapaxes(-3, -2).reshape(*window, inputs // groups, groups * outputs)


def stand_ins(transposes_by_kernel: bool) -> StandIns:
    """XLA's transposes cancel among JAX's own ops. Among our kernels they cannot, and are slow."""
    offer = functools.partial(_offer, transposes_by_kernel)
    return StandIns({"conv_general_dilated": offer}, _on_tangents)


def _on_tangents(x: Any, w: Any, *, dimension_numbers: Any, **_: Any) -> Sequence[jax.Array]:
    return in_order(x, w, dimension_numbers.lhs_spec[1] == x.ndim - 1)


def _offer(transposes_by_kernel: bool, lhs: Any, rhs: Any, result: Any, **params: Any) -> Offer:
    def refusal(needs: str) -> Offer:
        return Offer(f"Conv{lhs.ndim - 2}D", _native.no_kernel(needs))

    if lhs.ndim not in (3, 4, 5):
        return refusal("one to three spatial axes")
    if not _native.serves(lhs, rhs, result) or not _native.serves(result):
        return refusal(_native.NEEDS)
    if not _asks_for_no_algorithm(params["precision"]):
        return refusal("a precision that names no algorithm")
    spelling = Spelling.of(lhs, rhs, result, params)
    reading = spelling.reading()
    if reading is None:
        return refusal("a dilated input to come without strides")
    of = reading.of
    if needs := _need_to_win(of):
        return refusal(needs)

    def run(instruction_set: str, a: jax.Array, b: jax.Array) -> jax.Array:
        by_kernel = functools.partial(_native.transposed, instruction_set)
        transpose = by_kernel if transposes_by_kernel else jnp.transpose
        chosen = dataclasses.replace(spelling, transpose=transpose).reading()
        assert chosen
        return chosen.compute(functools.partial(of.run, instruction_set), a, b).astype(result.dtype)

    name = "DepthwiseConv2dNative" if of.is_depthwise else "Conv2D"
    name = "Conv3D" if lhs.ndim == 5 else name
    # There is no least size, since XLA's convolution is slow at any.
    return Offer(name + _OP_SUFFIXES[of.name], _native.forms_around_kernels(run))


def _need_to_win(of: Pass) -> str:
    """What the kernel lacks to be quicker than XLA, or nothing."""
    pixels = of.batch * math.prod(axis.output for axis in of.axes)
    weights = math.prod(axis.filter for axis in of.axes) * of.reads * of.writes // of.groups
    least = 48 if of.name == FORWARD and weights > 2**22 else 6
    if pixels < least:
        return f"at least {least} output pixels, to repay packing the filter"
    reads, writes = (of.writes, of.reads) if of.name == INPUT_GRADIENT else (of.reads, of.writes)
    is_narrow = of.groups == 1 and writes < (2 if of.name == FILTER_GRADIENT else 4)
    # XLA fills its vectors along a long row of the window, and the kernels only across channels.
    has_long_rows = reads * of.axes[-1].filter >= 128 and all(axis.stride == 1 for axis in of.axes)
    return "more channels" if is_narrow and has_long_rows else ""


def _asks_for_no_algorithm(precision: Any) -> bool:
    return precision is None or isinstance(precision, tuple)
