"""The ops that draw Poisson counts."""

from __future__ import annotations

import functools
from typing import Any

import jax
import numpy as np

from tfgrads._core import builtin_op
from tfgrads._core.arguments import checks
from tfgrads._ops._common.shapes import Sizes
from tfgrads._ops.random import distributions


def _prepare(arguments: dict[str, Any]) -> None:
    distributions.supply_key(arguments)
    distributions.check_rate("rate", arguments["rate"])


_poisson_op = functools.partial(
    builtin_op, static_inputs=("shape",), prepare=_prepare, random=True, gradient="none"
)


def _counts(key: Any, shape: Sizes, rate: jax.Array, dtype: Any) -> jax.Array:
    checks.real("rate", rate)
    return distributions.poisson(key, distributions.sizes_of(shape) + rate.shape, rate, dtype)


@_poisson_op("RandomPoisson")
def _poisson(
    shape: Sizes, rate: jax.Array, *, seed: int = 0, seed2: int = 0, key: Any = None
) -> jax.Array:
    """As RandomPoissonV2, in the dtype of `rate`."""
    return _counts(key, shape, rate, rate.dtype)


@_poisson_op("RandomPoissonV2")
def _poisson_v2(
    shape: Sizes,
    rate: jax.Array,
    *,
    seed: int = 0,
    seed2: int = 0,
    dtype: Any = np.int64,
    key: Any = None,
) -> jax.Array:
    """Poisson counts of each rate. The shape of `rate` follows `shape`; see `random.poisson`."""
    return _counts(key, shape, rate, dtype)
