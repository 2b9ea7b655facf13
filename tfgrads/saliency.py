"""Maps of which parts of an input drive a class's score, for any JAX function."""

from tfgrads._tools.saliency import deconvnet, grad_cam, guided_backprop, guided_grad_cam

__all__ = ["deconvnet", "grad_cam", "guided_backprop", "guided_grad_cam"]
