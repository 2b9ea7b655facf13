"""Batch and Unbatch without their queue: join requests, compute once, and split the result.

A request is an array of any number of rows, and the function must treat each row by itself. Joining
and splitting are each other's transpose, so a request gets the gradient of its own rows. The batch
is padded to an allowed size, and the function is compiled once for each of those.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

import tfgrads
from tfgrads import nn

Array = jax.Array | np.ndarray


def batch(
    requests: Sequence[Array], allowed_batch_sizes: Sequence[int], zeros: bool = False
) -> Any:
    """The requests' rows, padded to the least allowed size. NumPy arrays stay on the host.

    The padding repeats the first row, or else is `zeros`. A function may give NaN at 0, as a norm's
    gradient does, and that would reach the gradient of its weights.
    """
    rows = sum(map(len, requests))
    if not 0 < rows <= max(allowed_batch_sizes):
        raise ValueError(f"batch: requests need 1 to {max(allowed_batch_sizes)} rows, got {rows}.")
    spare = min(size for size in allowed_batch_sizes if size >= rows) - rows
    first = next(request for request in requests if len(request))[:1]
    padding = (np.zeros(first.shape, first.dtype) if zeros else first).repeat(spare, 0)
    on_host = all(isinstance(request, np.ndarray) for request in requests)
    return (np.concatenate if on_host else tfgrads.concat)([*requests, padding], 0)


def unbatch(joined: Array, requests: Sequence[Array]) -> list[Array]:
    """Each request's rows of a result."""
    ends = itertools.accumulate(map(len, requests), initial=0)
    return [joined[start:end] for start, end in itertools.pairwise(ends)]


class Batched:
    """`function(weights, rows)`, for lists of requests.

    A call works under any JAX transform. It joins and splits JAX's arrays on the device, which
    compiles a few small copies for each new mixture of sizes. `serve` does that on the host, and
    compiles nothing once it has seen each allowed size.
    """

    def __init__(self, function: Callable[..., Any], allowed_batch_sizes: Sequence[int]) -> None:
        def with_gradients(weights: Any, rows: jax.Array, grad: jax.Array) -> tuple[Any, ...]:
            result, pullback = jax.vjp(function, weights, rows)
            return result, *pullback(grad)

        self.sizes = allowed_batch_sizes
        self._function, self._with_gradients = jax.jit(function), jax.jit(with_gradients)

    def __call__(self, weights: Any, requests: Sequence[Array]) -> list[Array]:
        return unbatch(self._function(weights, batch(requests, self.sizes)), requests)

    def serve(
        self, weights: Any, requests: Sequence[np.ndarray], grads: Sequence[np.ndarray]
    ) -> tuple[list[Array], list[Array], Any]:
        """Given the gradient of each result: the results, the requests' gradients, the weights'."""
        if [*map(len, grads)] != [*map(len, requests)]:
            raise ValueError("serve: grads must have as many rows as requests, one by one.")
        joined = batch(requests, self.sizes), batch(grads, self.sizes, zeros=True)
        result, weights_grad, grad = self._with_gradients(weights, *joined)
        result, grad = jax.device_get((result, grad))
        return unbatch(result, requests), unbatch(grad, requests), weights_grad


def main() -> None:
    rng, compiled_for = np.random.default_rng(0), []

    def embed(weights: jax.Array, rows: jax.Array) -> jax.Array:
        compiled_for.append(len(rows))
        return nn.l2_normalize(nn.gelu(rows @ weights), axis=1)

    model, weights = Batched(embed, (8, 32)), rng.standard_normal((6, 4), np.float32)
    mixtures = {tuple(rng.integers(1, 9, rng.integers(1, 5))) for _ in range(50)}
    for sizes in mixtures:
        requests = [rng.standard_normal((size, 6), np.float32) for size in sizes]
        model.serve(weights, requests, [np.ones((size, 4), np.float32) for size in sizes])
    print(f"{len(mixtures)} mixtures of sizes ran in programs for {sorted(compiled_for)} rows.")


if __name__ == "__main__":
    main()
