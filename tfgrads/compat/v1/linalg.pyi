# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads.linalg import adjoint as adjoint
from tfgrads.linalg import band_part as band_part
from tfgrads.linalg import banded_triangular_solve as banded_triangular_solve
from tfgrads.linalg import cholesky as cholesky
from tfgrads.linalg import cholesky_solve as cholesky_solve
from tfgrads.linalg import cross as cross
from tfgrads.linalg import det as det
from tfgrads.linalg import diag as diag
from tfgrads.linalg import diag_part as diag_part
from tfgrads.linalg import eig as eig
from tfgrads.linalg import eigh as eigh
from tfgrads.linalg import eigvals as eigvals
from tfgrads.linalg import eigvalsh as eigvalsh
from tfgrads import einsum as einsum
from tfgrads.linalg import expm as expm
from tfgrads import eye as eye
from tfgrads.linalg import global_norm as global_norm
from tfgrads.linalg import inv as inv
from tfgrads.nn import l2_normalize as l2_normalize
from tfgrads.linalg import logdet as logdet
from tfgrads.linalg import lstsq as lstsq
from tfgrads.linalg import lu as lu
from tfgrads.linalg import lu_matrix_inverse as lu_matrix_inverse
from tfgrads.linalg import lu_reconstruct as lu_reconstruct
from tfgrads.linalg import lu_solve as lu_solve
from tfgrads import matmul as matmul
from tfgrads.linalg import matrix_rank as matrix_rank
from tfgrads.linalg import matrix_transpose as matrix_transpose
from tfgrads.linalg import matvec as matvec
from tfgrads.compat.v1 import norm as norm
from tfgrads.linalg import normalize as normalize
from tfgrads.linalg import pinv as pinv
from tfgrads.linalg import qr as qr
from tfgrads.linalg import set_diag as set_diag
from tfgrads.linalg import slogdet as slogdet
from tfgrads.linalg import solve as solve
from tfgrads.linalg import sqrtm as sqrtm
from tfgrads.linalg import svd as svd
from tfgrads.linalg import tensor_diag as tensor_diag
from tfgrads.linalg import tensor_diag_part as tensor_diag_part
from tfgrads import tensordot as tensordot
from tfgrads.linalg import trace as trace
from tfgrads.linalg import matrix_transpose as transpose
from tfgrads.linalg import triangular_solve as triangular_solve
from tfgrads.linalg import tridiagonal_matmul as tridiagonal_matmul
from tfgrads.linalg import tridiagonal_solve as tridiagonal_solve

__all__ = ['adjoint', 'band_part', 'banded_triangular_solve', 'cholesky', 'cholesky_solve', 'cross',
    'det', 'diag', 'diag_part', 'eig', 'eigh', 'eigvals', 'eigvalsh', 'einsum', 'expm', 'eye',
    'global_norm', 'inv', 'l2_normalize', 'logdet', 'lstsq', 'lu', 'lu_matrix_inverse',
    'lu_reconstruct', 'lu_solve', 'matmul', 'matrix_rank', 'matrix_transpose', 'matvec', 'norm',
    'normalize', 'pinv', 'qr', 'set_diag', 'slogdet', 'solve', 'sqrtm', 'svd', 'tensor_diag',
    'tensor_diag_part', 'tensordot', 'trace', 'transpose', 'triangular_solve', 'tridiagonal_matmul',
    'tridiagonal_solve']
