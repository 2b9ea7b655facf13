"""Arrays that are described now, and made when their row runs, at a small or a large size."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

SIZES = "small", "large"


class Sized(NamedTuple):
    """A length that depends on the size of the race."""

    small: int
    large: int


def many(large: int) -> Sized:
    return Sized(max(large // 64, 1), large)


Length = int | Sized


class Input(NamedTuple):
    """`draw` takes a generator, and then the lengths as numbers."""

    draw: Callable[..., np.ndarray]
    lengths: tuple[Length, ...]
    has_gradient: bool = True

    def make(self, rng: np.random.Generator, size: str) -> np.ndarray:
        lengths = (getattr(n, size) if isinstance(n, Sized) else n for n in self.lengths)
        return np.asarray(self.draw(rng, *lengths))

    def then(self, change: Callable[[np.ndarray], Any]) -> "Input":
        return self._replace(draw=lambda *args: change(self.draw(*args)))


def fixed(x: Input) -> Input:
    return x._replace(has_gradient=False)


def half(x: Input) -> Input:
    return x.then(lambda x: x.astype(jnp.bfloat16))


def normal(*shape: Length) -> Input:
    return Input(lambda rng, *shape: rng.standard_normal(shape, np.float32), shape)


def complex_normal(*shape: Length) -> Input:
    return normal(*shape, 2).then(lambda x: x.view(np.complex64)[..., 0])


def weights(*shape: Length) -> Input:
    return normal(*shape).then(lambda x: x * (x.shape[-1] / x.size) ** 0.5)


def uniform(*shape: Length, low: float = 0, high: float = 1) -> Input:
    return Input(lambda rng, *shape: rng.uniform(low, high, shape).astype(np.float32), shape)


def flags(*shape: Length) -> Input:
    return fixed(normal(*shape).then(lambda x: x > 0))


def ids(below: Length, *shape: Length) -> Input:
    return Input(lambda rng, n, *shape: rng.integers(0, n, shape, np.int32), (below, *shape), False)


def distinct(below: Length, count: Length) -> Input:
    return Input(lambda rng, n, k: rng.permutation(n)[:k].astype(np.int32), (below, count), False)


def runs(count: Length, each: int) -> Input:
    """Sorted ids, `each` of every value."""
    return Input(lambda _, n: np.arange(n, dtype=np.int32) // each, (count,), False)


def entries(rows: Length, columns: Length, each: int) -> Input:
    """The indices of a sparse matrix, in order, with `each` entries in a row."""

    def draw(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
        column = rng.integers(1, columns // each, (rows, each)).cumsum(1).ravel()
        return np.stack([np.arange(rows).repeat(each), column], 1)

    return Input(draw, (rows, columns), False)


def definite(*shape: Length) -> Input:
    """Well-conditioned symmetric matrices, whose order is the last length."""
    return normal(*shape, shape[-1]).then(
        lambda a: a @ a.mT / a.shape[-1] + np.eye(a.shape[-1], dtype=np.float32)
    )


def boxes(*shape: Length) -> Input:
    def from_draws(u: np.ndarray) -> np.ndarray:
        corner = 0.7 * u[..., :2]
        return np.concatenate([corner, corner + 0.05 + 0.25 * u[..., 2:]], -1)

    return fixed(uniform(*shape, 4).then(from_draws))
