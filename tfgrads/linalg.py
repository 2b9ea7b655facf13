"""The functions of `tf.linalg`."""

from tfgrads._ops.array.band_part import band_part
from tfgrads._ops.array.diagonals import diag, diag_part, set_diag
from tfgrads._ops.array.reshaping import adjoint, matrix_transpose
from tfgrads._ops.array.tensor_diagonal import tensor_diag, tensor_diag_part
from tfgrads._ops.math.einsum import einsum, tensordot
from tfgrads._ops.math.matmul import cross, matmul, matvec, trace
from tfgrads._ops.math.norms import norm, normalize
from tfgrads._tools.clipping import global_norm

__all__ = [
    "adjoint",
    "band_part",
    "cross",
    "diag",
    "diag_part",
    "einsum",
    "global_norm",
    "matmul",
    "matrix_transpose",
    "matvec",
    "norm",
    "normalize",
    "set_diag",
    "tensor_diag",
    "tensor_diag_part",
    "tensordot",
    "trace",
]
