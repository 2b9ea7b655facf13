import numpy as np

from tests.cases.case import Case, sample


def _case(op, argument, shape, label="", /, **args):
    """One float input, whose first axis has no elements in the empty call."""
    options = {name: args.pop(name) for name in ("call", "oracle") if name in args}
    nothing = np.zeros((0, *shape[1:]))
    return Case(op, {argument: sample(*shape)} | args, label, empty={argument: nothing}, **options)


def _of_two(op, argument, shapes, **args):
    def call(ops, a, b, **args):
        return getattr(ops, op)(**{argument: [a, b]}, **args)

    arrays = {"a": sample(*shapes[0]), "b": sample(*shapes[1], seed=1)}
    return Case(op, arrays | args, call=call, empty={name: x[:0] for name, x in arrays.items()})


def _nchw(op):
    """TensorFlow's CPU kernel has only NHWC."""

    def oracle(tf, input, block_size, data_format):
        moved = getattr(tf.raw_ops, op)(
            input=tf.transpose(input, [0, 2, 3, 1]), block_size=block_size
        )
        return tf.transpose(moved, [0, 3, 1, 2])

    return _case(op, "input", (2, 8, 2, 4), "nchw", block_size=2, data_format="NCHW", oracle=oracle)


def _pad_oracle(tf, input, paddings, constant_values):
    border = 1 - tf.pad(tf.ones_like(input), paddings)
    return tf.pad(input, paddings) + border * constant_values


def _one_hot_oracle(tf, indices, depth, on_value, off_value, axis):
    return off_value + (on_value - off_value) * tf.one_hot(indices, depth, axis=axis)


def _without_gradient(op, label="", call=None, **args):
    return Case(op, args, label, call, differentiable=False)


_SCALAR = np.array(0.75)
_NO_AXES = np.int32([])
_MARGINS = [[1, 0], [2, 1]]
_LAST_AXES = [[0, 0], [2, 1], [0, 2]]
# x[:, None, 3:0:-2, ..., 1]
_INDEX = {
    "begin": [0, 0, 3, 0, 1],
    "end": [0, 0, 0, 0, 2],
    "strides": [1, 1, -2, 1, 1],
    "begin_mask": 1,
    "end_mask": 1,
    "new_axis_mask": 2,
    "ellipsis_mask": 8,
    "shrink_axis_mask": 16,
}

