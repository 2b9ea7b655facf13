"""Linear algebra, on one matrix and on many small ones."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import jax.scipy.linalg as scipy_linalg
import numpy as np

from benchmarks.breadth.inputs import Input, Length, Sized, definite, fixed, many, normal, uniform
from benchmarks.breadth.row import Function, Row, call

Maker = Callable[..., Input]  # It takes the batch's lengths and then the order.
_LAYOUTS: dict[str, tuple[Length, ...]] = {
    "one matrix": (Sized(32, 256),),
    "many of 3x3": (many(8192), 3),
    "many of 8x8": (many(1024), 8),
}


def _general(*shape: Length) -> Input:
    def shifted(a: np.ndarray) -> np.ndarray:
        return a / (3 * a.shape[-1] ** 0.5) + np.eye(a.shape[-1], dtype=np.float32)

    return normal(*shape, shape[-1]).then(shifted)


def _lower(*shape: Length) -> Input:
    return _general(*shape).then(np.tril)


def _columns(*shape: Length) -> Input:
    return normal(*shape, 4)


def _rows(
    name: str,
    makers: list[Maker],
    plain: Function | None,
    function: Function | None = None,
    layouts: tuple[str, ...] = ("one matrix", "many of 3x3"),
) -> list[Row]:
    function = function or call(f"linalg.{name}")
    return [
        Row(f"{name}, {layout}", [make(*_LAYOUTS[layout]) for make in makers], function, plain)
        for layout in layouts
    ]


def _in_turn(solve: Function) -> Function:
    """Its gradient waits for its result. Two batches in LAPACK at once deadlock two cores."""
    return lambda *arrays: jnp.where(jnp.isnan(x := solve(*arrays)), 0, x)


def _substitution(name: str, plain: Function) -> list[Row]:
    """JAX's gradient of a batch of these deadlocks two cores."""
    one, batch = _rows(name, [_lower, _columns], plain)
    return [one, dataclasses.replace(batch, plain=None)]


def _polar(m: Any, a: Any) -> Any:
    s, u, v = m.linalg.svd(a)
    return s, m.matmul(u, v, transpose_b=True)


def _plain_polar(a: Any) -> Any:
    u, s, vt = jnp.linalg.svd(a, full_matrices=False)
    return s, u @ vt


def _whitening(m: Any, a: Any) -> Any:
    """It does not depend on the vectors' signs."""
    e, v = m.linalg.eigh(a + m.linalg.adjoint(a))
    return m.matmul(v * e[..., None, :] ** -0.5, v, transpose_b=True)


def _plain_whitening(a: Any) -> Any:
    e, v = jnp.linalg.eigh(a + a.mT)
    return v * e[..., None, :] ** -0.5 @ v.mT


def _after_lu(name: str) -> Function:
    return lambda m, a, *rest: getattr(m.linalg, name)(*m.linalg.lu(a), *rest)


def _fixed(make: Maker) -> Maker:
    return lambda *shape: fixed(make(*shape))


_ONE, _ALL = ("one matrix",), tuple(_LAYOUTS)
_BANDS = uniform(many(256), 3, 512, low=-0.2, high=0.2).then(
    lambda d: d + np.eye(3, 1, -1, np.float32)
)

ROWS = [
    *_rows("cholesky", [definite], jnp.linalg.cholesky, layouts=_ALL),
    *_rows("solve", [_general, _columns], _in_turn(jnp.linalg.solve), layouts=_ALL),
    *_substitution("cholesky_solve", lambda c, b: scipy_linalg.cho_solve((c, True), b)),
    *_substitution(
        "triangular_solve", lambda a, b: scipy_linalg.solve_triangular(a, b, lower=True)
    ),
    *_rows("inv", [_general], jnp.linalg.inv, layouts=_ALL),
    *_rows("det", [_general], jnp.linalg.det, layouts=_ALL),
    *_rows(
        "slogdet",
        [_general],
        lambda a: jnp.linalg.slogdet(a)[1],
        lambda m, a: m.linalg.slogdet(a)[1],
    ),
    *_rows("logdet", [definite], lambda a: jnp.linalg.slogdet(a)[1]),
    *_rows("qr", [_general], jnp.linalg.qr, layouts=_ALL),
    *_rows("svd", [_general], _plain_polar, _polar),
    *_rows("eigh", [definite], _plain_whitening, _whitening),
    *_rows(
        "eigvalsh",
        [definite],
        lambda a: jnp.linalg.eigvalsh(a + a.mT),
        lambda m, a: m.linalg.eigvalsh(a + m.linalg.adjoint(a)),
    ),
    *_rows(
        "eig",
        [_fixed(_general)],
        lambda a: [abs(x).sum() for x in jnp.linalg.eig(a)],
        lambda m, a: [m.reduce_sum(m.abs(x)) for x in m.linalg.eig(a)],
    ),
    *_rows(
        "eigvals",
        [_fixed(_general)],
        lambda a: abs(jnp.linalg.eigvals(a)).sum(-1),
        lambda m, a: m.reduce_sum(m.abs(m.linalg.eigvals(a)), -1),
        _ONE,
    ),
    *_rows("expm", [_general], scipy_linalg.expm),
    *_rows(
        "sqrtm",
        [_fixed(definite)],
        jnp.vectorize(lambda a: scipy_linalg.sqrtm(a).real, signature="(n,n)->(n,n)"),
    ),
    *_rows("pinv", [_general], jnp.linalg.pinv),
    *_rows("matrix_rank", [_fixed(_general)], jnp.linalg.matrix_rank, layouts=_ONE),
    *_rows(
        "lu",
        [_fixed(_general)],
        lambda a: scipy_linalg.lu_factor(a)[0],
        lambda m, a: m.linalg.lu(a)[0],
    ),
    *_rows("lu_solve", [_fixed(_general), _columns], jnp.linalg.solve, _after_lu("lu_solve"), _ONE),
    *_rows(
        "lu_matrix_inverse",
        [_fixed(_general)],
        jnp.linalg.inv,
        _after_lu("lu_matrix_inverse"),
        _ONE,
    ),
    *_rows("lu_reconstruct", [_fixed(_general)], None, _after_lu("lu_reconstruct"), _ONE),
    *_rows("trace", [_general], jnp.linalg.trace),
    Row(
        "lstsq",
        [normal(Sized(128, 2048), Sized(16, 128)), normal(Sized(128, 2048), 8)],
        call("linalg.lstsq"),
        lambda a, b: jnp.linalg.lstsq(a, b)[0],
        "QR keeps the digits that the normal equations lose",
    ),
    Row("cross", [normal(many(200_000), 3)] * 2, call("linalg.cross"), jnp.cross),
    Row("tridiagonal_solve", [_BANDS, normal(many(256), 512)], call("linalg.tridiagonal_solve")),
    Row(
        "tridiagonal_matmul", [_BANDS, normal(many(256), 512, 8)], call("linalg.tridiagonal_matmul")
    ),
    Row(
        "banded_triangular_solve",
        [_BANDS.then(lambda d: d[:, [1, 0, 2]]), normal(many(256), 512, 2)],
        call("linalg.banded_triangular_solve"),
    ),
]
