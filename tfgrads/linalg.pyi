# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._ops.array.reshaping import adjoint as adjoint
from tfgrads._ops.array.band_part import band_part as band_part
from tfgrads._ops.linalg.banded import banded_triangular_solve as banded_triangular_solve
from tfgrads._ops.linalg.triangular import cholesky as cholesky
from tfgrads._ops.linalg.triangular import cholesky_solve as cholesky_solve
def cross(a: TensorLike, b: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The cross products of the vectors along the last axis, which has size 3.

    Args:
        a, b: Real numbers of one shape and dtype.

    Returns:
        An array like `a`.
    """
from tfgrads._ops.linalg.determinants import det as det
from tfgrads._ops.array.diagonals import diag as diag
from tfgrads._ops.array.diagonals import diag_part as diag_part
from tfgrads._ops.linalg.eigen import eig as eig
from tfgrads._ops.linalg.eigen import eigh as eigh
from tfgrads._ops.linalg.eigen import eigvals as eigvals
from tfgrads._ops.linalg.eigen import eigvalsh as eigvalsh
from tfgrads import einsum as einsum
from tfgrads._ops.linalg.exponential import expm as expm
from tfgrads import eye as eye
from tfgrads._tools.sparse_gradients.clipping import global_norm as global_norm
from tfgrads._ops.linalg.lu import inv as inv
from tfgrads.nn import l2_normalize as l2_normalize
from tfgrads._ops.linalg.determinants import logdet as logdet
from tfgrads._ops.linalg.least_squares import lstsq as lstsq
from tfgrads._ops.linalg.lu import lu as lu
from tfgrads._ops.linalg.lu import lu_matrix_inverse as lu_matrix_inverse
from tfgrads._ops.linalg.lu import lu_reconstruct as lu_reconstruct
from tfgrads._ops.linalg.lu import lu_solve as lu_solve
from tfgrads import matmul as matmul
from tfgrads._ops.linalg.pseudo_inverse import matrix_rank as matrix_rank
from tfgrads._ops.array.reshaping import matrix_transpose as matrix_transpose
from tfgrads._ops.math.matmul import matvec as matvec
from tfgrads import norm as norm
from tfgrads._ops.math.norms import normalize as normalize
from tfgrads._ops.linalg.pseudo_inverse import pinv as pinv
from tfgrads._ops.linalg.qr import qr as qr
from tfgrads._ops.array.diagonals import set_diag as set_diag
from tfgrads._ops.linalg.determinants import slogdet as slogdet
from tfgrads._ops.linalg.lu import solve as solve
from tfgrads._ops.linalg.square_root import sqrtm as sqrtm
from tfgrads._ops.linalg.svd import svd as svd
def tensor_diag(diagonal: TensorLike, name: str | None = ...) -> jax.Array:
    r"""An array of twice the rank, with `diagonal[i, j, ...]` at `[i, j, ..., i, j, ...]`.

    Args:
        diagonal: Numbers with one axis or more.

    Returns:
        An array whose shape is that of `diagonal` twice over. It is zero off the diagonal.
    """
def tensor_diag_part(input: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The elements `input[i, j, ..., i, j, ...]`, in an array of half the rank.

    Args:
        input: Numbers whose shape is some sizes, followed by the same sizes again.

    Returns:
        An array whose shape is the first half of the shape of `input`.
    """
from tfgrads import tensordot as tensordot
from tfgrads._ops.math.matmul import trace as trace
from tfgrads._ops.linalg.triangular import triangular_solve as triangular_solve
from tfgrads._ops.linalg.tridiagonal import tridiagonal_matmul as tridiagonal_matmul
from tfgrads._ops.linalg.tridiagonal import tridiagonal_solve as tridiagonal_solve

__all__ = ['adjoint', 'band_part', 'banded_triangular_solve', 'cholesky', 'cholesky_solve', 'cross',
    'det', 'diag', 'diag_part', 'eig', 'eigh', 'eigvals', 'eigvalsh', 'einsum', 'expm', 'eye',
    'global_norm', 'inv', 'l2_normalize', 'logdet', 'lstsq', 'lu', 'lu_matrix_inverse',
    'lu_reconstruct', 'lu_solve', 'matmul', 'matrix_rank', 'matrix_transpose', 'matvec', 'norm',
    'normalize', 'pinv', 'qr', 'set_diag', 'slogdet', 'solve', 'sqrtm', 'svd', 'tensor_diag',
    'tensor_diag_part', 'tensordot', 'trace', 'triangular_solve', 'tridiagonal_matmul',
    'tridiagonal_solve']
