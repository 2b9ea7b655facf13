import numpy as np

from tests.cases.case import Case, sample


def _in_own_dtype(raw_ops, x, y, **flags):
    return raw_ops.BatchMatMulV3(x=x, y=y, Tout=x.dtype, **flags)


def _sparse_in_own_dtype(raw_ops, a, b, **flags):
    """The op returns float32 for half precision, and the generic tests want the input's dtype."""
    product = raw_ops.SparseMatMul(a=a, b=b, **flags)
    return product if product.dtype == a.dtype else product.astype(a.dtype)


def _einsum(equation, label, **arrays):
    def call(raw_ops, **arrays):
        return raw_ops.Einsum(inputs=[arrays[name] for name in sorted(arrays)], equation=equation)

    return Case("Einsum", arrays, label, call, empty={"x": arrays["x"][:0]})


CASES = [
    Case(
        "MatMul",
        {"a": sample(2, 3), "b": sample(3, 4)},
        empty={"a": np.zeros((2, 0)), "b": np.zeros((0, 4))},
    ),
    Case(
        "MatMul",
        {"a": sample(3, 2), "b": sample(4, 3), "transpose_a": True, "transpose_b": True},
        "transposed",
    ),
    Case(
        "SparseMatMul",
        {"a": sample(2, 3), "b": sample(4, 3), "transpose_b": True, "a_is_sparse": True},
        call=_sparse_in_own_dtype,
        empty={"a": np.zeros((0, 3))},
    ),
    Case(
        "BatchMatMul",
        {"x": sample(2, 3, 2), "y": sample(2, 3, 4), "adj_x": True},
        empty={"y": np.zeros((2, 3, 0))},
    ),
    Case(
        "BatchMatMulV2",
        {"x": sample(2, 1, 2, 3), "y": sample(3, 3, 4)},
        empty={"x": np.zeros((0, 1, 2, 3))},
    ),
    Case(
        "BatchMatMulV3",
        {"x": sample(2, 2, 3), "y": sample(4, 3), "adj_y": True},
        call=_in_own_dtype,
        empty={"x": np.zeros((0, 2, 3))},
    ),
    Case(
        "Cross",
        {"a": sample(2, 3), "b": sample(2, 3, seed=1)},
        empty={"a": np.zeros((0, 3)), "b": np.zeros((0, 3))},
    ),
    _einsum("...ij,jkl->...kil", "", x=sample(2, 3, 4), y=sample(4, 2, 2)),
    _einsum("iij,k->jj", "diagonals", x=sample(2, 2, 3), y=sample(4)),
]
