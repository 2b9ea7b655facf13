"""A step of SGD for each model: in plain JAX, under `accelerate`, and in PyTorch."""

import importlib.util
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from benchmarks import measure
from benchmarks.report import figure
from benchmarks.unmodified import in_linen
from benchmarks.workload import Shape, dimensions, random
from tfgrads._transforms.patterns.products import HAS_BFLOAT16


class Step(NamedTuple):
    run: Callable[[], Any]
    compile_seconds: float
    megabytes: float


def training(loss: Callable[..., Any], params: Any, *batch: Any) -> Step:
    """`loss` takes the parameters and the batch, and also returns the model's new state."""

    def step(params: Any, *batch: jax.Array) -> tuple[Any, Any]:
        grads, state = jax.grad(loss, has_aux=True)(params, *batch)
        return jax.tree.map(lambda p, g: p - 1e-3 * g, params, grads), state

    held, batch, start = (
        [jax.tree.map(jnp.copy, params)],
        (*map(jnp.asarray, batch),),
        time.perf_counter(),
    )
    compiled = jax.jit(step, donate_argnums=0).lower(params, *batch).compile()

    def run() -> None:
        held[0] = jax.block_until_ready(compiled(held[0], *batch))[0]

    memory: Any = compiled.memory_analysis()
    return Step(run, time.perf_counter() - start, memory.temp_size_in_bytes / 1e6)


class Model(NamedTuple):
    """`kind` names its class in `in_linen` and in `in_pytorch`."""

    name: str
    kind: str
    shape: Shape
    is_half: bool = False

    def batch(self) -> list[np.ndarray]:
        rng = np.random.default_rng(0)
        if len(self.shape) == 2:
            return [*rng.integers(0, in_linen.WORDS, (2, *self.shape), np.int32)]
        labels = rng.integers(0, in_linen.CLASSES, self.shape[:1], np.int32)
        return [random(self.shape, 0), random(self.shape, 1) if self.kind == "UNet" else labels]

    def in_jax(self) -> tuple[Callable[..., Any], Any]:
        """The loss and its parameters."""
        module = getattr(in_linen, self.kind)(*[jnp.bfloat16] * self.is_half)
        types = jax.eval_shape(module.init, jax.random.key(0), *self.batch())
        variables = jax.tree.map(lambda x: jnp.asarray(random(x.shape, 2) / 20), types)

        def loss(params: Any, *batch: jax.Array) -> Any:
            return module.apply(variables | {"params": params}, *batch, mutable="batch_stats")

        return loss, variables["params"]

    def in_pytorch(self) -> Callable[[], None]:
        import torch

        from benchmarks.unmodified import in_pytorch

        module = getattr(in_pytorch, self.kind)().to(memory_format=torch.channels_last)
        optimizer = torch.optim.SGD(module.parameters(), 1e-3)
        batch = [torch.tensor(x) for x in self.batch()]
        batch = [x.permute(0, 3, 1, 2) if x.ndim == 4 else x.long() for x in batch]

        def run() -> None:
            with torch.autocast("cpu", torch.bfloat16, self.is_half):
                loss = module(*batch)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()

        return run


MODELS = [
    *(
        Model(name, kind, shape)
        for shape in ((4, 512), (1, 2048))
        for name, kind in (("GPT", "Gpt"), ("Llama-like", "Llama"))
    ),
    Model("GPT", "Gpt", (4, 32)),
    Model("ViT", "Vit", (8, 224, 224, 3)),
    Model("Diffusion U-Net", "UNet", (6, 32, 32, 3)),
    Model("ResNet-18", "ResNet", (8, 128, 128, 3)),
    Model("LSTM language model", "Lstm", (32, 64)),
    Model("GPT in bfloat16", "Gpt", (4, 512), True),
    Model("ViT in bfloat16", "Vit", (8, 224, 224, 3), True),
]


def against_pytorch() -> Iterator[Sequence[str]]:
    has_pytorch = importlib.util.find_spec("torch") is not None
    yield (
        *("Model", "Size", "JAX, ms", "PyTorch, ms", "Accelerated, ms", "Speed-up"),
        *("Temporary MB", "Compiling, s"),
    )
    for model in MODELS:
        loss, params = model.in_jax()
        plain, ours = (
            training(f, params, *model.batch()) for f in (loss, tfgrads.accelerate(loss))
        )
        # Without bfloat16 instructions, PyTorch takes minutes over a step in it.
        is_raced = has_pytorch and (HAS_BFLOAT16 or not model.is_half)
        after, *peers = measure.best_seconds(
            [ours.run, plain.run, *([model.in_pytorch()] if is_raced else [])], rounds=2
        )
        times = [figure(1e3 * seconds) for seconds in (*(*peers, 0)[:2], after)]
        costs = (
            f"{figure(ours.megabytes)} of {figure(plain.megabytes)}",
            f"{figure(ours.compile_seconds)} against {figure(plain.compile_seconds)}",
        )
        yield model.name, dimensions(model.shape), *times, figure(min(peers) / after, "x"), *costs
        jax.clear_caches()
