"""The passes of linear cross-entropy, in C++ on one CPU device, and otherwise in XLA's loops."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads import _native
from tfgrads._forms import GPU, Form, in_best_form
from tfgrads._native.library import block_tokens
from tfgrads._ops.nn.linear_cross_entropy.reference import (
    Blocks,
    Head,
    Layer,
    class_groups,
    finished,
)
from tfgrads._ops.nn.sparse_cross_entropy.objective import Labels, Slopes, Sums


def sums(head: Head, layer: Layer, labels: Labels) -> Sums:
    def by_kernel(kernels: _Kernels, layer: Layer, labels: Labels) -> Sums:
        return kernels.sums(layer, labels)[0]

    reference = functools.partial(head.sums, groups=class_groups(layer.weights))
    return head.over_devices(_in_best_form(head, reference, by_kernel, layer, labels))


def gradients(head: Head, layer: Layer, labels: Labels, slopes: Slopes) -> Layer:
    def by_kernel(kernels: _Kernels, layer: Layer, labels: Labels, slopes: Slopes) -> Layer:
        return _like(layer, kernels.gradients(layer, labels, slopes))

    reference = functools.partial(head.gradients, groups=class_groups(layer.weights))
    return _in_best_form(head, reference, by_kernel, layer, labels, slopes)


def sums_then_gradients(
    head: Head, layer: Layer, labels: Labels, shares: jax.Array | None = None
) -> tuple[Sums, Layer]:
    """With the gradients of Σ shares * loss. XLA drops the work for them if they go unused."""
    found = sums(head, layer, labels)
    shares = jnp.ones_like(found.own) if shares is None else shares
    slopes = head.objective.slopes(found, labels, shares)
    return found, gradients(head, layer, labels, slopes)


def sums_with_gradients(
    head: Head, layer: Layer, labels: Labels, shares: jax.Array | None = None
) -> tuple[Sums, Layer]:
    """The same in one loop where that is quicker, from which XLA can drop nothing."""
    reference = functools.partial(sums_then_gradients, head)
    if head.axis_name is not None:
        return reference(layer, labels, shares)
    return _in_best_form(head, reference, _by_blocks_of_tokens, layer, labels, shares)


class _Kernels(NamedTuple):
    """The kernels of one instruction set. They take the tokens along one axis."""

    head: Head
    name: str

    def sums(self, layer: Layer, labels: Labels, keeps: bool = False) -> tuple[Sums, list]:
        classes = len(layer.weights)
        shapes = [labels.ids.shape] * 4 + [(classes, block_tokens(self.name))] * keeps
        results = [jax.ShapeDtypeStruct(shape, np.float32) for shape in shapes]
        largest, others, own, drop, *kept = self._call("linear_sums", layer, labels, keeps, results)
        return Sums(largest, others, own, drop, jnp.full_like(own, classes)), kept

    def gradients(self, layer: Layer, labels: Labels, slopes: Slopes, *kept: jax.Array) -> Layer:
        """`kept` is nothing, or the logits and the gradients of the weights and biases so far."""
        results = [
            jax.ShapeDtypeStruct(layer.inputs.shape, np.float32),
            layer.weights,
            jax.ShapeDtypeStruct(layer.weights.shape[:1], np.float32),
        ]
        arrays, in_place = (*slopes, *kept), {10: 1, 11: 2} if kept else None
        return Layer(
            *self._call("linear_gradients", layer, labels, bool(kept), results, arrays, in_place)
        )

    def _call(
        self,
        kernel: str,
        layer: Layer,
        labels: Labels,
        keeps: bool,
        results: Any,
        more: Any = (),
        in_place: Any = None,
    ) -> Any:
        inputs, weights, biases = layer
        sizes = dict(tokens=labels.ids.size, classes=len(weights), features=weights.shape[1])
        attributes = {**sizes, "keeps_logits": keeps, "soft_cap": self.head.soft_cap or 0}
        biases = biases.astype(np.float32) if biases.size else jnp.zeros(len(weights), np.float32)
        counts = (~labels.is_ignored).astype(np.int32)
        arrays = weights, inputs.astype(weights.dtype), biases, labels.ids, counts, *more
        return _native.call(self.name, kernel, results, arrays, attributes, in_place)


def _like(layer: Layer, grads: Layer) -> Layer:
    return finished(grads._replace(biases=grads.biases[: layer.biases.size]), layer)


def _by_blocks_of_tokens(
    kernels: _Kernels, layer: Layer, labels: Labels, shares: jax.Array | None
) -> tuple[Sums, Layer]:
    """A block's logits are kept until its gradients are made, so they are computed only once."""
    tokens, steps = labels.ids.size, -(-labels.ids.size // block_tokens(kernels.name))
    blocks = Blocks(1, tokens, -(-tokens // steps))
    inputs, rows = layer.inputs.reshape(tokens, -1), Labels(*(x.ravel() for x in labels))

    def step(state: tuple[Sums, Layer], start: Any, is_new: Any) -> tuple[Sums, Layer]:
        def take(x: jax.Array) -> jax.Array:
            return jax.lax.dynamic_slice_in_dim(x, start, blocks.width)

        def put(x: jax.Array, part: jax.Array) -> jax.Array:
            return jax.lax.dynamic_update_slice_in_dim(x, part, start, 0)

        all_sums, grads = state
        part, known = layer._replace(inputs=take(inputs)), jax.tree.map(take, rows)
        found, kept = kernels.sums(part, known, keeps=True)
        share = jnp.ones_like(found.own) if shares is None else take(shares.ravel())
        slopes = kernels.head.objective.slopes(found, known, is_new * share)
        new = kernels.gradients(part, known, slopes, *kept, *grads[1:])
        flat = grads.inputs.reshape(inputs.shape)  # In their own shape, they are scaled in place.
        new = new._replace(inputs=put(flat, take(flat) + new.inputs).reshape(layer.inputs.shape))
        return jax.tree.map(put, all_sums, found), new

    zeros = functools.partial(jnp.zeros, dtype=np.float32)
    nothing = Layer(
        zeros(layer.inputs.shape), zeros(layer.weights.shape), zeros(len(layer.weights))
    )
    found, grads = blocks.fold(step, (Sums(*[zeros(tokens)] * 5), nothing))
    return Sums(*(x.reshape(labels.ids.shape) for x in found)), _like(layer, grads)


def _in_best_form(
    head: Head, reference: Callable[..., Any], by_kernel: Callable[..., Any], *args: Any
) -> Any:
    """`reference(*args)`, or `by_kernel(kernels, *args)`. The first of them is the layer."""
    leaves, tree = jax.tree.flatten(args)
    # Under vmap a kernel copies the weights, which only a gradient for each example outweighs.
    layer, is_by_blocks = args[0], by_kernel is _by_blocks_of_tokens

    def as_form(form: Form) -> Form:
        def run(*leaves: jax.Array, results: Any) -> Any:
            return by_kernel(_Kernels(head, form.name), *jax.tree.unflatten(tree, leaves))

        serves = form.serves(layer.weights, layer.inputs)
        return dataclasses.replace(form, run=run, serves=lambda *_: serves, under_vmap=is_by_blocks)

    fits = layer.wide == np.float32 and jnp.result_type(*layer[:2]) == layer.weights.dtype
    needs = "sums in float32, and inputs no wider than the weights"
    forms = [*map(as_form, _native.kernel_forms("linear_sums", {}, when=fits, needs=needs))]

    def of_leaves(*leaves: jax.Array, **options: bool) -> Any:
        return reference(*jax.tree.unflatten(tree, leaves), **options)

    if not is_by_blocks:
        forms.append(Form("wide_blocks", [GPU], functools.partial(of_leaves, for_gpu=True)))
    return in_best_form(of_leaves, *leaves, forms=forms)
