"""The layers that Flax has no counterpart of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import jax
from flax import nnx

from tfgrads._core.arguments import TensorLike, checks
from tfgrads._ops.nn.fractional.arguments import four_ratios
from tfgrads._ops.nn.fractional.functions import fractional_avg_pool, fractional_max_pool
from tfgrads._tools.surgery import flip_gradient


class _FractionalPool(nnx.Module):
    _pool: ClassVar[Callable[..., Any]]

    def __init__(
        self,
        pooling_ratio: float | Sequence[float],
        pseudo_random: bool = False,
        overlapping: bool = False,
        *,
        rng_collection: str = "pooling",
        rngs: nnx.Rngs | nnx.RngStream | None = None,
    ) -> None:
        with checks.errors_named(type(self).__name__):
            self.pooling_ratio = four_ratios(pooling_ratio)
            checks.flags(pseudo_random=pseudo_random, overlapping=overlapping)
            if not isinstance(rngs, nnx.Rngs | nnx.RngStream | None):
                raise checks.BadType(f"rngs must be an nnx.Rngs or one stream, got {rngs!r}.")
        self.pseudo_random, self.overlapping = pseudo_random, overlapping
        self.rng_collection = rng_collection
        self.rngs = nnx.data(None if rngs is None else self._stream(rngs).fork())

    def __call__(
        self, x: TensorLike, *, rngs: nnx.Rngs | nnx.RngStream | jax.Array | None = None
    ) -> jax.Array:
        """Pools images of shape [batch, height, width, channels] over newly drawn regions.

        `rngs` replaces the layer's own stream for this call. The same key gives the same regions.
        """
        source = self.rngs if rngs is None else self._stream(rngs)
        if source is None:
            raise ValueError(f"{type(self).__name__}: give rngs= to the layer or to this call.")
        key = source() if isinstance(source, nnx.RngStream) else source
        return type(self)._pool(
            x, self.pooling_ratio, self.pseudo_random, self.overlapping, key=key
        )[0]

    def _stream(self, rngs: Any) -> Any:
        return rngs[self.rng_collection] if isinstance(rngs, nnx.Rngs) else rngs


class FractionalMaxPool(_FractionalPool):
    """Max pooling over regions that each call draws anew, in `eval()` too.

    Its formula and gradient are those of `nn.fractional_max_pool`. `layer(x, rngs=key)` fixes the
    regions.

    Args:
        pooling_ratio, pseudo_random, overlapping: As for `nn.fractional_max_pool`.
        rng_collection: The stream of `rngs` to use, if it has one; otherwise its default.
        rngs: Where the keys come from, unless each call gives them.

    Example:
        >>> from flax import nnx
        >>> tfgrads.flax.FractionalMaxPool(1.5, rngs=nnx.Rngs(0))(jnp.ones((2, 9, 9, 3))).shape
        (2, 6, 6, 3)
    """

    _pool = fractional_max_pool


class FractionalAvgPool(_FractionalPool):
    """Average pooling over random regions, with the arguments of `FractionalMaxPool`.

    Its formula and gradient are those of `nn.fractional_avg_pool`.

    Example:
        >>> from flax import nnx
        >>> tfgrads.flax.FractionalAvgPool(1.5, rngs=nnx.Rngs(0))(jnp.ones((2, 9, 9, 3))).shape
        (2, 6, 6, 3)
    """

    _pool = fractional_avg_pool


class GradientReversal(nnx.Module):
    """Returns its input, and turns its gradient round. It has no variables.

        dx = -strength * dy

    Args:
        strength: A number. For a schedule, give it to each call instead, as `layer(x, strength)`.
            There it may be traced, so nothing recompiles.

    Example:
        >>> print(jax.grad(tfgrads.flax.GradientReversal(0.5))(3.0))
        -0.5
    """

    def __init__(self, strength: float = 1.0) -> None:
        with checks.errors_named("GradientReversal"):
            checks.number("strength", strength)
        self.strength = strength

    def __call__(self, x: TensorLike, strength: TensorLike | None = None) -> jax.Array:
        return flip_gradient(x, self.strength if strength is None else strength)
