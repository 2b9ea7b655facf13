import numpy as np

from tests.cases.case import Case, sample

_IMAGE, _GRAD = sample(2, 1, 2, 7), sample(2, 1, 2, 7, seed=1)
_NONE = np.zeros((0, 1, 2, 7))
_RESPONSE = {"depth_radius": 2, "bias": 1.5, "alpha": 0.5, "beta": 0.75}
_STATISTICS = {
    "t": _IMAGE,
    "m": sample(7),
    "v": np.abs(sample(7, seed=1)),
    "gamma": sample(7, seed=2),
    "variance_epsilon": 0.25,
    "scale_after_normalization": True,
}


def _lrn_grad(tf, input_grads, input_image, output_image, depth_radius, bias, alpha, beta):
    """The values of TensorFlow's op, with the derivatives of its formula, which it lacks."""
    channels = np.arange(input_image.shape[-1])
    window = (abs(channels[:, None] - channels) <= depth_radius).astype(np.float32)
    norm = bias + alpha * input_image**2 @ window
    through_norms = input_image * ((input_grads * output_image / norm) @ window)
    formula = input_grads * norm**-beta - 2 * alpha * beta * through_norms
    values = tf.raw_ops.LRNGrad(
        input_grads=input_grads, input_image=input_image, output_image=output_image, **_RESPONSE
    )
    return formula + tf.stop_gradient(values - formula)


def _global(tf, t, m, v, beta, gamma, **attrs):
    """TensorFlow has removed the raw ops, but not the function."""
    return tf.nn.batch_norm_with_global_normalization(t, m, v, beta, gamma, **attrs)


def _global_grad(tf, t, m, v, gamma, backprop, **attrs):
    inputs = [t, m, v, tf.zeros_like(m), gamma]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        y = _global(tf, *inputs, **attrs)
    return tape.gradient(y, inputs, backprop, unconnected_gradients="zero")


CASES = [
    Case("L2Loss", {"t": sample(3, 5)}, empty={"t": _NONE}),
    Case("LRN", {"input": _IMAGE} | _RESPONSE, empty={"input": _NONE}),
    Case(
        "LRNGrad",
        {"input_grads": _GRAD, "input_image": _IMAGE, "output_image": sample(2, 1, 2, 7, seed=2)}
        | _RESPONSE,
        oracle=_lrn_grad,
        empty={"input_grads": _NONE, "input_image": _NONE, "output_image": _NONE},
    ),
    Case(
        "BatchNormWithGlobalNormalization",
        _STATISTICS | {"beta": sample(7, seed=3)},
        oracle=_global,
        empty={"t": _NONE},
    ),
    Case(
        "BatchNormWithGlobalNormalizationGrad",
        _STATISTICS | {"backprop": _GRAD},
        oracle=_global_grad,
        empty={"t": _NONE, "backprop": _NONE},
    ),
    Case(
        "BatchNormWithGlobalNormalizationGrad",
        _STATISTICS | {"backprop": _GRAD, "scale_after_normalization": False},
        "unscaled",
        oracle=_global_grad,
    ),
]
