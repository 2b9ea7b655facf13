import numpy as np

import tfgrads
from tests.cases.case import Case, sample


def dominant(*shape, diagonal=(6, -4, 5)):
    """Well conditioned, with values that every float dtype holds exactly."""
    return np.where(np.eye(*shape[-2:]), np.resize(diagonal, shape[-1]), sample(*shape))


def _bands(*shape, main):
    return np.where(np.arange(shape[-2])[:, None] == main, 5.0, sample(*shape))


def _unary(op, matrices, label="", call=None, **options):
    attrs = options.pop("attrs", {})
    empty = {"input": np.zeros((2, 0, 0))}
    return Case(op, {"input": matrices, **attrs}, label, call, empty=empty, **options)


def _system(op, matrices, rhs, first="matrix", slow_forms=False, **attrs):
    empty = {first: np.zeros((0, 0) if matrices.shape[-1] == matrices.shape[-2] else (3, 0))}
    rows = empty[first].shape[-2 if op == "MatrixSolveLs" else -1]
    empty["rhs"] = np.zeros((rows, 2))
    return Case(op, {first: matrices, "rhs": rhs, **attrs}, empty=empty, slow_forms=slow_forms)


def _cholesky(raw_ops, input):
    """The gradient is the true one only along symmetric changes."""
    return raw_ops.Cholesky(input=input + raw_ops.Transpose(x=input, perm=[0, 2, 1]))


def _cholesky_grad(tf, l, grad):  # noqa: E741
    """TensorFlow has no gradient for the op, so this is the formula in ops that have one."""
    factor = tf.linalg.band_part(l, -1, 0)
    inner = tf.linalg.band_part(tf.matmul(factor, grad, transpose_a=True), -1, 0)
    inner = tf.linalg.set_diag(inner, tf.linalg.diag_part(inner) / 2)
    inverse = tf.linalg.inv(factor)
    whole = tf.matmul(inverse, inner, transpose_a=True) @ inverse
    value = tf.raw_ops.CholeskyGrad(l=tf.stop_gradient(l), grad=tf.stop_gradient(grad))
    formula = (whole + tf.linalg.matrix_transpose(whole)) / 2
    return tf.stop_gradient(value - formula) + formula


def _lu(tf, input):
    """TensorFlow has no gradient for the op, so this eliminates in the order that it chose."""
    order = tf.raw_ops.Lu(input=tf.stop_gradient(input)).p
    packed, index = tf.gather(input, order, batch_dims=1), np.arange(3)
    for k in range(2):
        below, right = (index[:, None] > k).astype(np.float32), (index > k).astype(np.float32)
        ratios = below * packed[..., k : k + 1] / packed[..., k : k + 1, k : k + 1]
        packed -= ratios * right * packed[..., k : k + 1, :]
        packed = tf.where((index[:, None] > k) & (index == k), ratios, packed)
    return packed, order


def _with_fixed_signs(op):
    def call(raw_ops, **args):
        values, *bases = getattr(raw_ops, op)(**args)
        return [values, *(basis * raw_ops.Sign(x=basis[..., :1, :]) for basis in bases)]

    return call


def _values_alone(op):
    return lambda raw_ops, **args: getattr(raw_ops, op)(**args)[0]


def _eig(library, input):
    """Sums over the eigenpairs, which depend on neither their order nor their phases."""
    dtype = np.complex128 if input.dtype == np.float64 else np.complex64
    e, v = library.raw_ops.Eig(input=input, Tout=dtype)
    weights = library.math.real(e) + library.math.imag(e) ** 2
    shares = library.math.real(v * library.math.conj(v))
    return library.reduce_sum(shares * weights[..., None, :], -1)


_SPIRAL = np.array([[1, 2, 0.25], [-3, 1.5, 1], [0.5, -0.75, -4]])
_SPREAD = (-3, 1, 5)

CASES = [
    _unary("Cholesky", np.round(dominant(2, 3, 3, diagonal=(3, 4, 5)) * 8) / 8, call=_cholesky),
    Case(
        "CholeskyGrad",
        {"l": dominant(2, 3, 3, diagonal=(2, 3, 4)), "grad": sample(2, 3, 3, seed=1)},
        oracle=_cholesky_grad,
        empty={"l": np.zeros((0, 0)), "grad": np.zeros((0, 0))},
    ),
    _unary("Lu", dominant(2, 3, 3)[:, [1, 2, 0]], oracle=_lu),
    _unary("MatrixInverse", dominant(2, 3, 3)[:, [1, 2, 0]], attrs={"adjoint": True}),
    _unary("MatrixDeterminant", sample(2, 3, 3)),
    _unary("LogMatrixDeterminant", dominant(2, 3, 3)[:, [1, 0, 2]]),
    _unary("MatrixSquareRoot", dominant(2, 3, 3, diagonal=(6, 4, 5)), slow_forms=True),
    _unary("Qr", dominant(2, 4, 3)),
    _unary(
        "SelfAdjointEigV2",
        dominant(2, 3, 3, diagonal=_SPREAD),
        call=_with_fixed_signs("SelfAdjointEigV2"),
    ),
    _unary(
        "SelfAdjointEigV2",
        sample(3, 3),
        "values",
        _values_alone("SelfAdjointEigV2"),
        attrs={"compute_v": False},
    ),
    _unary("Svd", dominant(2, 4, 3, diagonal=(9, 2, 5)), call=_with_fixed_signs("Svd")),
    _unary("Svd", sample(2, 3), "values", _values_alone("Svd"), attrs={"compute_uv": False}),
    _unary(
        "Eig",
        np.stack([_SPIRAL, dominant(3, 3, diagonal=(-3, 1, 6))]),
        call=lambda raw_ops, input: _eig(tfgrads, input),
        oracle=_eig,
        wide_output=True,
        slow_forms=True,
    ),
    _system("MatrixSolve", dominant(2, 3, 3)[:, [1, 2, 0]], sample(2, 3, 2)),
    _system("MatrixTriangularSolve", dominant(2, 1, 3, 3), sample(2, 3, 2)),
    _system("MatrixSolveLs", dominant(2, 4, 3), sample(2, 4, 2), l2_regularizer=0.5),
    _system("BandedTriangularSolve", _bands(2, 3, 5, main=0), sample(2, 5, 2)),
    _system(
        "TridiagonalSolve", _bands(2, 3, 5, main=1), sample(2, 5, 2), "diagonals", slow_forms=True
    ),
    Case(
        "TridiagonalMatMul",
        {
            "superdiag": sample(2, 1, 4),
            "maindiag": sample(2, 1, 4, seed=1),
            "subdiag": sample(2, 1, 4, seed=2),
            "rhs": sample(2, 4, 3),
        },
        empty={"rhs": np.zeros((2, 4, 0))},
    ),
]
