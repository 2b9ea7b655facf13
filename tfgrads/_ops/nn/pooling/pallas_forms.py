"""Offers the Pallas kernels for the images that they serve."""

import functools
import importlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._forms import TPU, Form
from tfgrads._forms.settings import wants_pallas
from tfgrads._ops.nn.pooling.spans import padded_slab

SLAB = (64, 128)  # A tile of the narrowest dtype.
ROW_BYTES = 2**23  # The most that a row of float32 slabs may take of the chip's memory.
_NAME = "pallas"
_MOST_PADDING = 1.5


def memory_for(row_bytes: int) -> int:
    """Two buffers for each block, and the carried rows."""
    return 8 * row_bytes + 2**21


def _fits_the_chip(row_bytes: int) -> bool:
    """A narrow image's blocks grow until a row takes half of `ROW_BYTES`."""
    if not wants_pallas():
        return True
    tpu = importlib.import_module("jax.experimental.pallas.tpu")
    most = memory_for(max(row_bytes, ROW_BYTES // 2))
    return not tpu.is_tpu_device() or most <= tpu.get_tpu_info().vmem_capacity_bytes


def pallas_form(kernel: str, shape: Sequence[int], call: Callable[..., Any]) -> Form:
    """`call(the kernel, *arrays)` as a form, for NHWC images of this shape before pooling."""
    batch, _, width, channels = shape
    is_static = isinstance(math.prod(shape), int)
    stored = is_static and min(padded_slab(batch, channels), padded_slab(channels, batch))

    def serves(image: jax.Array, *_: jax.Array) -> bool:
        has_dtype = image.dtype in (np.float32, jnp.bfloat16) and not jax.enable_x64.value
        row_bytes = 4 * width * math.prod(SLAB)
        return has_dtype and stored > 0 and row_bytes <= ROW_BYTES and _fits_the_chip(row_bytes)

    def run(interpret: bool, *arrays: jax.Array, results: Any) -> Any:
        function = getattr(importlib.import_module("tfgrads._ops.nn.pooling.pallas"), kernel)
        return call(functools.partial(function, interpret=interpret), *arrays)

    return Form(
        _NAME,
        [TPU],
        functools.partial(run, False),
        serves,
        is_kernel=True,
        elsewhere=functools.partial(run, True),
        is_enabled=wants_pallas() and is_static and stored <= _MOST_PADDING * batch * channels,
        under_vmap=False,
    )
