"""One piece of work, as each library spells it."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

Shape = tuple[int, ...]
IMAGE = (0, 3, 1, 2)  # PyTorch's order for the axes of a channels-last image.


@dataclasses.dataclass(frozen=True)
class Workload:
    """A function of standard normal arrays. A race times its value and all its gradients.

    Attributes:
        family: The row of the summary that it counts toward.
        size: What tells it from the rest of its family.
        shapes: Those of the arguments.
        ours: The function in tfgrads.
        plain: The function in Flax, optax or `jax.lax`.
        tensorflow: The function in TensorFlow. It gets the module first.
        torch: The function in PyTorch. It gets the module first.
        torch_axes: PyTorch's order for each argument's axes. By default rank 4 means an image.
        torch_differs: PyTorch has only a similar op, so its result is not compared.
        passes: The least memory traffic, in multiples of the first argument.
        flops: The arithmetic, where that is the limit.
        backward: False times the value alone.
        constants: How many of the first arguments get no gradient.
        learning_rate: If given, the value is a loss, and each call descends its gradient in place.
        dtype: That of the first argument and the output's gradient.
        values: Arguments to use in place of random ones.
        tolerance: How far a peer may be from our result, relative to its norm.
    """

    family: str
    size: str
    shapes: Sequence[Shape]
    ours: Callable[..., Any]
    plain: Callable[..., Any] | None = None
    tensorflow: Callable[..., Any] | None = None
    torch: Callable[..., Any] | None = None
    torch_axes: Sequence[Shape | None] | None = None
    torch_differs: bool = False
    passes: float = 0
    flops: float = 0
    backward: bool = True
    constants: int = 0
    learning_rate: float = 0
    dtype: Any = np.float32
    values: Callable[[], list[np.ndarray]] | None = None
    tolerance: float = 1e-3

    def arguments(self) -> list[np.ndarray]:
        if self.values:
            return self.values()
        first, *rest = (random(shape, seed) for seed, shape in enumerate(self.shapes))
        return [first.astype(self.dtype), *rest]


def random(shape: Shape, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def to_torch(torch: Any, x: np.ndarray) -> Any:
    """A tensor on the kind of device that JAX is using."""
    tensor = torch.from_numpy(x)
    return tensor.cuda() if jax.default_backend() == "gpu" else tensor


def constant_in_torch(x: np.ndarray) -> Callable[[Any], Any]:
    """Given the module, it returns x as a tensor, which is sent to the device only once."""
    made: list[Any] = []  # `torch.compile` would trace through `functools.cache`.

    def tensor(torch: Any) -> Any:
        if not made:
            made.append(to_torch(torch, x))
        return made[0]

    return tensor


def dimensions(shape: Shape) -> str:
    return "x".join(map(str, shape))
