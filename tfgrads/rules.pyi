# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._tools.rules import deconvnet_relu as deconvnet_relu
from tfgrads._tools.rules import guided_relu as guided_relu
from tfgrads._tools.rules import pass_through as pass_through
from tfgrads._tools.rules import true_fused_batch_norm as true_fused_batch_norm
from tfgrads._tools.rules import true_projective_transform as true_projective_transform
from tfgrads._tools.rules import true_scatter_update as true_scatter_update
from tfgrads._tools.rules import true_softmax_cross_entropy as true_softmax_cross_entropy
from tfgrads._tools.rules import true_truncated_normal as true_truncated_normal

__all__ = ['deconvnet_relu', 'guided_relu', 'pass_through', 'true_fused_batch_norm',
    'true_projective_transform', 'true_scatter_update', 'true_softmax_cross_entropy',
    'true_truncated_normal']
