"""A padded array, and its shape."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._ops._common.shapes import leading

ADVICE = (
    "Call the function eagerly, or give the inputs that decide it as Python or NumPy values that "
    "jit closes over."
)


@dataclasses.dataclass(frozen=True)
class Padded:
    """The first `size` rows count. Without a size, nothing can be done with it.

    Attributes:
        axis: Where the rows' axis lies in the array that this stands for.
        spans: If it holds the rows of a sparse tensor that has no empty ones, their number.
    """

    rows: Any
    size: Any
    what: str = "a stacked TensorArray"
    axis: int = 0
    spans: int | None = None

    def refusal(self) -> Exception:
        return checks.BadValue(
            f"the length of {self.what} depends on data, so under jit or vmap it cannot be used "
            f"here. {ADVICE}"
        )

    @property
    def counts(self) -> jax.Array:
        return jnp.arange(len(self.rows)) < self.size

    def filled(self, value: Any) -> jax.Array:
        return jnp.where(leading(self.counts, self.rows.ndim), self.rows, value)

    def repeated(self, length: int) -> jax.Array:
        """So many rows, filled out with the first. Any op can take that, and its gradient too."""
        if not len(self.rows):
            return jnp.zeros((length, *self.rows.shape[1:]), self.rows.dtype)
        rows = self.filled(self.rows[:1])[:length]
        return jnp.concatenate([rows, jnp.repeat(rows[:1], length - len(rows), 0)])

    def like(self, rows: Any, **changes: Any) -> "Padded":
        return Padded(rows, **{"size": self.size, "what": self.what} | changes)


class Length(NamedTuple):
    """Stands for a padded array's size, within its shape."""

    of: Padded


class Measure(Padded):
    """A shape. Its `rows` is a NumPy vector of objects, each an integer or a `Length`."""

    @classmethod
    def of(cls, entries: Any) -> "Measure":
        return cls(np.fromiter(entries, object), None)

    def array(self) -> jax.Array:
        return jnp.stack([x.of.size if isinstance(x, Length) else x for x in self.rows])

    def sizes(self) -> list[int]:
        """With -1 for a `Length`."""
        return [-1 if isinstance(x, Length) else int(x) for x in self.rows]
