"""Sparse tensors, and look-ups of bags of ids."""

from typing import Any

import jax
import numpy as np
from jax.experimental.sparse import BCOO

from benchmarks.breadth.inputs import Input, entries, fixed, flags, ids, many, normal, runs
from benchmarks.breadth.row import Function, Row, call, only_ours

_ROWS, _COLUMNS, _EACH = many(12_800), 256, 16
_COUNT = many(12_800 * _EACH)
_INDICES, _VALUES = entries(_ROWS, _COLUMNS, _EACH), normal(_COUNT)
_TABLE = normal(_COLUMNS, 32)


def _shape(values: Any) -> tuple[int, int]:
    return values.shape[0] // _EACH, _COLUMNS


def _row(
    name: str,
    function: Function,
    *others: Input,
    plain: Function | None = None,
    values: Input = _VALUES,
) -> Row:
    """Both functions take a sparse matrix, and then the other inputs."""

    def of_arrays(m: Any, indices: Any, values: Any, *others: Any) -> Any:
        result = function(m, m.SparseTensor(indices, values, _shape(values)), *others)
        return result.values if hasattr(result, "dense_shape") else result

    def plain_of_arrays(indices: Any, values: Any, *others: Any) -> Any:
        return plain and plain(BCOO((values, indices), shape=_shape(values)), *others)

    return Row(name, [_INDICES, values, *others], of_arrays, plain and plain_of_arrays)


def _sized(m: Any, x: Any, share: float = 1) -> dict[str, int]:
    return only_ours(m, num_entries=int(share * x.values.shape[0]))


def _union(name: str, values: Input) -> Row:
    def function(m: Any, x: Any) -> Any:
        return getattr(m.sparse, name)(x, x.with_values(2 * x.values), **_sized(m, x))

    return _row(name, function, values=values)


def _bags(name: str) -> Row:
    def function(m: Any, x: Any, table: Any, words: Any) -> Any:
        return getattr(m.nn, name)(table, x.with_values(words), x, combiner="sum")

    return _row(name, function, _TABLE, ids(_COLUMNS, _COUNT), values=fixed(_VALUES).then(abs))


def _segments(kind: str, power: float) -> Row:
    return Row(
        f"segment_{kind}",
        [_TABLE, ids(_COLUMNS, _COUNT), runs(_COUNT, _EACH)],
        lambda m, x, i, s: getattr(m.sparse, f"segment_{kind}")(x, i, s, _shape(s)[0]),
        lambda x, i, s: jax.ops.segment_sum(x[i], s, _shape(s)[0]) / _EACH**power,
    )


def _sampled(m: Any, x: Any, left: Any, right: Any) -> Any:
    shape = np.array(_shape(x.values), np.int32)
    return m.sparse.sampled_addmm(m.cast(x.indices, "int32"), x.values, shape, left, right)[1]


def _from_dense(m: Any, x: Any) -> Any:
    return m.sparse.from_dense(x, **only_ours(m, num_entries=x.shape[0] * _EACH)).values


_FIXED = fixed(_VALUES)

ROWS = [
    _row(
        "sparse_dense_matmul", call("sparse.sparse_dense_matmul"), _TABLE, plain=lambda a, b: a @ b
    ),
    _row("sampled_addmm", _sampled, normal(_ROWS, 32), normal(32, _COLUMNS)),
    _row("softmax", call("sparse.softmax")),
    _row("reduce_sum", call("sparse.reduce_sum", 1), plain=lambda x: x.sum(1).todense()),
    _row("reduce_max", call("sparse.reduce_max", 1), values=_FIXED),
    _row("transpose", call("sparse.transpose")),
    _row("reorder", call("sparse.reorder")),
    _row("to_dense", call("sparse.to_dense"), plain=BCOO.todense),
    _row("to_indicator", call("sparse.to_indicator", 500), values=ids(500, _COUNT)),
    _row("reshape", lambda m, x: m.sparse.reshape(x, [-1, 64]).indices, values=_FIXED),
    _row("concat", lambda m, x: m.sparse.concat(1, [x, x]), values=_FIXED),
    _row(
        "slice",
        lambda m, x: m.sparse.slice(
            x, [0, 0], [_shape(x.values)[0] // 2, _COLUMNS], **_sized(m, x, 0.5)
        ),
    ),
    _row(
        "split",
        lambda m, x: [
            part.values
            for part in m.sparse.split(sp_input=x, num_split=2, axis=0, **_sized(m, x, 0.5))
        ],
        values=_FIXED,
    ),
    _row(
        "retain",
        lambda m, x, kept: m.sparse.retain(x, kept, **_sized(m, x, 0.5)),
        flags(_COUNT).then(lambda x: x.argsort() % 2 == 0),
    ),
    _row("fill_empty_rows", lambda m, x: m.sparse.fill_empty_rows(x, 0.0, **_sized(m, x))[0]),
    _union("add", _VALUES),
    _union("maximum", _FIXED),
    _union("minimum", _FIXED),
    Row(
        "from_dense",
        [normal(_ROWS, _COLUMNS).then(lambda x: x * (x.argsort() < _EACH))],
        _from_dense,
        lambda x: BCOO.fromdense(x, nse=len(x) * _EACH).data,
    ),
    _bags("embedding_lookup_sparse"),
    _bags("safe_embedding_lookup_sparse"),
    _segments("sum", 0),
    _segments("mean", 1),
    _segments("sqrt_n", 0.5),
]
