"""The BatchNorm layer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from tfgrads._core.arguments import as_array, checks
from tfgrads._layers.batch_norm_arithmetic import Averages, Normaliser, checked_mask


class BatchNorm(nnx.BatchNorm):
    """TensorFlow's fused batch norm layer, with its epsilon and moving averages.

    It has the arguments and variables of `nnx.BatchNorm`, but other defaults and so other results.
    It follows `train()`, `eval()` and `nnx.view`. The moving variance has Bessel's correction.
    With `mask` or `axis_index_groups`, which the op lacks, plain JAX finds the statistics. A
    channel with no elements leaves its averages as they are.

    Its formula and gradients are those of `nn.fused_batch_norm`.

    Args:
        num_features: The size of the channel axis.
        epsilon: Added to the variance. Flax's default is 1e-5.
        use_fast_variance: Has no effect, since the variance always keeps its digits.
        bessel_correction: False averages the biased variance, as Flax and Keras 3 do.
        **kwargs: The other arguments of `nnx.BatchNorm`.

    Example:
        >>> from flax import nnx
        >>> layer = tfgrads.flax.BatchNorm(1, momentum=0.5, rngs=nnx.Rngs(0))
        >>> print(layer(jnp.array([[1.0], [3.0]])).ravel(), layer.mean[...], layer.var[...])
        [-1.  1.] [1.] [1.5]
    """

    def __init__(
        self,
        num_features: int,
        *,
        epsilon: float = 1e-3,
        use_fast_variance: bool = False,
        bessel_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        with checks.errors_named("BatchNorm"):
            checks.whole_number("num_features", num_features, 0)
            checks.number("epsilon", epsilon, 0)
            checks.flags(bessel_correction=bessel_correction)
        super().__init__(
            num_features, epsilon=epsilon, use_fast_variance=use_fast_variance, **kwargs
        )
        self.bessel_correction = bessel_correction

    def __call__(
        self, x: Any, use_running_average: bool | None = None, *, mask: jax.Array | None = None
    ) -> jax.Array:
        frozen = self.use_running_average if use_running_average is None else use_running_average
        with checks.errors_named("BatchNorm"):
            checks.flags(use_running_average=frozen)
            x = as_array("x", x)
            given = self.axis
            given = given[0] if isinstance(given, Sequence) and len(given) == 1 else given
            axis = checks.axis("axis", given, x.ndim)
            if x.shape[axis] != self.num_features:
                raise checks.BadValue(
                    f"x must have {self.num_features} features on axis {self.axis}, got {x.shape}."
                )
            mask = checked_mask(mask, x)

        old = Averages(self.mean[...], self.var[...])
        scale = jnp.ones_like(old.mean) if self.scale is None else self.scale[...]
        bias = jnp.zeros_like(old.mean) if self.bias is None else self.bias[...]
        x = self.promote_dtype((x, old.mean, scale, bias), dtype=self.dtype)[0]
        if frozen and (mask is not None or self.axis_index_groups is not None):
            return super().__call__(x, True)
        y, new = Normaliser.of(self)(x, axis, scale, bias, old, frozen, mask)
        if new is not old:
            self.mean[...], self.var[...] = new
        return y
