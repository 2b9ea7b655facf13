"""The rows of each family."""

from collections.abc import Sequence

from benchmarks.breadth.row import Row, Update
from benchmarks.breadth.rows import (
    convolutions,
    images,
    indexing,
    layers,
    layout,
    linalg,
    optimizers,
    pointwise,
    pools,
    random,
    reductions,
    signal,
    sparse,
)

FAMILIES: dict[str, Sequence[Row | Update]] = {
    "Pointwise": pointwise.ROWS,
    "Reductions": reductions.ROWS,
    "Layers": layers.ROWS,
    "Convolutions": convolutions.ROWS,
    "Pools": pools.ROWS,
    "Indexing": indexing.ROWS,
    "Layout": layout.ROWS,
    "Images": images.ROWS,
    "Linear algebra": linalg.ROWS,
    "Signals": signal.ROWS,
    "Sparse": sparse.ROWS,
    "Random": random.ROWS,
    "Optimizers": optimizers.ROWS,
}
