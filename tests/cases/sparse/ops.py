import numpy as np

from tests.cases.case import Case, sample

_SHAPE = (4, 3)
_A = np.int32([[0, 0], [0, 2], [2, 0], [2, 1], [2, 2]])
_B = np.int32([[0, 2], [1, 1], [2, 0]])
_UNION = np.unique(np.concatenate([_A, _B]), axis=0)
_NONE = np.zeros((0, 2), np.int32)


def _tensor(prefix, indices=_A, shape="shape"):
    parts = {"indices": indices, "values": sample(len(indices)), shape: _SHAPE}
    return {prefix + name: part for name, part in parts.items()}


def _case(op, prefix, *, indices=_A, shape="shape", args=(), **options):
    args = _tensor(prefix, indices, shape) | dict(args)
    return Case(op, args, empty=_tensor(prefix, _NONE, shape), **options)


def _dense(tf, indices, values, shape):
    return tf.scatter_nd(indices, values, shape)


# TensorFlow has no gradient for these, so dense ops lend it one.
def _added(tf, sp_indices, sp_values, sp_shape, dense):
    return sp_values + tf.gather_nd(tf.broadcast_to(dense, sp_shape), sp_indices)


def _extreme(kind):
    def oracle(tf, **args):
        a, b = ([args[f"{x}_{part}"] for part in ("indices", "values", "shape")] for x in "ab")
        indices, values = getattr(tf.raw_ops, f"SparseSparse{kind}")(**args)
        dense = getattr(tf, kind.lower())(_dense(tf, *a), _dense(tf, *b))
        return indices, tf.grad_pass_through(lambda _: values)(tf.gather_nd(dense, indices))

    return _case(f"SparseSparse{kind}", "a_", args=_tensor("b_", _B), oracle=oracle)


def _backward(op, args, empty):
    grad = next(name for name, x in args.items() if x.dtype.kind == "f")

    def oracle(tf, **args):
        """The kernel is linear, so its results for unit vectors are its matrix."""
        units = np.eye(args[grad].shape[0], dtype=np.float32)
        rows = [tf.nest.flatten(getattr(tf.raw_ops, op)(**args | {grad: u})) for u in units]
        return [tf.tensordot(args[grad], tf.stack(matrix), 1) for matrix in zip(*rows)]

    return Case(op, args, oracle=oracle, empty=empty | {grad: np.zeros(0)})


def _without_gradient_in_tensorflow(op, args):
    """Their gradients are held to dense ops' in tests/ops/sparse."""
    return Case(op, args, differentiable=False)


_REDUCED = _tensor("input_") | {"reduction_axes": [1]}
_PARTS = {
    "indices": [_A, _B],
    "values": [np.float32(sample(5)), np.float32(sample(3))],
    "shapes": [_SHAPE, _SHAPE],
}
_ROWS = {
    "grad": sample(3, 2),
    "indices": np.int32([3, 0, 3, 5]),
    "segment_ids": np.int32([0, 0, 2, 2]),
    "dense_output_dim0": 6,
}
_TO_DENSE = {"sparse_indices": _A, "output_shape": _SHAPE, "sparse_values": sample(5)}

CASES = [
    _case("SparseAdd", "a_", args=_tensor("b_", _B) | {"thresh": 0.0}),
    _extreme("Maximum"),
    _extreme("Minimum"),
    _case("SparseDenseCwiseAdd", "sp_", args={"dense": sample(4, 1)}, oracle=_added),
    _case("SparseDenseCwiseMul", "sp_", args={"dense": sample(4, 1)}),
    _case("SparseDenseCwiseDiv", "sp_", args={"dense": np.array([1.5, -0.75, 1.25])}),
    _case("SparseFillEmptyRows", "", shape="dense_shape", args={"default_value": sample()}),
    _case("SparseReduceSum", "input_", args={"reduction_axes": [0]}),
    _case("SparseReorder", "input_", indices=_A[[3, 0, 4, 2, 1]]),
    _case("SparseSlice", "", args={"start": (0, 1), "size": (3, 5)}),
    _case("SparseSoftmax", "sp_"),
    _case("SparseTensorDenseAdd", "a_", args={"b": sample(4, 3)}),
    _case("SparseTensorDenseMatMul", "a_", args={"b": sample(3, 2)}),
    Case(
        "SparseToDense",
        _TO_DENSE | {"default_value": sample()},
        empty={"sparse_indices": _NONE, "sparse_values": np.zeros(0)},
    ),
    _backward(
        "SparseAddGrad",
        {
            "backprop_val_grad": sample(5),
            "a_indices": _A,
            "b_indices": _B,
            "sum_indices": _UNION[1:],
        },
        {"sum_indices": _NONE},
    ),
    _backward(
        "SparseSliceGrad",
        {
            "backprop_val_grad": sample(3),
            "input_indices": _A,
            "input_start": np.int32([0, 1]),
            "output_indices": np.int32([[0, 1], [2, 0], [2, 1]]),
        },
        {"output_indices": _NONE},
    ),
    _backward(
        "SparseFillEmptyRowsGrad",
        {"reverse_index_map": np.int32([0, 3, 1]), "grad_values": sample(5)},
        {"reverse_index_map": np.zeros(0, np.int32)},
    ),
    _without_gradient_in_tensorflow("SparseReduceMax", _REDUCED),
    _without_gradient_in_tensorflow("SparseReduceMaxSparse", _REDUCED | {"keep_dims": True}),
    _without_gradient_in_tensorflow("SparseReduceSumSparse", _REDUCED),
    _without_gradient_in_tensorflow("SparseConcat", _PARTS | {"concat_dim": -1}),
    _without_gradient_in_tensorflow(
        "SparseReshape", {"input_indices": _A, "input_shape": _SHAPE, "new_shape": (2, -1, 2)}
    ),
    _without_gradient_in_tensorflow("SparseSplit", _tensor("") | {"split_dim": 1, "num_split": 2}),
    *(
        _without_gradient_in_tensorflow(f"SparseSegment{kind}GradV2", _ROWS)
        for kind in ("Sum", "Mean", "SqrtN")
    ),
]
