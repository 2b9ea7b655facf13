"""The channel axis of an array: sums over everything else, and vectors spread along it."""

import dataclasses
import math

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import checks


@dataclasses.dataclass(frozen=True)
class Channels:
    shape: tuple[int, ...]
    axis: int

    @classmethod
    def of(cls, x: jax.Array, data_format: str) -> "Channels":
        return cls(x.shape, 1 if data_format.startswith("NC") else x.ndim - 1)

    @property
    def others(self) -> tuple[int, ...]:
        return tuple(axis for axis in range(len(self.shape)) if axis != self.axis)

    @property
    def sizes(self) -> dict[str, int]:
        """The shape folded to three axes."""
        shape, axis = self.shape, self.axis
        before, after = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
        return {"before": before, "channels": shape[axis], "after": after}

    @property
    def elements(self) -> int:
        """How many elements each channel has."""
        return self.sizes["before"] * self.sizes["after"]

    def sum(self, x: jax.Array) -> jax.Array:
        return jnp.sum(x, self.others, dtype=x.dtype)

    def spread(self, vector: jax.Array) -> jax.Array:
        return jnp.expand_dims(vector, self.others)

    def check_vector(self, argument: str, vector: jax.Array, owner: str) -> None:
        reason = f"one entry per channel of {owner} {self.shape}"
        checks.shape(argument, vector, (self.shape[self.axis],), reason)
