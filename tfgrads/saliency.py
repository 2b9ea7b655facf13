"""Maps of which parts of an input drive a class's score, for any JAX function."""

from tfgrads import _exports
from tfgrads._tools.saliency import (
    deconvnet as deconvnet,
    grad_cam as grad_cam,
    guided_backprop as guided_backprop,
    guided_grad_cam as guided_grad_cam,
)

_exports.publish(__name__)
