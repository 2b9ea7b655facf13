"""Turns a workload into one ready-to-time call for each library that is installed."""

import dataclasses
import functools
import importlib
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from benchmarks.workload import IMAGE, Workload, random, to_torch

LIBRARIES = "tfgrads", "JAX", "TensorFlow", "PyTorch", "torch.compile"
OURS, PLAIN, TENSORFLOW, TORCH, COMPILED_TORCH = LIBRARIES
_QUEUED = 8  # Calls before each wait on an accelerator, so that dispatch hides behind the work.
absent: set[str] = set()  # Why peers were left out.


@dataclasses.dataclass
class Contestant:
    """`run` does the work and waits for it. `results`, called first, gives what to compare."""

    library: str
    run: Callable[[], Any]
    results: Callable[[], list[np.ndarray]] | None
    pooled_peak: Callable[[], int] = lambda: (
        0
    )  # Bytes that a run takes where the system cannot see.
    compile_seconds: float = 0
    calls: int = 1  # How many times `run` does the work.


def enter(work: Workload) -> list[Contestant]:
    """Ours comes first. PyTorch enters once for each layout, and once compiled."""
    arguments = work.arguments()
    output = jax.eval_shape(work.ours, *arguments)
    grad = np.asarray(1 if work.learning_rate else random(output.shape, seed=99), output.dtype)
    setting = work.backward, arguments, grad, work.constants, work.learning_rate
    entered = [in_jax(OURS, work.ours, *setting)]
    if work.plain:
        try:
            entered.append(in_jax(PLAIN, work.plain, *setting))
        except ModuleNotFoundError as error:
            absent.add(f"{error.name} is not installed")
    if work.tensorflow and (tf := _peer("tensorflow")):
        entered.append(
            _in_tensorflow(tf, functools.partial(work.tensorflow, tf), work, arguments, grad)
        )
    if work.torch and (torch := _peer("torch")):
        function = functools.partial(work.torch, torch)
        contestant = functools.partial(_in_torch, torch, work, arguments, grad)
        entered.append(contestant(TORCH, function, channels_last=True))
        if any(x.ndim == 4 for x in arguments):
            entered.append(contestant(TORCH, function, channels_last=False))
        torch.compiler.reset()  # After a few shapes of one function, it would stop compiling.
        compiled = torch.compile(function, dynamic=False)
        entered.append(contestant(COMPILED_TORCH, compiled, channels_last=True))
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


def _descended(before: Sequence[Any], after: Sequence[Any], rate: float) -> list[np.ndarray]:
    """The gradients that took the parameters from `before` to `after`."""
    return [(a - np.asarray(b)) / rate for a, b in zip(before, after, strict=True)]


def in_jax(
    library: str,
    function: Callable[..., Any],
    backward: bool,
    arguments: list[Any],
    grad: Any,
    constants: int = 0,
    rate: float = 0,
) -> Contestant:
    def step(fixed: list[jax.Array], moving: list[jax.Array], grad: jax.Array) -> list[jax.Array]:
        if not backward:
            return [function(*fixed, *moving)]
        y, pullback = jax.vjp(functools.partial(function, *fixed), *moving)
        return [y, *(x - rate * g if rate else g for x, g in zip(moving, pullback(grad)))]

    inputs = jax.tree.map(jax.numpy.array, [arguments[:constants], arguments[constants:], grad])
    start = time.perf_counter()
    with jax.default_matmul_precision("highest"):  # Float32 for everyone, and not TF32.
        compiled = jax.jit(step, donate_argnums=[1] if rate else []).lower(*inputs).compile()
    memory: Any = compiled.memory_analysis()

    def call() -> list[jax.Array]:
        outputs = compiled(*inputs)
        if rate:
            inputs[1] = outputs[1:]
        return outputs

    def results() -> list[np.ndarray]:
        y, *rest = map(np.array, call())
        return [y, *(_descended(arguments[constants:], rest, rate) if rate else rest)]

    return Contestant(
        library,
        results=results,
        pooled_peak=lambda: (
            memory.temp_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
        ),
        compile_seconds=time.perf_counter() - start,
        **_queued(call, jax.block_until_ready),
    )


def _in_tensorflow(
    tf: Any, function: Callable[..., Any], work: Workload, arguments: list[Any], grad: Any
) -> Contestant:
    rate = work.learning_rate
    variables = [tf.Variable(x) for x in arguments[work.constants :] if rate]

    @tf.function(autograph=False)
    def step(tensors: list[Any], grad: Any) -> list[Any]:
        arguments = [*tensors, *variables]
        with tf.GradientTape() as tape:
            tape.watch(arguments[work.constants :])
            y = function(*arguments)
        grads = tape.gradient(y, arguments[work.constants :], grad) if work.backward else []
        for variable, delta in zip(variables, grads):
            tf.raw_ops.ResourceApplyGradientDescent(var=variable.handle, alpha=rate, delta=delta)
        return [y] if rate else [y, *grads]

    tensors = [tf.constant(x) for x in arguments[: len(arguments) - len(variables)]]
    inputs = tensors, tf.constant(grad)
    run = functools.partial(step.get_concrete_function(*inputs), *inputs)

    def results() -> list[np.ndarray]:
        return [
            *(y.numpy() for y in run()),
            *_descended(arguments[len(tensors) :], variables, rate),
        ]

    def pooled_peak() -> int:
        memory = tf.config.experimental
        try:
            memory.reset_memory_stats("CPU:0")
            before = memory.get_memory_info("CPU:0")["current"]
        except (ValueError, tf.errors.OpError):  # Without oneDNN there is no pool.
            return 0
        run()
        return memory.get_memory_info("CPU:0")["peak"] - before

    return Contestant(TENSORFLOW, run, results, pooled_peak)


def _in_torch(
    torch: Any,
    work: Workload,
    arguments: list[np.ndarray],
    grad: np.ndarray,
    library: str,
    function: Callable[..., Any],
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
        grads = torch.autograd.grad(y, moving, output_grad) if work.backward else []
        if not work.learning_rate:
            return [y, *grads]
        with torch.no_grad():
            torch._foreach_add_(moving, grads, alpha=-work.learning_rate)  # As its SGD does.
        return [y, *moving]

    def results() -> list[np.ndarray]:
        arrays = zip(
            (y.detach().cpu().numpy() for y in run()), [output_order, *orders[work.constants :]]
        )
        y, *rest = (y.transpose(np.argsort(axes)) if axes else y for y, axes in arrays)
        rate = work.learning_rate
        return [y, *(_descended(arguments[work.constants :], rest, rate) if rate else rest)]

    def wait(outputs: list[Any]) -> list[Any]:
        if inputs[0].is_cuda:
            torch.cuda.synchronize()
        return outputs

    return Contestant(
        library, results=None if work.torch_differs else results, **_queued(run, wait)
    )
