"""Each optimizer's step, from a dense gradient and from one of a few rows."""

from typing import Any

from benchmarks.breadth.inputs import many, normal
from benchmarks.breadth.row import Update

_OPTIMIZERS: dict[str, tuple[tuple[float, ...], Any]] = {
    "GradientDescent": ((0.01,), lambda optax: optax.sgd(0.01)),
    "Momentum": ((0.01, 0.9), lambda optax: optax.sgd(0.01, 0.9)),
    "Adagrad": ((0.01,), lambda optax: optax.adagrad(0.01, eps=0)),
    "Adadelta": ((0.01,), lambda optax: optax.adadelta(0.01, 0.95, 1e-8)),
    "RMSProp": ((0.01,), lambda optax: optax.rmsprop(0.01, eps=1e-10, initial_scale=1)),
    "Adam": ((0.01,), lambda optax: optax.adam(0.01, eps=3.16e-7)),
}

ROWS = [
    row
    for name, (options, plain) in _OPTIMIZERS.items()
    for row in (
        Update(name, name, options, normal(many(4096), 1024), plain=plain),
        Update(f"{name}, some rows", name, options, normal(many(64_000), 64), rows=many(8192)),
    )
]
