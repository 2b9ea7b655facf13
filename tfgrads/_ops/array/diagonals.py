"""Making, reading and replacing the diagonals of matrices."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._jax.tracing import max_dim
from tfgrads._ops._common.shapes import summed_to
from tfgrads._ops.array.bands import Band, diagonal_range

_OLD_ALIGN = "LEFT_LEFT"  # That of the ops from before the attribute.
_SIZES = ("k", "num_rows", "num_cols")


def _zero(x: jax.Array) -> Any:
    return np.zeros((), x.dtype)


def _scalar_padding(padding_value: jax.Array, **owner: jax.Array) -> jax.Array:
    checks.same_dtype(**owner, padding_value=padding_value)
    if padding_value.size != 1:
        checks.rank("padding_value", padding_value, 0)
    return padding_value.reshape(())


def _band_of(input: jax.Array, k: Any, align: str) -> Band:
    checks.min_rank("input", input, 2)
    band = Band(*diagonal_range(k), input.shape[-2], input.shape[-1], align)
    if not band.is_inside:
        raise checks.BadValue(
            f"k must be in ({-band.rows}, {band.columns}) for input {input.shape}, got {k}."
        )
    return band


def _matrix_diag(
    diagonal: jax.Array, k: Any, num_rows: Any, num_cols: Any, padding_value: Any, align: str
) -> jax.Array:
    low, high = diagonal_range(k)
    checks.min_rank("diagonal", diagonal, 1 + (low < high))
    if low < high:
        expected = (*diagonal.shape[:-2], high - low + 1, diagonal.shape[-1])
        checks.shape("diagonal", diagonal, expected, f"a row for each diagonal in k={k}")
    least = diagonal.shape[-1] - min(high, 0), diagonal.shape[-1] + max(low, 0)
    given = {"num_rows": num_rows, "num_cols": num_cols}
    for (argument, size), smallest in zip(given.items(), least):
        if size != -1 and not jax.export.is_symbolic_dim(size):
            checks.whole_number(argument, size, smallest)
    rows, columns = (n if size == -1 else size for size, n in zip(given.values(), least))
    if num_rows == num_cols == -1:
        rows = columns = max_dim(*least)
    band = Band(low, high, rows, columns, align)
    if band.length != diagonal.shape[-1]:
        raise checks.BadValue(
            f"num_rows must be {least[0]} or num_cols {least[1]}, for diagonal {diagonal.shape} "
            f"and k={k}, got {num_rows} and {num_cols}."
        )
    return band.unpack(diagonal, _scalar_padding(padding_value, diagonal=diagonal))


def _matrix_diag_part(input: jax.Array, k: Any, padding_value: Any, align: str) -> jax.Array:
    return _band_of(input, k, align).pack(input, _scalar_padding(padding_value, input=input))


def _matrix_set_diag(input: jax.Array, diagonal: jax.Array, k: Any, align: str) -> jax.Array:
    band = _band_of(input, k, align)
    checks.same_dtype(input=input, diagonal=diagonal)
    expected = (*input.shape[:-2], *band.packed_shape)
    checks.shape("diagonal", diagonal, expected, f"for input {input.shape} and k={k}")
    return band.unpack(diagonal, input)


@builtin_op("MatrixDiag")
def _diag_v1(diagonal: jax.Array) -> jax.Array:
    """Square matrices with the last axis of `diagonal` on their main diagonals."""
    return _matrix_diag(diagonal, 0, -1, -1, _zero(diagonal), _OLD_ALIGN)


@builtin_op("MatrixDiagV2", static_inputs=_SIZES)
def _diag_v2(
    diagonal: jax.Array, k: Any, num_rows: int, num_cols: int, padding_value: jax.Array
) -> jax.Array:
    """Matrices with the given diagonals, which are all aligned left; see `linalg.diag`."""
    return _matrix_diag(diagonal, k, num_rows, num_cols, padding_value, _OLD_ALIGN)


@builtin_op("MatrixDiagV3", static_inputs=_SIZES)
def _diag_v3(
    diagonal: jax.Array,
    k: Any,
    num_rows: int,
    num_cols: int,
    padding_value: jax.Array,
    *,
    align: str = "RIGHT_LEFT",
) -> jax.Array:
    """Matrices with the given diagonals, and `padding_value` elsewhere; see `linalg.diag`."""
    return _matrix_diag(diagonal, k, num_rows, num_cols, padding_value, align)


@builtin_op("MatrixDiagPart")
def _part_v1(input: jax.Array) -> jax.Array:
    """The main diagonal of each matrix."""
    return _matrix_diag_part(input, 0, _zero(input), _OLD_ALIGN)


@builtin_op("MatrixDiagPartV2", static_inputs=("k",))
def _part_v2(input: jax.Array, k: Any, padding_value: jax.Array) -> jax.Array:
    """The diagonals `k` of each matrix, all aligned left; see `linalg.diag_part`."""
    return _matrix_diag_part(input, k, padding_value, _OLD_ALIGN)


@builtin_op("MatrixDiagPartV3", static_inputs=("k",))
def _part_v3(
    input: jax.Array, k: Any, padding_value: jax.Array, *, align: str = "RIGHT_LEFT"
) -> jax.Array:
    """The diagonals `k` of each matrix; see `linalg.diag_part`."""
    return _matrix_diag_part(input, k, padding_value, align)


@builtin_op("MatrixSetDiag")
def _set_v1(input: jax.Array, diagonal: jax.Array) -> jax.Array:
    """`input`, with the main diagonal of each matrix replaced."""
    return _matrix_set_diag(input, diagonal, 0, _OLD_ALIGN)


@builtin_op("MatrixSetDiagV2", static_inputs=("k",))
def _set_v2(input: jax.Array, diagonal: jax.Array, k: Any) -> jax.Array:
    """`input`, with its diagonals `k` replaced by ones aligned left; see `linalg.set_diag`."""
    return _matrix_set_diag(input, diagonal, k, _OLD_ALIGN)


@builtin_op("MatrixSetDiagV3", static_inputs=("k",))
def _set_v3(
    input: jax.Array, diagonal: jax.Array, k: Any, *, align: str = "RIGHT_LEFT"
) -> jax.Array:
    """`input`, with its diagonals `k` replaced; see `linalg.set_diag`."""
    return _matrix_set_diag(input, diagonal, k, align)


def _band_in(op: Operation, matrices: jax.Array, k_position: int) -> Band:
    k = op.inputs[k_position] if len(op.inputs) > k_position else 0
    rows, columns = matrices.shape[-2:]
    return Band(*diagonal_range(k), rows, columns, op.attrs.get("align", _OLD_ALIGN))


def _packed(band: Band, grad: jax.Array) -> jax.Array:
    if not band.is_inside:  # MatrixDiag allows such a band, but MatrixDiagPart does not.
        return band.pack(grad, _zero(grad))
    return _part_v3(grad, (band.low, band.high), _zero(grad), align=band.align)


def _with_padding_gradient(op: Operation, first: jax.Array, padded: jax.Array) -> list[Any]:
    """`padded` is the incoming gradient where the output is padding, and 0 elsewhere."""
    if len(op.inputs) == 1:
        return [first]
    return [first, *[None] * (len(op.inputs) - 2), summed_to(padded, op.inputs[-1].shape)]


@gradient_of("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3")
def _diag_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    band = _band_in(op, grad, 1)
    outside = band.unpack(jnp.zeros(band.packed_shape, bool), True)
    return _with_padding_gradient(op, _packed(band, grad), jnp.where(outside, grad, 0))


@gradient_of("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def _part_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    band = _band_in(op, op.inputs[0], 1)
    k, size = (band.low, band.high), (band.rows, band.columns)
    outside = band.pack(jnp.zeros(size, bool), True)
    input_grad = _diag_v3(grad, k, *size, _zero(grad), align=band.align)
    return _with_padding_gradient(op, input_grad, jnp.where(outside, grad, 0))


@gradient_of("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def _set_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    band = _band_in(op, grad, 2)
    diagonal_grad = _packed(band, grad)
    input_grad = _set_v3(
        grad, jnp.zeros_like(diagonal_grad), (band.low, band.high), align=band.align
    )
    return [input_grad, diagonal_grad, None][: len(op.inputs)]


def _padding_for(x: jax.Array, padding_value: Any) -> Any:
    """Lets the default of 0 serve for booleans."""
    is_number = isinstance(padding_value, int | float)
    return bool(padding_value) if is_number and x.dtype == np.bool_ else padding_value


@checks.public
def diag(
    diagonal: TensorLike,
    name: str | None = "diag",
    k: Any = 0,
    num_rows: int = -1,
    num_cols: int = -1,
    padding_value: TensorLike = 0,
    align: str = "RIGHT_LEFT",
) -> jax.Array:
    """Makes matrices from their diagonals.

    Args:
        diagonal: Holds a diagonal along its last axis. For several, they are its last rows, the
            highest first.
        k: A diagonal, or the lowest and highest of several. 0 is the main one, and 1 is above it.
        num_rows: -1 for as few as fit. If `num_cols` is -1 too, the matrices are square.
        num_cols: Likewise.
        padding_value: Fills the rest of each matrix.
        align: Which end of its row a short diagonal lies at: "LEFT" or "RIGHT" for those above the
            main one, then "_", then the same for those below.

    Returns:
        A matrix for each diagonal, or for each set of diagonals.
    """
    x = as_array("diagonal", diagonal)
    return _diag_v3(x, k, num_rows, num_cols, _padding_for(x, padding_value), align=align)


@checks.public
def diag_part(
    input: TensorLike,
    name: str | None = "diag_part",
    k: Any = 0,
    padding_value: TensorLike = 0,
    align: str = "RIGHT_LEFT",
) -> jax.Array:
    """The diagonals `k` of each matrix, packed as `diag` takes them.

    Args:
        input: Matrices in the last two axes.
        k, align: As for `diag`.
        padding_value: Fills out the diagonals that are shorter than the longest.

    Returns:
        An array with a diagonal along its last axis. Several diagonals are its last rows.
    """
    x = as_array("input", input)
    return _part_v3(x, k, _padding_for(x, padding_value), align=align)


def set_diag(
    input: TensorLike,
    diagonal: TensorLike,
    name: str | None = "set_diag",
    k: Any = 0,
    align: str = "RIGHT_LEFT",
) -> jax.Array:
    """`input`, with the diagonals `k` of each matrix replaced. They are packed as for `diag`.

    Args:
        input: Matrices in the last two axes.
        diagonal, k, align: As for `diag`.

    Returns:
        A new array like `input`.
    """
    return _set_v3(input, diagonal, k, align=align, name=name)
