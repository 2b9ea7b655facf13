"""The loops over blocks of classes.

The tokens are left whole, so they may be sharded in any way. The classes are cut into groups, one
for each device that could hold some. A block takes the same range from each, so no slice crosses
devices.
"""

import dataclasses
import functools
import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._forms import guarded
from tfgrads._jax.tracing import spec_of, vary_over, varying_axes
from tfgrads._ops._common.numerics import accumulator
from tfgrads._ops._common.sharding import left_to_xla
from tfgrads._ops.nn.sparse_cross_entropy.objective import Labels, Objective, Slopes, Sums

_LEAST_LOGITS = 2**21  # Of a block. Fewer would save little memory, and cost steps.
_BLOCKS = 320  # Over the bytes of a weight: about so many blocks keep within 2% of the logits.
_LANES = 128  # A block's width is a multiple of this, for the chips' matrix units.
_MOST_LANES = 16
# Each block reads the inputs and their gradient again, which a wide one makes up for.
_CLASSES_PER_FEATURE = 14
_MOST_LOGITS = 80 * 2**20


class Layer(NamedTuple):
    """The arrays of `inputs @ weights.T + biases`, or their gradients. `biases` may be empty."""

    inputs: jax.Array
    weights: jax.Array
    biases: jax.Array

    @property
    def wide(self) -> np.dtype:
        return accumulator(jnp.result_type(*self))

    def zeros(self, shape: Any, dtype: Any) -> jax.Array:
        """For a loop's state, which must vary as the arrays do under `shard_map`."""
        axes = frozenset().union(*(varying_axes(jax.typeof(x)) for x in self))
        return vary_over(jnp.zeros(shape, dtype), axes)