CASES = [
    _case("Reshape", "tensor", (2, 3, 2), shape=[-1, 4]),
    _case("Reshape", "tensor", (1, 1), "scalar", shape=_NO_AXES),
    _case("ExpandDims", "input", (2, 3), axis=-2),
    _case("Squeeze", "input", (2, 1, 3, 1), axis=[-1]),
    _case("Transpose", "x", (2, 3, 4), perm=[1, 2, 0]),
    _case("ConjugateTranspose", "x", (2, 3, 4), perm=[2, 0, 1]),
    _case("EnsureShape", "input", (2, 3), shape=[None, 3]),
    _case("Snapshot", "input", (2, 3), oracle=lambda tf, input: tf.identity(input)),
    _of_two("IdentityN", "input", [(2, 3), (4,)]),
    _of_two("Concat", "values", [(2, 3), (2, 1)], concat_dim=1),
    _of_two("ConcatV2", "values", [(2, 1, 3), (2, 2, 3)], axis=-2),
    _of_two("Pack", "values", [(2, 3), (2, 3)], axis=-2),
    _case("Unpack", "value", (2, 3, 2), num=3, axis=-2),
    _case("Split", "value", (2, 6), axis=-1, num_split=3),
    _case("SplitV", "value", (2, 6), size_splits=[1, -1, 0, 2], axis=1, num_split=4),
    _case("Pad", "input", (2, 3), paddings=_MARGINS),
    _case("PadV2", "input", (2, 3), paddings=_MARGINS, constant_values=_SCALAR, oracle=_pad_oracle),
    _case("PadV2", "input", (2, 3), "number", paddings=_MARGINS, constant_values=1.5),
    _case("MirrorPad", "input", (2, 3, 2), paddings=_LAST_AXES, mode="SYMMETRIC"),
    _case("MirrorPad", "input", (2, 3), "reflect", paddings=_MARGINS, mode="REFLECT"),
    _case("MirrorPadGrad", "input", (2, 6, 4), paddings=_LAST_AXES, mode="SYMMETRIC"),
    _case("MirrorPadGrad", "input", (3, 6), "reflect", paddings=_MARGINS, mode="REFLECT"),
    _case("Slice", "input", (2, 4, 3), begin=[0, 1, 1], size=[-1, 2, -1]),
    _case("StridedSlice", "input", (2, 5, 2, 3), **_INDEX),
    Case(
        "StridedSliceGrad",
        _INDEX | {"shape": [2, 5, 2, 3], "dy": sample(2, 1, 2, 2)},
        empty={"shape": [0, 5, 2, 3], "dy": np.zeros((0, 1, 2, 2))},
    ),
    _case("TensorStridedSliceUpdate", "input", (2, 5, 2, 3), value=sample(2, 1), **_INDEX),
    _case("Reverse", "tensor", (2, 3, 2), dims=[True, True, False]),
    _case("ReverseV2", "tensor", (2, 3, 2), axis=[-2, 0]),
    _case(
        "ReverseSequence",
        "input",
        (2, 4, 3),
        seq_lengths=np.int32([3, 0, 4]),
        seq_dim=1,
        batch_dim=2,
    ),
    _case("Roll", "input", (3, 5), shift=[1, -7, 4], axis=[0, 1, -1]),
    Case(
        "BroadcastTo",
        {"input": sample(3, 1), "shape": [2, 3, 4]},
        empty={"input": np.zeros((0, 1)), "shape": [2, 0, 4]},
    ),
    _case("Tile", "input", (2, 3, 1), multiples=[2, 1, 3]),
    Case("Fill", {"dims": [2, 3], "value": _SCALAR}, empty={"dims": _NO_AXES}),
    Case(
        "OneHot",
        {
            "indices": np.int32([[2, 0, -1], [4, 3, 3]]),
            "depth": 4,
            "on_value": _SCALAR,
            "off_value": np.array(-0.5),
            "axis": 1,
        },
        oracle=_one_hot_oracle,
        empty={"indices": _NO_AXES},
    ),
    _case("SpaceToBatch", "input", (2, 3, 1, 2), paddings=_MARGINS, block_size=2),
    _case("BatchToSpace", "input", (8, 2, 3, 2), crops=_MARGINS, block_size=2),
    _case("SpaceToBatchND", "input", (2, 3, 3, 2), block_shape=[2, 3], paddings=_MARGINS),
    _case("BatchToSpaceND", "input", (12, 2, 3, 2), block_shape=[2, 3], crops=_MARGINS),
    _case("SpaceToDepth", "input", (2, 4, 6, 3), block_size=2),
    _nchw("SpaceToDepth"),
    _case("DepthToSpace", "input", (2, 2, 3, 12), block_size=2),
    _nchw("DepthToSpace"),
    Case(
        "LinSpace",
        {"start": _SCALAR, "stop": np.array(-1.5), "num": 6, "scale": sample(1)},
        call=lambda ops, scale, **args: scale[:, None] * ops.LinSpace(**args)[None],
        oracle=lambda tf, scale, **args: scale[:, None] * tf.linspace(**args),
        fixed=("scale",),
        empty={"scale": np.zeros(0)},
    ),
    _without_gradient(
        "Range", start=np.float32(0.5), limit=np.float32(-2), delta=np.float32(-0.75)
    ),
    _without_gradient("Range", "integers", start=2, limit=11, delta=3),
    _without_gradient("ZerosLike", x=sample(2, 3)),
    _without_gradient("OnesLike", x=sample(2, 3)),
    _without_gradient("Shape", input=sample(2, 3)),
    _without_gradient(
        "ShapeN", call=lambda ops, a, b: ops.ShapeN(input=[a, b]), a=sample(2, 3), b=_SCALAR
    ),
    _without_gradient("Size", input=sample(2, 3)),
    _without_gradient("Rank", input=sample(2, 3)),
    _without_gradient("BroadcastArgs", s0=[2, 1, 0], s1=[3, 1]),
    _without_gradient("ConcatOffset", concat_dim=-1, shape=[[2, 3], [2, 0], [2, 4], [2, 1]]),
    _without_gradient("InvertPermutation", x=[2, 0, 3, 1]),
]
