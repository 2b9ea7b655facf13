"""Loads the kernels, one shared library per instruction set, and registers them with XLA."""

import contextlib
import ctypes
import functools
import importlib
import pathlib
from collections.abc import Iterator

import jax

from tfgrads._jax import versions

_WIDEST_FIRST = ("avx512", "avx2", "baseline")
_prefix = "tfgrads"  # A second build in one process, as under the sanitizers, needs its own.


class _Unavailable(Exception):
    pass


def instruction_sets() -> tuple[str, ...]:
    """Those that are built and that this processor runs, the widest first."""
    return _probe()[0]


def why_unavailable() -> str:
    return _probe()[1]


@functools.cache
def target(instruction_set: str, kernel: str) -> str:
    """Returns the name of the kernel's custom call."""
    name = f"{_prefix}_{kernel}_{instruction_set}"
    handler = jax.ffi.pycapsule(_load(instruction_set).tfgrads_run)
    jax.ffi.register_ffi_target(name, handler, platform="cpu")
    return name


def block_tokens(instruction_set: str) -> int:
    """For how many tokens the kernels of linear cross-entropy can keep the logits."""
    return ctypes.c_int64.in_dll(_load(instruction_set), "tfgrads_block_tokens").value


def register_ahead() -> None:
    """Registers the kernels without starting a backend, for executables that were stored.

    A jaxlib that refused them would then fail to start its CPU backend, so an untested one gets
    each kernel only when a program first needs it.
    """
    if versions.IS_TESTED:
        with contextlib.suppress(_Unavailable, AttributeError, OSError, RuntimeError, ValueError):
            widest = _supported()[0]
            names = _load(widest).tfgrads_kernel_names
            names.restype = ctypes.c_char_p
            for kernel in names().decode().split():
                target(widest, kernel)


def _supported() -> tuple[str, ...]:
    supports = _load("baseline").tfgrads_supports
    return tuple(name for name in _WIDEST_FIRST if _path(name) and supports(name.encode()))


@functools.cache
def _probe() -> tuple[tuple[str, ...], str]:
    try:
        supported = _supported()
        jax.devices("cpu")  # Until the backend is up, XLA would put off refusing the handler.
        target("baseline", "probe")
    except _Unavailable as error:
        return (), str(error)
    except (OSError, RuntimeError, ValueError) as error:
        return (), f"the kernels could not be loaded: {error}"
    return supported, ""


@functools.cache
def _load(instruction_set: str) -> ctypes.CDLL:
    path = _path(instruction_set)
    if path is None:
        raise _Unavailable("the kernels were not built; install again with a C++17 compiler")
    return ctypes.CDLL(str(path))


def _path(instruction_set: str) -> pathlib.Path | None:
    paths = (pathlib.Path(folder, f"kernels-{instruction_set}.so") for folder in _folders())
    return next((path for path in paths if path.exists()), None)


def _folders() -> Iterator[str]:
    yield from importlib.import_module("tfgrads._native").__path__
    from importlib import metadata  # It is slow to import, and rarely needed.

    # After an editable install, the Python is in the checkout and the kernels in the environment.
    with contextlib.suppress(metadata.PackageNotFoundError):
        yield str(metadata.distribution("tfgrads").locate_file("tfgrads/_native"))
