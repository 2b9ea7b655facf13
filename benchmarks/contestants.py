"""Turns a workload into one ready-to-time call for each library that is installed."""

import dataclasses
import functools
import importlib
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from benchmarks.workload import IMAGE, Workload, random

OURS, PLAIN, TENSORFLOW, TORCH = "tfgrads", "JAX", "TensorFlow", "PyTorch"
absent: set[str] = set()  # Why peers were left out.


@dataclasses.dataclass
class Contestant:
    """`run` does the work and waits for it; `results` gives the output and gradients to compare."""

    library: str
    run: Callable[[], Any]
    results: Callable[[], list[np.ndarray]] | None
    pooled_peak: Callable[[], int] = lambda: (
        0
    )  # Bytes that a run takes where the system cannot see.
    compile_seconds: float = 0


def enter(work: Workload) -> list[Contestant]:
    """Ours comes first. PyTorch enters once for each layout."""
    arguments = work.arguments()
    output = jax.eval_shape(work.ours, *arguments)
    grad = np.asarray(random(output.shape, seed=99), output.dtype)
    entered = [in_jax(OURS, work.ours, work.backward, arguments, grad, work.constants)]
    if work.plain:
        try:
            entered.append(
                in_jax(PLAIN, work.plain, work.backward, arguments, grad, work.constants)
            )
        except ModuleNotFoundError as error:
            absent.add(f"{error.name} is not installed")
    if work.tensorflow and (tf := _cpu_peer("tensorflow")):
        entered.append(
            _in_tensorflow(tf, functools.partial(work.tensorflow, tf), work, arguments, grad)
        )
    if work.torch and (torch := _cpu_peer("torch")):
        has_images = any(x.ndim == 4 for x in arguments)
        for channels_last in (True, False)[: 1 + has_images]:
            function = functools.partial(work.torch, torch)
            entered.append(_in_torch(torch, function, work, arguments, grad, channels_last))
    return entered


@functools.cache
def _cpu_peer(module: str) -> Any:
    if jax.default_backend() != "cpu":
        absent.add(f"{module} races on CPU only")
        return None
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        absent.add(f"{module} is not installed")
        return None


def in_jax(
    library: str,
    function: Callable[..., Any],
    backward: bool,
    arguments: list[Any],
    grad: Any,
    constants: int = 0,
) -> Contestant:
    def step(arguments: list[jax.Array], grad: jax.Array) -> list[jax.Array]:
        if not backward:
            return [function(*arguments)]
        y, pullback = jax.vjp(
            functools.partial(function, *arguments[:constants]), *arguments[constants:]
        )
        return [y, *pullback(grad)]

    inputs = jax.tree.map(jax.numpy.array, (arguments, grad))
    start = time.perf_counter()
    compiled = jax.jit(step).lower(*inputs).compile()
    memory: Any = compiled.memory_analysis()
    return Contestant(
        library,
        lambda: jax.block_until_ready(compiled(*inputs)),
        lambda: jax.device_get(compiled(*inputs)),
        lambda: memory.temp_size_in_bytes + memory.output_size_in_bytes,
        time.perf_counter() - start,
    )


def _in_tensorflow(
    tf: Any, function: Callable[..., Any], work: Workload, arguments: list[Any], grad: Any
) -> Contestant:
    @tf.function(autograph=False)
    def step(arguments: list[Any], grad: Any) -> list[Any]:
        with tf.GradientTape() as tape:
            tape.watch(arguments[work.constants :])
            y = function(*arguments)
        return [y, *tape.gradient(y, arguments[work.constants :], grad)] if work.backward else [y]

    inputs = [tf.constant(x) for x in arguments], tf.constant(grad)
    run = functools.partial(step.get_concrete_function(*inputs), *inputs)

    def pooled_peak() -> int:
        memory = tf.config.experimental
        try:
            memory.reset_memory_stats("CPU:0")
            before = memory.get_memory_info("CPU:0")["current"]
        except (ValueError, tf.errors.OpError):  # Without oneDNN there is no pool.
            return 0
        run()
        return memory.get_memory_info("CPU:0")["peak"] - before

    return Contestant(TENSORFLOW, run, lambda: [y.numpy() for y in run()], pooled_peak)


def _in_torch(
    torch: Any,
    function: Callable[..., Any],
    work: Workload,
    arguments: list[np.ndarray],
    grad: np.ndarray,
    channels_last: bool,
) -> Contestant:
    def tensor(x: np.ndarray, axes: Any) -> Any:
        layout = torch.channels_last if channels_last and x.ndim == 4 else torch.contiguous_format
        return torch.from_numpy(x.transpose(axes) if axes else x).clone(memory_format=layout)

    orders = work.torch_axes or [IMAGE if x.ndim == 4 else None for x in arguments]
    output_order = IMAGE if grad.ndim == 4 else None
    inputs = [tensor(x, axes) for x, axes in zip(arguments, orders)]
    moving = [x.requires_grad_(work.backward) for x in inputs[work.constants :]]
    output_grad = tensor(grad, output_order)

    def run() -> list[Any]:
        y = function(*inputs)
        return [y, *torch.autograd.grad(y, moving, output_grad)] if work.backward else [y]

    def results() -> list[np.ndarray]:
        arrays = zip((y.detach().numpy() for y in run()), [output_order, *orders[work.constants :]])
        return [y.transpose(np.argsort(axes)) if axes else y for y, axes in arrays]

    return Contestant(TORCH, run, None if work.torch_differs else results)
