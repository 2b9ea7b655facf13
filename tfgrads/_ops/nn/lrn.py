"""Local response normalisation: each channel is damped by the energy of its neighbours."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tfgrads import _native
from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, checks
from tfgrads._forms import GPU, LARGE, TPU, Form, guarded, in_best_form
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import padded

_MOST_BY_MATRIX, _MOST_SHIFTS = 512, 8


@dataclasses.dataclass(frozen=True)
class _Response:
    """The attributes of y = x norm^-beta, where norm = bias + alpha Σ x² over a window."""

    depth_radius: int
    bias: float
    alpha: float
    beta: float

    def __post_init__(self) -> None:
        checks.whole_number("depth_radius", self.depth_radius, 0)
        for argument in ("bias", "alpha", "beta"):
            checks.number(argument, getattr(self, argument))

    def run(
        self, kernel: str, definition: Callable[..., jax.Array], *arrays: jax.Array
    ) -> jax.Array:
        *pixels, channels = arrays[0].shape
        radius = min(self.depth_radius, channels - 1)
        sizes = dict(pixels=math.prod(pixels), channels=channels, radius=radius)
        forms = _native.kernel_forms(
            kernel,
            sizes | dict(bias=self.bias, alpha=self.alpha, beta=self.beta),
            when=self.beta in (0.5, 0.75) and self.bias > 1e-8,  # It takes roots of 1 / norm.
            needs="a beta of 0.5 or 0.75, and a bias above 1e-8",
        )
        reference = functools.partial(definition, response=self)

        def by_matrix(*arrays: jax.Array) -> jax.Array:
            # A NaN or an infinity would have spread, even through a weight of zero.
            result = definition(*arrays, response=_ByMatrix(**vars(self)))
            return guarded(jnp.isfinite(result), result, reference, *arrays)

        if isinstance(channels, int) and 0 < channels <= _MOST_BY_MATRIX:
            forms.append(
                Form("matrix", [TPU], by_matrix, lambda x, *_: x.itemsize <= 4, least_size=LARGE)
            )
        if self.depth_radius <= _MOST_SHIFTS:
            forms.append(
                Form(
                    "shifts", [GPU], functools.partial(definition, response=_ByShifts(**vars(self)))
                )
            )
        return in_best_form(reference, *arrays, forms=forms)

    def anew(self, x: Any) -> Any:
        """x. A form hides it from XLA, so that the norms are computed again and not stored."""
        return x

    def neighbours(self, x: jax.Array) -> jax.Array:
        """Sums each window without its centre. A running sum would lose what follows a peak."""
        channels = x.shape[-1]
        radius = min(self.depth_radius, channels - 1)
        if radius <= 0:
            return jnp.zeros_like(x)
        padding = ((0, 0),) * 3 + ((radius, radius),)
        sides = jax.lax.reduce_window(x, 0.0, jax.lax.add, (1, 1, 1, radius), (1,) * 4, padding)
        return sides[..., :channels] + sides[..., radius + 1 :]


class _ByShifts(_Response):
    """A GPU fuses the shifted copies into one loop."""

    def anew(self, x: Any) -> Any:
        return jax.lax.optimization_barrier(x)

    def neighbours(self, x: jax.Array) -> jax.Array:
        radius = min(self.depth_radius, x.shape[-1] - 1)
        shifts = [shift for shift in range(-radius, radius + 1) if shift]
        copies = [padded(x, [(s, -s)]) for s in shifts]
        return sum(copies, jnp.zeros_like(x))


class _ByMatrix(_ByShifts):
    """A TPU fuses the arithmetic on both sides into a product with a band of ones."""

    def neighbours(self, x: jax.Array) -> jax.Array:
        channels = jnp.arange(x.shape[-1])
        distance = jnp.abs(channels[:, None] - channels[None])
        band = (distance > 0) & (distance <= min(self.depth_radius, x.shape[-1]))
        return jnp.matmul(x, band.astype(x.dtype), precision="highest")


class _Norms(NamedTuple):
    """The terms of each norm, multiplied by `scale`² so that they cannot overflow.

    Attributes:
        scale: A power of two per pixel: 1, unless the pixel has a huge channel.
        own: alpha x².
        rest: The bias and the neighbours' terms.
    """

    scale: jax.Array
    own: jax.Array
    rest: jax.Array

    @staticmethod
    def scale_for(x: jax.Array) -> jax.Array:
        huge = 2.0 ** (jnp.finfo(x.dtype).maxexp * 3 // 8)
        largest = jnp.max(jnp.abs(jax.lax.stop_gradient(x)), -1, keepdims=True, initial=0)
        return jnp.where(largest > huge, 1 / huge, jnp.ones_like(largest))

    @classmethod
    def of(cls, x: jax.Array, response: _Response, scale: jax.Array | None = None) -> _Norms:
        scale = cls.scale_for(x) if scale is None else scale
        squares = jnp.square(x * scale)
        rest = response.bias * scale**2 + response.alpha * response.neighbours(squares)
        return cls(scale, response.alpha * squares, rest)

    @property
    def total(self) -> jax.Array:
        return self.own + self.rest

    def damped(self, x: jax.Array, beta: float) -> jax.Array:
        """x norm^-beta, by way of norm^-1/2, which is in range when the norm itself is not."""
        inverse_root = jax.lax.rsqrt(self.total) * self.scale
        if beta == 0.5:
            return x * inverse_root
        extra = jnp.sqrt(inverse_root) if beta == 0.75 else inverse_root ** (2.0 * beta - 1)
        return x * inverse_root * extra


def _forward(image: jax.Array, response: _Response) -> jax.Array:
    x = widened(image)
    return _Norms.of(x, response).damped(x, response.beta).astype(image.dtype)


def _backward(grad: jax.Array, image: jax.Array, response: _Response) -> jax.Array:
    """The gradient from the input alone. A channel's two effects on itself are combined exactly."""
    x, alpha, beta = widened(image), response.alpha, response.beta
    g, norms = widened(grad), _Norms.of(x, response, response.anew(_Norms.scale_for(x)))
    pull = norms.damped(g, beta) * x / norms.total
    pull, scale = response.anew((pull, norms.scale))
    norms = _Norms.of(x, response, scale)
    direct = norms.damped(g, beta) * ((norms.rest + (1 - 2 * beta) * norms.own) / norms.total)
    through_neighbours = x * scale**2 * response.neighbours(pull)
    return (direct - 2 * alpha * beta * through_neighbours).astype(image.dtype)


