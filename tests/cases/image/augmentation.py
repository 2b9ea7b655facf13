import numpy as np

from tests.cases.case import Case, sample

_RGB = np.abs(sample(2, 3, 3)) / 2
_WARP = {
    "images": sample(2, 3, 4, 2),
    "transforms": np.array([[0.875, 0.25, -0.375, -0.125, 1.25, 0.1875, 0.0625, 0.03125]]),
    "output_shape": [4, 3],
}


def _through_hsv(op, change):
    """TensorFlow's values, with the gradient that a detour through HSV gives the images."""

    def oracle(tf, images, **amount):
        hue, saturation, value = tf.unstack(tf.image.rgb_to_hsv(images), axis=-1)
        hue, saturation = change(tf, hue, saturation, *amount.values())
        ramps = tf.abs((6 * hue[..., None] + [0, 4, 2]) % 6 - 3) - 1
        fall = saturation[..., None] * (1 - tf.clip_by_value(ramps, 0, 1))
        detour = value[..., None] * (1 - fall)
        exact = getattr(tf.raw_ops, op)(images=images, **amount).numpy()
        return exact + (detour - tf.stop_gradient(detour))

    return oracle


def _warp(op, **args):
    empty = {"images": np.zeros((0, 3, 4, 2))}
    return Case(op, _WARP | args, fixed=("transforms",), empty=empty, true_derivative=False)


CASES = [
    Case(
        "AdjustHue",
        {"images": _RGB, "delta": np.array(-0.296875)},
        oracle=_through_hsv("AdjustHue", lambda tf, h, s, delta: (h + delta, s)),
        empty={"images": np.zeros((0, 3))},
    ),
    Case(
        "AdjustSaturation",
        {"images": _RGB, "scale": np.array(1.375)},
        oracle=_through_hsv("AdjustSaturation", lambda tf, h, s, k: (h, tf.minimum(s * k, 1))),
        empty={"images": np.zeros((0, 3))},
    ),
    _warp("ImageProjectiveTransformV2", interpolation="NEAREST", fill_mode="REFLECT"),
    _warp("ImageProjectiveTransformV3", interpolation="BILINEAR", fill_value=0.5),
]