class Blocks(NamedTuple):
    """Blocks that take `width` classes from each of the `groups`, which have `length` each."""

    groups: int
    length: int
    width: int

    @classmethod
    def of(cls, layer: Layer, groups: int, for_gpu: bool = False) -> "Blocks":
        tokens, classes = math.prod(layer.inputs.shape[:-1]), layer.weights.shape[0]
        if not isinstance(classes, int):
            return cls(1, classes, classes)
        lanes = classes * layer.weights.itemsize // (_BLOCKS * _LANES)
        width = _LANES * min(max(lanes, 2), _MOST_LANES)
        if isinstance(tokens, int):
            width = max(width, _LEAST_LOGITS // max(tokens, 1) // _LANES * _LANES)
        if for_gpu and isinstance(tokens, int):
            wanted = min(
                _CLASSES_PER_FEATURE * layer.weights.shape[1], _MOST_LOGITS // max(tokens, 1)
            )
            steps = -(-classes // max(width, wanted))  # Of one size, or the last would repeat.
            width = -(-classes // (steps * groups * _LANES)) * groups * _LANES
        # A device's share stays wide enough, unless the groups are too many to be a device each.
        share = max(width // groups, min(_LANES, 8 * _LANES // groups), 1)
        return cls(groups, classes // groups, min(share, classes // groups))

    def fold(self, step: Any, state: Any) -> Any:
        """Applies `step(state, start, is_new)`. The last block is moved back so that it fits."""
        if self.width == self.length:
            return step(state, 0, True)

        @functools.partial(jax.checkpoint, prevent_cse=False)  # Higher derivatives store no logits.
        def body(state: Any, first: jax.Array) -> tuple[Any, None]:
            start = jnp.minimum(first, self.length - self.width)
            return step(state, start, start + jnp.arange(self.width, dtype=np.int32) >= first), None

        return jax.lax.scan(body, state, jnp.arange(0, self.length, self.width, np.int32))[0]

    def grouped(self, table: jax.Array) -> jax.Array:
        return table.reshape(self.groups, table.shape[0] // self.groups, *table.shape[1:])

    def part(self, table: jax.Array, start: Any) -> jax.Array:
        return jax.lax.dynamic_slice_in_dim(
            table, start, self.width, 1, allow_negative_indices=False
        )

    def added(self, table: jax.Array, start: Any, part: jax.Array) -> jax.Array:
        """Each entry gets one term other than 0, so half precision is rounded once."""
        total = self.part(table, start) + part.astype(table.dtype)
        return jax.lax.dynamic_update_slice_in_dim(
            table, total, start, 1, allow_negative_indices=False
        )

    def is_label(self, ids: jax.Array, start: Any) -> jax.Array:
        firsts = jnp.arange(self.groups, dtype=np.int32)[:, None] * self.length + start
        return ids[..., None, None] == firsts + jnp.arange(self.width, dtype=np.int32)


@dataclasses.dataclass(frozen=True)
class Head:
    """The op's attributes. The devices along `axis_name` each hold the next range of classes."""

    objective: Objective
    soft_cap: float | None
    axis_name: Hashable | None

    def labels(self, layer: Layer, labels: jax.Array) -> Labels:
        """With the ids counted from this device's first class."""
        classes = layer.weights.shape[0]
        if self.axis_name is None:
            return self.objective.labels(labels, classes, layer.inputs)
        total = classes * jax.lax.axis_size(self.axis_name)
        known = self.objective.labels(labels, total, layer.inputs)
        return known._replace(ids=known.ids - classes * jax.lax.axis_index(self.axis_name))

    def cleaned(self, layer: Layer, labels: Labels) -> Layer:
        """An ignored row may hold NaN, which a gradient of 0 would not keep out of a product."""
        if self.objective.ignore_index is None:
            return layer
        return layer._replace(inputs=jnp.where(labels.is_ignored[..., None], 0, layer.inputs))

    def logits(self, layer: Layer, blocks: Blocks, start: Any) -> jax.Array:
        """Shaped [*tokens, groups, width]."""
        rows = blocks.part(blocks.grouped(layer.weights), start)
        logits = product("...d,gcd->...gc", layer.inputs, rows, layer.wide)
        if layer.biases.shape[0] != 0:
            logits += blocks.part(blocks.grouped(layer.biases), start).astype(layer.wide)
        return logits if self.soft_cap is None else self.soft_cap * jnp.tanh(logits / self.soft_cap)

    def through_cap(self, grad: jax.Array, logits: jax.Array) -> jax.Array:
        if self.soft_cap is None:
            return grad
        return grad * ((1 - logits / self.soft_cap) * (1 + logits / self.soft_cap))

    def sums(self, layer: Layer, labels: Labels, groups: int, for_gpu: bool = False) -> Sums:
        def run(layer: Layer, labels: Labels) -> Sums:
            layer, blocks = self.cleaned(layer, labels), Blocks.of(layer, groups, for_gpu)
            guess = None
            if for_gpu:  # A few classes' logits spare each block a pass.
                first = blocks._replace(width=min(_LANES, blocks.width))
                guess = self.logits(layer, first, 0).max(-1)

            def step(sums: Sums, start: Any, is_new: Any) -> Sums:
                logits = self.logits(layer, blocks, start)
                new = Sums.of(logits, blocks.is_label(labels.ids, start), is_new, guess)
                return Sums(*map(jnp.stack, zip(sums, new))).combined_along(0)

            zero = layer.zeros((*labels.ids.shape, blocks.groups), layer.wide)
            nothing = Sums(zero + jnp.finfo(layer.wide).min, zero, zero, zero, zero)
            return blocks.fold(step, nothing).combined_along(-1)

        found = left_to_xla(jax.P(*spec_of(layer.inputs)[:-1]), run, layer, labels)
        if not for_gpu:
            return found

        def careful(layer: Layer, labels: Labels) -> jax.Array:
            return jnp.stack(self.sums(layer, labels, groups))

        # Stacked, since XLA gathers one of a conditional's results from all GPUs if it has several.
        is_safe = jnp.isfinite(found.others)
        return Sums(*guarded(is_safe, jnp.stack(found), careful, layer, labels))

    def over_devices(self, sums: Sums) -> Sums:
        if (axis := self.axis_name) is None:
            return sums
        return sums.combined(lambda x: jax.lax.pmax(x, axis), lambda xs: jax.lax.psum(xs, axis))

    def gradients(
        self, layer: Layer, labels: Labels, slopes: Slopes, groups: int, for_gpu: bool = False
    ) -> Layer:
        def run(layer: Layer, labels: Labels, slopes: Slopes) -> Layer:
            layer, blocks = self.cleaned(layer, labels), Blocks.of(layer, groups, for_gpu)

            def step(grads: Layer, start: Any, is_new: Any) -> Layer:
                logits = self.logits(layer, blocks, start)
                grad = slopes.at(logits, blocks.is_label(labels.ids, start))
                grad = jnp.where(is_new, self.through_cap(grad, logits), 0)
                return with_block(grads, layer, blocks, start, grad)

            return finished(blocks.fold(step, no_gradients(layer, blocks)), layer)

        return left_to_xla(
            jax.tree.map(lambda x: jax.P(*spec_of(x)), layer), run, layer, labels, slopes
        )


def product(equation: str, a: jax.Array, b: jax.Array, dtype: Any) -> jax.Array:
    return jnp.einsum(equation, a, b, preferred_element_type=dtype)


def no_gradients(layer: Layer, blocks: Blocks) -> Layer:
    tables = (blocks.grouped(layer.zeros(x.shape, x.dtype)) for x in layer[1:])
    return Layer(layer.zeros(layer.inputs.shape, layer.wide), *tables)


def with_block(grads: Layer, layer: Layer, blocks: Blocks, start: Any, grad: jax.Array) -> Layer:
    """`grads`, plus what follows from the gradient of one block's logits."""
    biases = grads.biases
    if layer.biases.shape[0] != 0:
        biases = blocks.added(biases, start, grad.sum(range(grad.ndim - 2)))
    # As on stored logits, the products take bfloat16. In float16, softmax / tokens would vanish.
    if layer.inputs.dtype == layer.weights.dtype == jnp.bfloat16:
        grad = grad.astype(jnp.bfloat16)
    rows = blocks.part(blocks.grouped(layer.weights), start)
    inputs = grads.inputs + product("...gc,gcd->...d", grad, rows, layer.wide)
    weights = product("...gc,...d->gcd", grad, layer.inputs, layer.wide)
    return Layer(inputs, blocks.added(grads.weights, start, weights), biases)


def finished(grads: Layer, layer: Layer) -> Layer:
    return Layer(*(grad.reshape(x.shape).astype(x.dtype) for grad, x in zip(grads, layer)))


def class_groups(weights: jax.Array) -> int:
    """Into how many equal parts jit may have split the classes."""
    mesh = jax.typeof(weights).sharding.mesh
    mesh = jax.sharding.get_abstract_mesh() if mesh.empty else mesh
    axes = (*jax.tree.leaves(spec_of(weights)[0]), *mesh.auto_axes)
    # Shardings that are given to jit do not show in the types.
    devices = jax.device_count() if mesh.empty else math.prod(mesh.shape[axis] for axis in axes)
    return math.gcd(devices, weights.shape[0]) if isinstance(weights.shape[0], int) else 1