def _backward_from_output(
    grad: jax.Array, image: jax.Array, output: jax.Array, response: _Response
) -> jax.Array:
    g, x, y = widened(grad), widened(image), widened(output)
    norms = _Norms.of(x, response)
    pull = g * y / norms.total
    through_norms = x * norms.scale**2 * (pull + response.neighbours(pull))
    direct = norms.damped(g, response.beta)
    return (direct - 2 * response.alpha * response.beta * through_norms).astype(image.dtype)


@builtin_op("LRN")
def lrn_op(
    input: jax.Array, *, depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5
) -> jax.Array:
    """input / (bias + alpha Σ input²)^beta, summing the channels within `depth_radius`.

    `input` is NHWC. `alpha` is not divided by the size of the window.
    """
    checks.floating("input", input)
    checks.rank("input", input, 4)
    return _Response(depth_radius, bias, alpha, beta).run("lrn", _forward, input)


@gradient_of("LRN")
def _lrn_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return _Response(**op.attrs).run("lrn_backward", _backward, grad, op.inputs[0])


@builtin_op("LRNGrad")
def lrn_grad(
    input_grads: jax.Array,
    input_image: jax.Array,
    output_image: jax.Array,
    *,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
) -> jax.Array:
    """Backpropagates `input_grads` through LRN, trusting `output_image` to be its output."""
    checks.floating("input_grads", input_grads)
    checks.rank("input_grads", input_grads, 4)
    checks.same_dtype(input_grads=input_grads, input_image=input_image, output_image=output_image)
    checks.shape("input_image", input_image, input_grads.shape, "like input_grads")
    checks.shape("output_image", output_image, input_grads.shape, "like input_grads")
    response = _Response(depth_radius, bias, alpha, beta)
    return _backward_from_output(input_grads, input_image, output_image, response)


@gradient_of("LRNGrad")
def _lrn_grad_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, ...]:
    backward = functools.partial(_backward_from_output, response=_Response(**op.attrs))
    return jax.vjp(backward, *op.inputs)[1](grad)


def local_response_normalization(
    input: TensorLike,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
    name: str | None = None,
) -> jax.Array:
    """input / (bias + alpha Σ input²)^beta, summing over nearby channels.

    Args:
        input: Floats of shape (batch, height, width, channels).
        depth_radius: How many channels on each side belong to the window.
        bias: Keeps the divisor above zero.
        alpha: The weight of the sum. Unlike PyTorch's, it is not divided by the window's size.
        beta: The exponent.

    Returns:
        An array like `input`.
    """
    return lrn_op(input, depth_radius=depth_radius, bias=bias, alpha=alpha, beta=beta, name=name)
