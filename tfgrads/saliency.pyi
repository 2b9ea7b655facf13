# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._tools.saliency import deconvnet as deconvnet
from tfgrads._tools.saliency import grad_cam as grad_cam
from tfgrads._tools.saliency import guided_backprop as guided_backprop
from tfgrads._tools.saliency import guided_grad_cam as guided_grad_cam

__all__ = ['deconvnet', 'grad_cam', 'guided_backprop', 'guided_grad_cam']
