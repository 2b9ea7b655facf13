"""Offers each C++ kernel as forms of its op, one for each instruction set."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._forms import CPU, Form, reports
from tfgrads._native import library

NEEDS = "float32 or bfloat16 arrays of known sizes, none of them empty"
LEAST_SIZE = 2048  # Below this, calling a kernel costs more than it saves.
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

    Args:
        enabled: Whether the ops that are called within the block may use them.

    Returns:
        A context manager.
    """
    checks.flags(enabled=enabled)
    return _enabled(bool(enabled))


def instruction_sets() -> tuple[str, ...]:
    """Those whose kernels are on offer, the preferred one first."""
    return library.instruction_sets() if _enabled.value else ()


def are_on_offer() -> bool:
    """Whether to look for kernels. A report does even without them, to say why they are absent."""
    return bool(instruction_sets()) or reports.is_open()


def kernel_forms(
    kernel: str,
    attributes: Mapping[str, float],
    *,
    when: bool = True,
    needs: str = "",
    channels_first: Collection[int] = (),
    reads: int | None = None,
    in_place: Mapping[int, int] | None = None,
) -> list[Form]:
    """The forms for a kernel. They serve float32 and bfloat16, going by the first array.

    Args:
        kernel: The name under which the C++ registers it. It takes the reference's arrays, and
            writes the leaves of its result. Under vmap it runs once per example.
        attributes: Its sizes, flags and other numbers, by the names under which it reads them.
        when: False if the kernel does not cover this case, or would be slower.
        needs: What `when` asks for, in words.
        channels_first: Positions among the arrays and then the results of images that the kernel
            needs with their channels moved last.
        reads: How many of the arrays it takes, if the last ones are for other forms.
        in_place: From the position of an array to that of the result that takes its memory.
    """

    def run(chosen: str, *arrays: jax.Array, results: Sequence[Any]) -> Sequence[jax.Array]:
        arrays = arrays[:reads]

        def for_kernel(position: int, x: jax.Array) -> jax.Array:
            return _moved_channels(chosen, x, 1, -1) if position in channels_first else x

        def from_kernel(position: int, y: jax.Array) -> jax.Array:
            return _moved_channels(chosen, y, -1, 1) if position in channels_first else y

        types = [
            jax.eval_shape(functools.partial(for_kernel, position), result)
            for position, result in enumerate(results, len(arrays))
        ]
        inputs = list(itertools.starmap(for_kernel, enumerate(arrays)))
        outputs = call(chosen, kernel, types, inputs, attributes, in_place)
        return list(itertools.starmap(from_kernel, enumerate(outputs, len(arrays))))

    return _forms(run, LEAST_SIZE) if when else no_kernel(needs)


def rows_of(x: jax.Array) -> dict[str, float]:
    """The attributes of a kernel that works along the last axis."""
    return {"rows": math.prod(x.shape[:-1]), "columns": x.shape[-1]}


def forms_around_kernels(run: Callable[..., Any], least_size: int = 0) -> list[Form]:
    """The forms for a function that takes an instruction set and the arrays, and uses `call`."""
    return _forms(lambda *arguments, results: run(*arguments), least_size)


def no_kernel(needs: str) -> list[Form]:
    """Stands for the forms where a kernel does not cover the case, so that a report can say why."""
    return _absent(f"it needs {needs}")


def _absent(obstacle: str) -> list[Form]:
    return [Form("a kernel", [CPU], lambda *_: None, obstacle=obstacle, is_kernel=True)]


def _forms(run: Callable[..., Any], least_size: int) -> list[Form]:
    options: dict[str, Any] = dict(
        serves=serves, needs=NEEDS, is_kernel=True, least_size=least_size
    )
    forms = [
        Form(name, [CPU], functools.partial(run, name), **options) for name in instruction_sets()
    ]
    turned_off = "native_kernels(False) or TFGRADS_NATIVE=0 has turned the kernels off"
    return forms or _absent(library.why_unavailable() if _enabled.value else turned_off)


def serves(*arrays: Any) -> bool:
    static = all(isinstance(size, int) for x in arrays for size in x.shape)
    return static and arrays[0].dtype in _DTYPES and all(x.size for x in arrays)


def call(
    chosen: str,
    kernel: str,
    types: Any,
    arrays: Sequence[jax.Array],
    attributes: Mapping[str, float],
    in_place: Mapping[int, int] | None = None,
) -> Any:
    """Calls a kernel in the chosen instruction set. It is for use in forms."""
    target, aliases = library.target(chosen, kernel), dict(in_place or {})
    return jax.ffi.ffi_call(
        target, types, vmap_method="broadcast_all", input_output_aliases=aliases
    )(
        *arrays,
        kernel=kernel,
        elements=np.int64(arrays[0].size),
        attributes={name: np.float64(value) for name, value in attributes.items()},
    )


def transposed(chosen: str, x: jax.Array, order: Sequence[int]) -> jax.Array:
    """`jnp.transpose`, by a kernel if it moves the channels first or last."""
    if list(order) == [0, *range(2, x.ndim), 1]:
        return _moved_channels(chosen, x, 1, -1)
    if list(order) == [0, x.ndim - 1, *range(1, x.ndim - 1)]:
        return _moved_channels(chosen, x, -1, 1)
    return x.transpose(order)


def _moved_channels(chosen: str, x: jax.Array, source: int, destination: int) -> jax.Array:
    """`jnp.moveaxis` between the second axis and the last."""
    cut = 2 if source == 1 else -1
    rows, columns = math.prod(x.shape[1:cut]), math.prod(x.shape[cut:])
    if x.dtype not in _DTYPES or min(rows, columns) < _WIDEST_VECTOR:
        return jnp.moveaxis(x, source, destination)
    moved = jax.ShapeDtypeStruct((len(x), *x.shape[cut:], *x.shape[1:cut]), x.dtype)
    return call(chosen, "transpose", moved, [x], dict(batch=len(x), rows=rows, columns=columns))
