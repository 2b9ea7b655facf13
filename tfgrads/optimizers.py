"""The optimizers of `tf.compat.v1.train`, as optax transformations. They need optax."""

from tfgrads import _extras

_extras.require("optax", "tfgrads.optimizers", "optimizers")

from tfgrads._extras.optimizers import (
    Adadelta,
    Adagrad,
    Adam,
    GradientDescent,
    Momentum,
    RMSProp,
)
from tfgrads._extras.slots import OptimizerState

__all__ = [
    "Adadelta",
    "Adagrad",
    "Adam",
    "GradientDescent",
    "Momentum",
    "OptimizerState",
    "RMSProp",
]
