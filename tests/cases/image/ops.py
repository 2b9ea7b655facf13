import numpy as np

from tests.cases.case import Case, sample


def _with_differences(op, *names, step=1.0, dtype=np.float32):
    """An oracle for an op without a gradient in TensorFlow, from differences of its values.

    The op must be linear in each element of these inputs, within a step.
    """

    def oracle(tf, **args):
        plain = args | {name: args[name].numpy().astype(dtype) for name in names}

        def run(**changed):
            tensors = {name: tf.constant((plain | changed)[name]) for name in names}
            return getattr(tf.raw_ops, op)(**args | tensors).numpy()

        result = tf.constant(run(), tf.float32)
        for name in names:
            x = plain[name]
            moves = step * np.eye(x.size, dtype=dtype).reshape(-1, *x.shape)
            slopes = np.float32([(run(**{name: x + move}) - run()) / step for move in moves])
            result += tf.tensordot(tf.reshape(args[name] - x.astype(np.float32), [-1]), slopes, 1)
        return result

    return oracle


def _rounded_like(op, name):
    """The op returns float32 for half precision, where the generic tests expect the same dtype."""

    def call(raw_ops, **args):
        result = getattr(raw_ops, op)(**args)
        return result if result.dtype == args[name].dtype else result.astype(args[name].dtype)

    return call


_IMAGES, _NO_IMAGES = sample(2, 3, 7, 2), sample(0, 3, 7, 2)
_GRADS, _NO_GRADS = sample(2, 5, 4, 2), sample(0, 5, 4, 2)
_PLACEMENT = {"scale": np.array([1.5, 0.625]), "translation": np.array([0.25, -0.375])}


def _resize(op, label="", oracle=None, **args):
    return Case(
        op,
        {"images": _IMAGES, "size": [5, 4]} | args,
        label,
        call=_rounded_like(op, "images"),
        oracle=oracle,
        fixed=tuple(name for name in _PLACEMENT if name in args),
        empty={"images": _NO_IMAGES},
    )


def _resize_grad(op, **args):
    return Case(
        op,
        {"grads": _GRADS, "original_image": _IMAGES} | args,
        oracle=_with_differences(op, "grads"),
        fixed=tuple(name for name in _PLACEMENT if name in args),
        empty={"grads": _NO_GRADS, "original_image": _NO_IMAGES},
    )


# No sample lies on a pixel, and the last box is flipped and partly outside.
_BOXES = {
    "boxes": np.array([[5, 9, 55, 47], [13, 3, 41, 61], [75, 51, 7, -11]]) / 64,
    "box_ind": np.int32([1, 0, 1]),
}
_NO_BOXES = {"boxes": np.zeros((0, 4)), "box_ind": np.int32([])}
_CROP = {"image": _IMAGES, **_BOXES, "crop_size": [3, 4]}
_CROPS, _NO_CROPS = sample(3, 3, 4, 2), _NO_BOXES | {"grads": sample(0, 3, 4, 2)}
_COLORS = {"images": np.abs(sample(4, 5, 3, seed=3)) / 2}
_NO_COLORS = {"images": sample(0, 3)}

CASES = [
    _resize("ResizeBilinear", half_pixel_centers=True),
    _resize("ResizeBicubic", half_pixel_centers=True),
    _resize("ResizeBicubic", "corners", align_corners=True),
    _resize("ResizeNearestNeighbor", half_pixel_centers=True),
    _resize("ResizeArea", oracle=_with_differences("ResizeArea", "images")),
    _resize("ScaleAndTranslate", **_PLACEMENT),
    _resize_grad("ResizeBilinearGrad", align_corners=True),
    _resize_grad("ResizeBicubicGrad"),
    _resize_grad("ScaleAndTranslateGrad", **_PLACEMENT, kernel_type="mitchellcubic"),
    Case(
        "ResizeNearestNeighborGrad",
        {"grads": _GRADS, "size": [3, 7]},
        oracle=_with_differences("ResizeNearestNeighborGrad", "grads"),
        empty={"grads": _NO_GRADS},
    ),
    Case(
        "CropAndResize",
        _CROP | {"extrapolation_value": 0.5},
        call=_rounded_like("CropAndResize", "image"),
        empty=_NO_BOXES,
    ),
    Case("CropAndResize", _CROP | {"crop_size": [1, 2]}, "one-row"),
    Case("CropAndResize", _CROP | {"method": "nearest"}, "nearest", true_derivative=False),
    Case(
        "CropAndResizeGradImage",
        {"grads": _CROPS, **_BOXES, "image_size": _IMAGES.shape, "T": np.float32},
        call=lambda raw_ops, **args: raw_ops.CropAndResizeGradImage(
            **args | {"T": args["grads"].dtype}
        ),
        oracle=_with_differences("CropAndResizeGradImage", "grads"),
        fixed=("boxes",),
        empty=_NO_CROPS,
    ),
    Case(
        "CropAndResizeGradBoxes",
        {"grads": _CROPS, "image": _IMAGES, **_BOXES},
        call=_rounded_like("CropAndResizeGradBoxes", "grads"),
        oracle=_with_differences("CropAndResizeGradBoxes", "grads", "image"),
        fixed=("boxes",),
        empty=_NO_CROPS,
    ),
    Case(
        "AdjustContrastv2",
        {"images": _IMAGES, "contrast_factor": np.array(1.75)},
        empty={"images": sample(2, 0, 7, 2)},
    ),
    Case("RGBToHSV", _COLORS, empty=_NO_COLORS),
    Case(
        "HSVToRGB",
        _COLORS,
        oracle=_with_differences("HSVToRGB", "images", step=1e-6, dtype=np.float64),
        empty=_NO_COLORS,
    ),
]
