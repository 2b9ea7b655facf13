import dataclasses
from collections.abc import Callable, Sequence

import jax


@dataclasses.dataclass(frozen=True)
class Pair:
    """Two ways to compute one float array from standard normal float32 arrays of these shapes.

    Attributes:
        price: The right answer that ours pays for, if it is knowingly slower or larger.
    """

    name: str
    shapes: Sequence[tuple[int, ...]]
    ours: Callable[..., jax.Array]
    plain: Callable[..., jax.Array]
    price: str = ""
