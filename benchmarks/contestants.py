"""Turns a workload into one ready-to-time call for each library that is installed."""

import dataclasses
import functools
import importlib
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from benchmarks.workload import IMAGE, Workload, random, to_torch

OURS, PLAIN, TENSORFLOW, TORCH = "tfgrads", "JAX", "TensorFlow", "PyTorch"
_QUEUED = 8  # Calls before each wait on an accelerator, so that dispatch hides behind the work.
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
    calls: int = 1  # How many times `run` does the work.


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
    if work.tensorflow and (tf := _peer("tensorflow")):
        entered.append(
            _in_tensorflow(tf, functools.partial(work.tensorflow, tf), work, arguments, grad)
        )
    if work.torch and (torch := _peer("torch")):
        has_images = any(x.ndim == 4 for x in arguments)
        for channels_last in (True, False)[: 1 + has_images]:
            function = functools.partial(work.torch, torch)
            entered.append(_in_torch(torch, function, work, arguments, grad, channels_last))
    return entered


@functools.cache
def _peer(module: str) -> Any:
    backend = jax.default_backend()
    if backend != "cpu" and (module, backend) != ("torch", "gpu"):
        absent.add(f"{module} does not race on a {backend.upper()}")
        return None
    try:
        peer = importlib.import_module(module)
    except ModuleNotFoundError:
        absent.add(f"{module} is not installed")
        return None
    if backend == "gpu":
        if not peer.cuda.is_available():
            absent.add("this build of torch cannot use the GPU")
            return None
        peer.backends.cuda.matmul.allow_tf32 = peer.backends.cudnn.allow_tf32 = False
        peer.backends.cudnn.benchmark = True  # As XLA does, it tries several algorithms.
    return peer


def _queued(call: Callable[[], Any], wait: Callable[[Any], Any]) -> dict[str, Any]:
    """A contestant's `run` and `calls`."""
    calls = 1 if jax.default_backend() == "cpu" else _QUEUED

    def run() -> Any:
        for _ in range(calls - 1):
            call()
        return wait(call())

    return {"run": run, "calls": calls}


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
    with jax.default_matmul_precision("highest"):  # Float32 for everyone, and not TF32.
        compiled = jax.jit(step).lower(*inputs).compile()
    memory: Any = compiled.memory_analysis()
    return Contestant(
        library,
        results=lambda: jax.device_get(compiled(*inputs)),
        pooled_peak=lambda: memory.temp_size_in_bytes + memory.output_size_in_bytes,
        compile_seconds=time.perf_counter() - start,
        **_queued(lambda: compiled(*inputs), jax.block_until_ready),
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
        return to_torch(torch, x.transpose(axes) if axes else x).clone(memory_format=layout)

    orders = work.torch_axes or [IMAGE if x.ndim == 4 else None for x in arguments]
    output_order = IMAGE if grad.ndim == 4 else None
    inputs = [tensor(x, axes) for x, axes in zip(arguments, orders)]
    moving = [x.requires_grad_(work.backward) for x in inputs[work.constants :]]
    output_grad = tensor(grad, output_order)

    def run() -> list[Any]:
        y = function(*inputs)
        return [y, *torch.autograd.grad(y, moving, output_grad)] if work.backward else [y]

    def results() -> list[np.ndarray]:
        arrays = zip(
            (y.detach().cpu().numpy() for y in run()), [output_order, *orders[work.constants :]]
        )
        return [y.transpose(np.argsort(axes)) if axes else y for y, axes in arrays]

    def wait(outputs: list[Any]) -> list[Any]:
        if inputs[0].is_cuda:
            torch.cuda.synchronize()
        return outputs

    return Contestant(TORCH, results=None if work.torch_differs else results, **_queued(run, wait))
