"""Offers each C++ kernel as forms of its op, one for each instruction set."""

import contextlib
import functools
import itertools
import math
import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks
from tfgrads._core.forms import CPU, Form
from tfgrads._native import library

_LEAST_SIZE = 2048  # Below this, calling a kernel costs more than it saves.
_WIDEST_VECTOR = 16
_DTYPES = (np.dtype(np.float32), np.dtype(jnp.bfloat16))

# As a user context, it is part of every jit cache key.
_enabled = jax.make_user_context(os.environ.get("TFGRADS_NATIVE") != "0")
if _enabled.value:
    library.register_ahead()


@checks.public
def native_kernels(enabled: bool) -> contextlib.AbstractContextManager[None]:
    """A context manager that turns the C++ kernels off or on for this thread.

    With them off, XLA runs every op, as it does on GPU and TPU. They start on, unless the
    environment has `TFGRADS_NATIVE=0`.
    """
    checks.flags(enabled=enabled)
    return _enabled(bool(enabled))


def instruction_sets() -> tuple[str, ...]:
    """Those whose kernels are on offer, the preferred one first."""
    return library.instruction_sets() if _enabled.value else ()


def kernel_forms(
    kernel: str,
    *,
    sizes: Sequence[int],
    numbers: Sequence[float] = (),
    when: bool = True,
    channels_first: Collection[int] = (),
    weighted: bool = False,
    reads: int | None = None,
    in_place: Mapping[int, int] | None = None,
) -> list[Form]:
    """The forms for a kernel. They serve float32 and bfloat16, going by the first array.

    Args:
        kernel: The name under which the C++ registers it. It takes the reference's arrays, and
            writes the leaves of its result. Under vmap it runs once per example.
        sizes: Integers for the kernel: sizes and flags.
        numbers: Floats for the kernel.
        when: False if the kernel does not cover this case, or would be slower.
        channels_first: Positions among the arrays and then the results of images that the kernel
            needs with their channels moved last.
        weighted: The kernel is a convolution. It takes float32 alone, and is left out under vmap,
            where XLA shares the weights between the examples.
        reads: How many of the arrays it takes, if the last ones are for other forms.
        in_place: From the position of an array to that of the result that takes its memory.
    """

    def run(chosen: str, *arrays: jax.Array, results: Sequence[Any]) -> Sequence[jax.Array]:
        arrays = arrays[:reads]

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
        outputs = _call(chosen, kernel, types, inputs, sizes, numbers, in_place)
        return list(itertools.starmap(from_kernel, enumerate(outputs, len(arrays))))

    return [
        Form(
            chosen,
            [CPU],
            functools.partial(run, chosen),
            serves=_serves,
            is_kernel=True,
            under_vmap=not weighted,
            least_size=0 if weighted else _LEAST_SIZE,  # XLA's convolution is slow at any size.
        )
        for chosen in (instruction_sets() if when else ())
    ]


def _serves(*arrays: jax.Array) -> bool:
    static = all(isinstance(size, int) for x in arrays for size in x.shape)
    return static and arrays[0].dtype in _DTYPES and all(x.size for x in arrays)


def _call(
    chosen: str,
    kernel: str,
    types: Any,
    arrays: Sequence[jax.Array],
    sizes: Sequence[int],
    numbers: Sequence[float] = (),
    in_place: Mapping[int, int] | None = None,
) -> Any:
    target, aliases = library.target(chosen, kernel), dict(in_place or {})
    return jax.ffi.ffi_call(
        target, types, vmap_method="broadcast_all", input_output_aliases=aliases
    )(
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
