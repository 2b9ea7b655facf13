"""Three ops from optical flow, defined with `define_op` and given hand-written gradients.

Images are [batch, height, width, channels]. A flow is [batch, height, width, 2]: each pixel's
displacement down and to the right. Outside the image everything is zero.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from tfgrads import Operation

_OUTSIDE: dict[str, Any] = {"wrap_negative_indices": False}


def _corners(flow: jax.Array) -> Iterator[tuple[tuple[jax.Array, ...], jax.Array, jax.Array]]:
    """The four pixels round each target: index, bilinear weight, and its slope by the flow."""
    batch, rows, columns = jnp.indices(flow.shape[:3])
    whole = jnp.floor(flow)
    for corner in itertools.product((0, 1), repeat=2):
        step = whole.astype(int) + jnp.array(corner)
        shares = jnp.where(jnp.array(corner), flow - whole, 1 - (flow - whole))
        slope = (2 * jnp.array(corner) - 1) * shares[..., ::-1]
        yield (
            (batch, rows + step[..., 0], columns + step[..., 1]),
            shares.prod(-1, keepdims=True),
            slope,
        )


def _read(image: jax.Array, index: tuple[jax.Array, ...]) -> jax.Array:
    return image.at[index].get(mode="fill", fill_value=0, **_OUTSIDE)


def _flow_gradient(sampled: jax.Array, flow: jax.Array, weights: jax.Array) -> Any:
    """The derivative of sum(weights * backward_warp(sampled, flow)) by the flow."""
    return sum(
        slope * (weights * _read(sampled, index)).sum(-1, keepdims=True)
        for index, _, slope in _corners(flow)
    )


@tfgrads.define_op("BackwardWarp")
def backward_warp(image: jax.Array, flow: jax.Array) -> Any:
    """Each pixel fetches the image's value from where its flow points."""
    return sum(weight * _read(image, index) for index, weight, _ in _corners(flow))


@tfgrads.RegisterGradient("BackwardWarp")
def _backward_warp_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    image, flow = op.inputs
    return forward_warp(grad, flow), _flow_gradient(image, flow, grad)


@tfgrads.define_op("ForwardWarp")
def forward_warp(image: jax.Array, flow: jax.Array) -> jax.Array:
    """Each pixel adds its value where its flow points: the transpose of `backward_warp`."""
    warped = jnp.zeros_like(image)
    for index, weight, _ in _corners(flow):
        warped = warped.at[index].add(weight * image, mode="drop", **_OUTSIDE)
    return warped


@tfgrads.RegisterGradient("ForwardWarp")
def _forward_warp_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    image, flow = op.inputs
    return backward_warp(grad, flow), _flow_gradient(grad, flow, image)


def _displacements(radius: int) -> list[tuple[int, ...]]:
    return list(itertools.product(range(-radius, radius + 1), repeat=2))


def _shifted(image: jax.Array, down: int, right: int) -> jax.Array:
    """result[y, x] = image[y + down, x + right]."""
    edges = [(0, 0, 0), (-down, down, 0), (-right, right, 0), (0, 0, 0)]
    return jax.lax.pad(image, np.zeros((), image.dtype), edges)


@tfgrads.define_op("Correlation")
def correlation(first: jax.Array, second: jax.Array, *, radius: int = 1) -> jax.Array:
    """The cost volume: a channel of mean products for each displacement within `radius`."""
    return jnp.stack([(first * _shifted(second, *d)).mean(-1) for d in _displacements(radius)], -1)


@tfgrads.RegisterGradient("Correlation")
def _correlation_gradient(op: Operation, grad: jax.Array) -> tuple[Any, Any]:
    first, second = op.inputs
    shares = jnp.split(grad / first.shape[-1], grad.shape[-1], -1)
    terms = list(zip(shares, _displacements(op.get_attr("radius"))))
    return (
        sum(share * _shifted(second, down, right) for share, (down, right) in terms),
        sum(_shifted(share * first, -down, -right) for share, (down, right) in terms),
    )


def main() -> None:
    first, second, flow = np.random.default_rng(0).normal(size=(3, 1, 4, 5, 2))
    with jax.enable_x64():
        for op, other in ((backward_warp, flow), (forward_warp, flow), (correlation, second)):
            tfgrads.test.assert_gradients(op, [first, other], order=2)
            print(f"{op.__name__}: the first and second derivatives pass the checker.")


if __name__ == "__main__":
    main()
