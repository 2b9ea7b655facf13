import numpy as np

from tests.cases.case import Case, sample


def _trio(ops, input_shape, filter_shape, output_shape, **attrs):
    """A case each for a convolution, its input gradient and its filter gradient."""
    x, w, dy = sample(*input_shape), sample(*filter_shape), sample(*output_shape)
    no_x, no_dy = x[:0], dy[:0]
    return [
        Case(ops[0], {"input": x, "filter": w} | attrs, empty={"input": no_x}),
        Case(
            ops[1],
            {"input_sizes": input_shape, "filter": w, "out_backprop": dy} | attrs,
            empty={"input_sizes": no_x.shape, "out_backprop": no_dy},
        ),
        Case(
            ops[2],
            {"input": x, "filter_sizes": filter_shape, "out_backprop": dy} | attrs,
            empty={"input": no_x, "out_backprop": no_dy},
        ),
    ]


CASES = [
    *_trio(
        ("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"),
        (2, 5, 4, 2),
        (3, 2, 2, 3),
        (2, 3, 4, 3),
        strides=[1, 2, 1, 1],
        padding="SAME",
    ),
    *_trio(
        ("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"),
        (2, 3, 4, 3, 2),
        (2, 3, 1, 2, 3),
        (2, 3, 2, 2, 3),
        strides=[1, 1, 2, 2, 1],
        padding="SAME",
    ),
    *_trio(
        (
            "DepthwiseConv2dNative",
            "DepthwiseConv2dNativeBackpropInput",
            "DepthwiseConv2dNativeBackpropFilter",
        ),
        (2, 5, 4, 3),
        (3, 2, 3, 2),
        (2, 3, 2, 6),
        strides=[1, 2, 2, 1],
        padding="SAME",
    ),
    Case(
        "Conv2DBackpropInput",
        {
            "input_sizes": np.array([4, 5], np.int32),
            "filter": sample(2, 2, 2, 3),
            "out_backprop": sample(2, 3, 3, 3),
            "strides": [1, 2, 2, 1],
            "padding": "EXPLICIT",
            "explicit_paddings": [0, 0, 2, 1, 0, 1, 0, 0],
        },
        "height-and-width",
    ),
]
