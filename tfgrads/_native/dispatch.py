"""Chooses between an op's XLA definition and its kernel."""

import contextlib
import functools
import itertools
import math
import os
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks
from tfgrads._core.sealed import sealed
from tfgrads._native import library

_BEST = "best"
_LEAST_SIZE = 2048  # Below this, calling a kernel costs more than it saves.
_WIDEST_VECTOR = 16
_DTYPES = (np.dtype(np.float32), np.dtype(jnp.bfloat16))

# None, _BEST or an instruction set. As a user context it is part of every jit cache key.
selected = jax.make_user_context(None if os.environ.get("TFGRADS_NATIVE") == "0" else _BEST)


@checks.public
def native_kernels(enabled: bool) -> contextlib.AbstractContextManager[None]:
    """A context manager that turns the C++ kernels off or on for this thread.

    With them off, every op runs its XLA definition, as it does on GPU and TPU. They start on,
    unless the environment has `TFGRADS_NATIVE=0`.
    """
    checks.flags(enabled=enabled)
    return selected(_BEST if enabled else None)


def instruction_set() -> str | None:
    """The instruction set whose kernels are in use, or None for the XLA path."""
    if selected.value != _BEST:
        return selected.value
    return next(iter(library.instruction_sets()), None)


def accelerated(
    kernel: str,
    definition: Callable[..., Any],
    *arrays: jax.Array,
    sizes: Sequence[int],
    numbers: Sequence[float] = (),
    when: bool = True,
    channels_first: Collection[int] = (),
    weighted: bool = False,
) -> Any:
    """Returns `definition(*arrays)`, computed by the kernel wherever that is possible.

    Args:
        kernel: The name under which the C++ registers it. It takes `arrays`, and writes the leaves
            of the result. Under vmap it runs once per example.
        definition: The XLA definition. It must not close over traced values.
        *arrays: The first decides the dtype: kernels take float32 and bfloat16.
        sizes: Integers for the kernel: sizes and flags.
        numbers: Floats for the kernel.
        when: False if the kernel does not cover this case, or would be slower.
        channels_first: Positions among the arrays and then the results of images that the kernel
            needs with their channels moved last.
        weighted: The kernel is a convolution. It takes float32 alone, and is left out under vmap,
            where XLA shares the weights between the examples.
    """
    static = all(isinstance(size, int) for x in arrays for size in x.shape)
    suitable = when and static and arrays[0].dtype in _DTYPES and all(x.size for x in arrays)
    chosen = instruction_set() if suitable else None
    if chosen is None:
        return definition(*arrays)
    definition = jax.jit(definition, inline=True)  # So that it is traced once.
    results = [
        jax.ShapeDtypeStruct(y.shape, y.dtype)
        for y in jax.tree.leaves(jax.eval_shape(definition, *arrays))
    ]

    def on_cpu(*arrays: jax.Array) -> Sequence[jax.Array]:
        def for_kernel(position: int, x: jax.Array) -> jax.Array:
            x = _moved_channels(chosen, x, 1, -1) if position in channels_first else x
            return x.astype(np.float32) if weighted else x

        def from_kernel(position: int, y: jax.Array) -> jax.Array:
            y = _moved_channels(chosen, y, -1, 1) if position in channels_first else y
            return y.astype(results[position - len(arrays)].dtype)

        types = [
            jax.eval_shape(functools.partial(for_kernel, position), result)
            for position, result in enumerate(results, len(arrays))
        ]
        inputs = list(itertools.starmap(for_kernel, enumerate(arrays)))
        outputs = _call(chosen, kernel, types, inputs, sizes, numbers)
        return list(itertools.starmap(from_kernel, enumerate(outputs, len(arrays))))

    # XLA's convolution is slow at any size. A named instruction set means a test of its kernels.
    least_size = 0 if weighted or selected.value != _BEST else _LEAST_SIZE
    return sealed(
        definition, *arrays, on_cpu=on_cpu, under_vmap=not weighted, least_size=least_size
    )


def _call(
    chosen: str,
    kernel: str,
    types: Any,
    arrays: Sequence[jax.Array],
    sizes: Sequence[int],
    numbers: Sequence[float] = (),
) -> Any:
    return jax.ffi.ffi_call(library.target(chosen, kernel), types, vmap_method="broadcast_all")(
        *arrays,
        kernel=kernel,
        elements=np.int64(arrays[0].size),
        sizes=np.array(sizes, np.int64),
        numbers=np.array([*numbers, 0], np.float64),  # XLA refuses an empty array.
    )


def _moved_channels(chosen: str, x: jax.Array, source: int, destination: int) -> jax.Array:
    """`jnp.moveaxis` between the second axis and the last."""
    cut = 2 if source == 1 else -1
    rows, columns = math.prod(x.shape[1:cut]), math.prod(x.shape[cut:])
    if x.dtype not in _DTYPES or min(rows, columns) < _WIDEST_VECTOR:
        return jnp.moveaxis(x, source, destination)
    moved = jax.ShapeDtypeStruct((len(x), *x.shape[cut:], *x.shape[1:cut]), x.dtype)
    return _call(chosen, "transpose", moved, [x], (len(x), rows, columns))
