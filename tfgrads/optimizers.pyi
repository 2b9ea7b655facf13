# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._optimizers.updates import Adadelta as Adadelta
from tfgrads._optimizers.updates import Adagrad as Adagrad
from tfgrads._optimizers.updates import Adam as Adam
from tfgrads._optimizers.updates import GradientDescent as GradientDescent
from tfgrads._optimizers.updates import Momentum as Momentum
from tfgrads._optimizers.slots import OptimizerState as OptimizerState
from tfgrads._optimizers.updates import RMSProp as RMSProp

__all__ = ['Adadelta', 'Adagrad', 'Adam', 'GradientDescent', 'Momentum', 'OptimizerState',
    'RMSProp']
