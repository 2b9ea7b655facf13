"""The functions of `tf.linalg`."""

from tfgrads import _exports
from tfgrads._ops.array.band_part import band_part as band_part
from tfgrads._ops.array.diagonals import diag as diag, diag_part as diag_part, set_diag as set_diag
from tfgrads._ops.array.filling import eye as eye
from tfgrads._ops.array.reshaping import adjoint as adjoint, matrix_transpose as matrix_transpose
from tfgrads._ops.array.tensor_diagonal import (
    tensor_diag as tensor_diag,
    tensor_diag_part as tensor_diag_part,
)
from tfgrads._ops.math.einsum import einsum as einsum, tensordot as tensordot
from tfgrads._ops.math.matmul import (
    cross as cross,
    matmul as matmul,
    matvec as matvec,
    trace as trace,
)
from tfgrads._ops.math.norms import norm as norm, normalize as normalize
from tfgrads._ops.nn.l2 import l2_normalize as l2_normalize
from tfgrads._tools.clipping import global_norm as global_norm

_exports.publish(__name__)
