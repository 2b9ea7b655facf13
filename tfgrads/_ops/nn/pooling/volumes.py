"""Pools a volume with the kernels for images: first within each plane, and then across planes."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads import _native
from tfgrads._forms import Form
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.windows import Layout, Windows, is_empty
from tfgrads._ops.nn.pooling import taps


def forms(run: Callable[..., Any], windows: Windows, like: jax.Array, count: int = 1) -> list[Form]:
    """Forms that call `run(within, across, *volumes)` with the first `count` arrays.

    `within` and `across` are the windows of the two steps. The volumes have channels last, and are
    widened, so that a result is rounded once.
    """
    is_plain = like.ndim == 5 and windows.dilations == (1, 1, 1) and isinstance(like.size, int)
    if not is_plain or is_empty(windows) or taps.tap_count(windows) > 255:
        return []
    if taps.tap_count(windows) <= 8 and taps.overlap(windows) > 1:
        return []  # The planes hardly shrink, so a second pass costs more than it saves.
    parts = windows.input_sizes, windows.sizes, windows.strides, windows.dilations, windows.pads
    within = Windows(Layout(2), *(part[1:] for part in parts))  # type: ignore[arg-type]
    across = Windows(Layout(2), *zip((part[0] for part in parts), (1, 1, 1, 1, (0, 0))))  # type: ignore[arg-type]

    def in_two_steps(instruction_set: str, *arrays: jax.Array) -> Any:
        def moved(order: tuple[int, ...], x: jax.Array) -> jax.Array:
            is_first = windows.layout.channels_first
            return _native.transposed(instruction_set, x, order) if is_first else x

        def restored(y: jax.Array) -> jax.Array:
            is_float = jnp.issubdtype(y.dtype, jnp.floating)
            return moved((0, 4, 1, 2, 3), y.astype(like.dtype) if is_float else y)

        volumes = (widened(moved((0, 2, 3, 4, 1), x)) for x in arrays[:count])
        return jax.tree.map(restored, run(within, across, *volumes))

    return _native.forms_around_kernels(in_two_steps, _native.LEAST_SIZE)


def in_planes(step: Callable[..., Any], *volumes: jax.Array) -> Any:
    """Runs a step on images, with each plane as one."""
    batch = volumes[0].shape[:2]
    results = step(*(x.reshape(-1, *x.shape[2:]) for x in volumes))
    return jax.tree.map(lambda y: y.reshape(*batch, *y.shape[1:]), results)


def across_planes(step: Callable[..., Any], *volumes: jax.Array) -> Any:
    """Runs a step on images of one column, with each plane as a pixel."""
    plane = volumes[0].shape[2:]
    results = step(*(x.reshape(*x.shape[:2], 1, -1) for x in volumes))
    return jax.tree.map(lambda y: y.reshape(*y.shape[:2], *plane), results)
