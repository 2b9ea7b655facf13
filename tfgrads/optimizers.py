"""The optimizers of `tf.compat.v1.train`, as optax transformations. They need optax."""

from tfgrads import _exports, _extras

_extras.require("optax", "tfgrads.optimizers", "optimizers")

from tfgrads._optimizers.slots import OptimizerState as OptimizerState
from tfgrads._optimizers.updates import (
    Adadelta as Adadelta,
    Adagrad as Adagrad,
    Adam as Adam,
    GradientDescent as GradientDescent,
    Momentum as Momentum,
    RMSProp as RMSProp,
)

_exports.publish(__name__)
