"""Functions that only move or fill."""

from typing import Any

import jax
import jax.numpy as jnp

from benchmarks.breadth.inputs import Sized, fixed, ids, many, normal
from benchmarks.breadth.row import Row, call

_MAPS, _MATRIX = normal(many(16), Sized(14, 56), 56, 64), normal(many(2048), 1000)
_SQUARES = normal(many(128), 128, 128)
_BORDER = [[0, 0], [3, 3], [3, 3], [0, 0]]
_NO_BORDER = [[0, 0], [0, 0]]


def _to_space(x: jax.Array) -> jax.Array:
    n, h, w, c = x.shape
    return x.reshape(n, h, w, 2, 2, c // 4).swapaxes(2, 3).reshape(n, 2 * h, 2 * w, c // 4)


def _to_depth(x: jax.Array) -> jax.Array:
    n, h, w, c = x.shape
    return x.reshape(n, h // 2, 2, w // 2, 2, c).swapaxes(2, 3).reshape(n, h // 2, w // 2, 4 * c)


def _padded(mode: str) -> Row:
    return Row(
        f"pad, {mode}",
        [_MAPS],
        call("pad", _BORDER, mode.upper()),
        lambda x: jnp.pad(x, _BORDER, mode),
    )


def _with_diagonal(x: jax.Array, diagonal: jax.Array) -> Any:
    return jnp.where(jnp.eye(x.shape[-1], dtype=bool), diagonal[..., None], x)


ROWS = [
    *map(_padded, ["constant", "reflect", "symmetric"]),
    Row("concat", [_MAPS] * 2, lambda m, *x: m.concat(x, 3), lambda *x: jnp.concat(x, axis=3)),
    Row("stack", [_MATRIX] * 2, lambda m, *x: m.stack(x, 1), lambda *x: jnp.stack(x, 1)),
    Row(
        "parallel_stack",
        [fixed(_MATRIX)] * 2,
        lambda m, *x: m.parallel_stack(x),
        lambda *x: jnp.stack(x),
    ),
    Row("split", [_MAPS], call("split", 4, 3), lambda x: jnp.split(x, 4, 3)),
    Row(
        "unstack",
        [normal(many(2048), 4, 250)],
        call("unstack", axis=1),
        lambda x: jnp.unstack(x, axis=1),
    ),
    Row("slice", [_MATRIX], call("slice", [0, 100], [-1, 800]), lambda x: x[:, 100:900]),
    Row(
        "strided_slice",
        [_MAPS],
        call("strided_slice", [0, 0, 0], [99, 99, 99], [1, 2, 2]),
        lambda x: x[:, ::2, ::2],
    ),
    Row("transpose, a matrix", [_MATRIX], call("transpose"), jnp.transpose),
    Row(
        "transpose, to channels first",
        [_MAPS],
        call("transpose", [0, 3, 1, 2]),
        lambda x: x.transpose(0, 3, 1, 2),
    ),
    Row("matrix_transpose", [_SQUARES], call("linalg.matrix_transpose"), jnp.matrix_transpose),
    Row("adjoint", [_SQUARES], call("linalg.adjoint"), jnp.matrix_transpose),
    Row("reverse", [_MAPS], call("reverse", [2]), lambda x: x[:, :, ::-1]),
    Row(
        "reverse_sequence",
        [normal(many(64), 200, 256), ids(200, many(64))],
        call("reverse_sequence", 1, 0),
    ),
    Row("roll", [_MAPS], call("roll", [3, 3], [1, 2]), lambda x: jnp.roll(x, (3, 3), (1, 2))),
    Row(
        "tile",
        [normal(many(64), 1, 512)],
        call("tile", [1, 128, 1]),
        lambda x: jnp.tile(x, [1, 128, 1]),
    ),
    Row("repeat", [_MAPS], call("repeat", 2, 2), lambda x: jnp.repeat(x, 2, 2)),
    Row(
        "broadcast_to",
        [normal(many(2048), 1)],
        lambda m, x: m.broadcast_to(x, [x.shape[0], 1000]),
        lambda x: jnp.broadcast_to(x, (len(x), 1000)),
    ),
    Row("meshgrid", [normal(many(1024)), normal(1000)], call("meshgrid"), jnp.meshgrid),
    Row(
        "sequence_mask",
        [ids(1000, many(2048))],
        call("sequence_mask", 1000),
        lambda n: jnp.arange(1000) < n[:, None],
    ),
    Row(
        "linspace",
        [normal(many(2048))] * 2,
        call("linspace", 500, axis=1),
        lambda a, b: jnp.linspace(a, b, 500, axis=1),
    ),
    Row("depth_to_space", [_MAPS], call("nn.depth_to_space", 2), _to_space),
    Row("space_to_depth", [_MAPS], call("nn.space_to_depth", 2), _to_depth),
    Row("space_to_batch", [_MAPS], call("space_to_batch", [2, 2], _NO_BORDER)),
    Row(
        "batch_to_space",
        [normal(Sized(4, 64), Sized(7, 28), 28, 64)],
        call("batch_to_space", [2, 2], _NO_BORDER),
    ),
    Row(
        "extract_volume_patches",
        [normal(many(2), Sized(4, 16), 16, 16, 8)],
        call("extract_volume_patches", [1, 3, 3, 3, 1], [1, 2, 2, 2, 1], "SAME"),
    ),
    Row("band_part", [_SQUARES], call("linalg.band_part", -1, 0), jnp.tril),
    Row("diag", [normal(many(128), 128)], call("linalg.diag"), jax.vmap(jnp.diag)),
    Row("diag_part", [_SQUARES], call("linalg.diag_part"), jax.vmap(jnp.diag)),
    Row("set_diag", [_SQUARES, normal(many(128), 128)], call("linalg.set_diag"), _with_diagonal),
    Row("tensor_diag", [normal(Sized(128, 1500))], call("linalg.tensor_diag"), jnp.diag),
    Row(
        "tensor_diag_part",
        [normal(Sized(128, 1500), Sized(128, 1500))],
        call("linalg.tensor_diag_part"),
        jnp.diag,
    ),
]
