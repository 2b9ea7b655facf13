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
from tfgrads._ops.linalg.banded import banded_triangular_solve as banded_triangular_solve
from tfgrads._ops.linalg.determinants import det as det, logdet as logdet, slogdet as slogdet
from tfgrads._ops.linalg.eigen import (
    eig as eig,
    eigh as eigh,
    eigvals as eigvals,
    eigvalsh as eigvalsh,
)
from tfgrads._ops.linalg.exponential import expm as expm
from tfgrads._ops.linalg.least_squares import lstsq as lstsq
from tfgrads._ops.linalg.lu import (
    inv as inv,
    lu as lu,
    lu_matrix_inverse as lu_matrix_inverse,
    lu_reconstruct as lu_reconstruct,
    lu_solve as lu_solve,
    solve as solve,
)
from tfgrads._ops.linalg.pseudo_inverse import matrix_rank as matrix_rank, pinv as pinv
from tfgrads._ops.linalg.qr import qr as qr
from tfgrads._ops.linalg.square_root import sqrtm as sqrtm
from tfgrads._ops.linalg.svd import svd as svd
from tfgrads._ops.linalg.triangular import (
    cholesky as cholesky,
    cholesky_solve as cholesky_solve,
    triangular_solve as triangular_solve,
)
from tfgrads._ops.linalg.tridiagonal import (
    tridiagonal_matmul as tridiagonal_matmul,
    tridiagonal_solve as tridiagonal_solve,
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
from tfgrads._tools.sparse_gradients.clipping import global_norm as global_norm

_exports.publish(__name__)
