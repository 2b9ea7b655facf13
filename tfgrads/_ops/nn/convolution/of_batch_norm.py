"""A convolution that applies the batch norm and the ReLU before it as it reads.

Their result is then never stored, which halves the memory of a network such as MobileNet. It is
still an input here, and defines the derivatives. XLA drops it wherever the kernels run.
"""

import dataclasses
from typing import Any

import jax

from tfgrads import _native
from tfgrads._core import Operation, builtin_op, gradient_of, registry
from tfgrads._forms import Form, in_best_form
from tfgrads._ops.nn.convolution.kernels import FILTER_GRADIENT, Pass
from tfgrads._ops.nn.convolution.updates import in_order
from tfgrads._ops.nn.fused_batch_norm.forms import ACTIVATIONS

Geometry = tuple[tuple[str, Any], ...]


def _kernels(of: Pass, activation: str) -> list[Form]:
    """They take x, the filter or the gradient, and the batch norm's vectors. Last comes y."""
    ceiling = ACTIVATIONS[activation][0]
    return _native.kernel_forms(of.kernel, of.attributes | {"ceiling": ceiling}, reads=-1)


@builtin_op("_ConvOfBatchNorm", list_inputs=["vectors"], listed=False)
def convolve_batch_norm(
    y: jax.Array,
    filter: jax.Array,
    x: jax.Array,
    vectors: list[jax.Array],
    *,
    op_type: str,
    of: Pass,
    geometry: Geometry,
    activation: str,
) -> jax.Array:
    def definition(_: jax.Array, filter: jax.Array, *rest: jax.Array) -> jax.Array:
        return registry.OPS[op_type](rest[-1], filter, **dict(geometry))

    forms = _kernels(of, activation)
    return in_best_form(definition, x, filter, *vectors, y, forms=forms, op=op_type)


@gradient_of("_ConvOfBatchNorm")
def _convolve_gradient(op: Operation, grad: jax.Array) -> tuple[Any, ...]:
    y, filter, x, *vectors = op.inputs
    op_type, geometry = op.attrs["op_type"], op.attrs["geometry"]

    def definition(_: jax.Array, grad: jax.Array, *rest: jax.Array) -> jax.Array:
        return registry.OPS[f"{op_type}BackpropFilter"](
            rest[-1], filter.shape, grad, **dict(geometry)
        )

    forms = _kernels(
        dataclasses.replace(op.attrs["of"], name=FILTER_GRADIENT), op.attrs["activation"]
    )
    grads = in_order(
        registry.OPS[f"{op_type}BackpropInput"](y.shape, filter, grad, **dict(geometry)),
        in_best_form(definition, x, grad, *vectors, y, forms=forms, op=f"{op_type}BackpropFilter"),
        has_channels_last=True,
    )
    return *grads, None, *[None] * len(vectors)
