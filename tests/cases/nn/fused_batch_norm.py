import numpy as np

from tests.cases.case import Case, sample

_VECTORS = {
    "scale": sample(3),
    "offset": sample(3, seed=1),
    "mean": sample(3, seed=2),
    "variance": np.abs(sample(3, seed=3)),
}
_SHAPES = {
    "NHWC": (2, 3, 4, 3),
    "NCHW": (2, 3, 5, 4),
    "NDHWC": (2, 2, 3, 2, 3),
    "NCDHW": (2, 3, 2, 3, 2),
}
_NONE = np.zeros((0, 3, 4, 3))


def _forward(op, label="", data_format="NHWC", **attrs):
    args = {"x": sample(*_SHAPES[data_format]), **_VECTORS, "data_format": data_format, **attrs}
    fixed = ("mean", "variance")
    return Case(op, args, label, smooth=(0,), compared=3, fixed=fixed, empty={"x": _NONE})


def _backward(version, label="", data_format="NHWC", is_training=True):
    def call(ops, y_backprop, x, scale, offset, mean, variance):
        attrs = {"data_format": data_format, "is_training": is_training}
        forward = getattr(ops, f"FusedBatchNorm{version}")
        outputs = forward(x=x, scale=scale, offset=offset, mean=mean, variance=variance, **attrs)
        reserves = outputs[3:] if is_training else (mean, variance, *outputs[5:])
        reserves = {f"reserve_space_{i + 1}": reserve for i, reserve in enumerate(reserves)}
        backward = getattr(ops, f"FusedBatchNormGrad{version}")
        return backward(y_backprop=y_backprop, x=x, scale=scale, **reserves, **attrs)[:3]

    shape = _SHAPES[data_format]
    return Case(
        f"FusedBatchNormGrad{version}",
        {"y_backprop": sample(*shape, seed=1), "x": sample(*shape), **_VECTORS},
        label,
        call=call,
        fixed=("offset", "mean", "variance"),
        empty={"x": _NONE, "y_backprop": _NONE},
    )


CASES = [
    _forward("FusedBatchNorm"),
    _forward("FusedBatchNormV2", is_training=False),
    _forward("FusedBatchNormV3", exponential_avg_factor=0.25),
    _forward("FusedBatchNormV3", "NCHW", "NCHW", epsilon=0.1),
    _forward("FusedBatchNormV3", "NDHWC", "NDHWC"),
    _forward("FusedBatchNormV3", "NCDHW-freeze", "NCDHW", is_training=False),
    _backward(""),
    _backward("V2", is_training=False),
    _backward("V3"),
    _backward("V3", "NCDHW", "NCDHW"),
]
