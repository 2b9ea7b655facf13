"""The functions of `sparse` whose arguments were different in TensorFlow 1."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tfgrads._core.arguments import checks, either
from tfgrads._ops._common.sparse_tensor import SparseTensor
from tfgrads._ops.sparse import functions, layout_functions


class KeywordRequired:
    """The default of a first argument that is only there to refuse positional ones."""

    def __repr__(self) -> str:
        return "KeywordRequired()"


_KEYWORD_REQUIRED = KeywordRequired()


@checks.public
def sparse_add(
    a: Any,
    b: Any,
    threshold: float | None = None,
    thresh: float | None = None,
    *,
    num_entries: int | None = None,
) -> Any:
    """As `sparse.add`. `thresh` is an older name for `threshold`."""
    given = either(threshold=threshold, thresh=thresh)
    return functions.add(a, b, 0 if given is None else given, num_entries=num_entries)


@checks.public
def sparse_concat(
    axis: int,
    sp_inputs: Sequence[SparseTensor],
    name: str | None = None,
    expand_nonconcat_dim: bool = False,
    concat_dim: int | None = None,
    expand_nonconcat_dims: bool | None = None,
) -> SparseTensor:
    """As `sparse.concat`, which also takes `concat_dim` and `expand_nonconcat_dim` as old names."""
    expand = expand_nonconcat_dim if expand_nonconcat_dims is None else expand_nonconcat_dims
    return layout_functions.concat(either(axis=axis, concat_dim=concat_dim), sp_inputs, expand)


@checks.public
def sparse_split(
    keyword_required: KeywordRequired = _KEYWORD_REQUIRED,
    sp_input: SparseTensor | None = None,
    num_split: int | None = None,
    axis: int | None = None,
    name: str | None = None,
    split_dim: int | None = None,
    *,
    num_entries: int | None = None,
) -> list[SparseTensor]:
    """As `sparse.split`, but all arguments go by name. `split_dim` is an older one for `axis`.

    Leave out `keyword_required`, which only catches an argument that is passed by position.
    """
    if not isinstance(keyword_required, KeywordRequired):
        raise checks.BadValue("all arguments must be given by name.")
    axis = either(axis=axis, split_dim=split_dim)
    return layout_functions.split(sp_input, num_split, axis, num_entries=num_entries)


def _reduction(reduce: Callable[..., Any], is_sparse: bool) -> Callable[..., Any]:
    def function(
        sp_input: SparseTensor,
        axis: Any = None,
        keepdims: bool | None = None,
        reduction_axes: Any = None,
        keep_dims: bool | None = None,
    ) -> Any:
        axis = either(axis=axis, reduction_axes=reduction_axes)
        return reduce(sp_input, axis, either(keepdims=keepdims, keep_dims=keep_dims), is_sparse)

    function.__name__ = f"sparse_{reduce.__name__}{'_sparse' * is_sparse}"
    kind = "a SparseTensor" if is_sparse else "an array"
    function.__doc__ = (
        f"`sparse.{reduce.__name__}` as {kind}, with `reduction_axes` and `keep_dims` as old names "
        "for `axis` and `keepdims`."
    )
    return checks.public(function)


sparse_reduce_sum = _reduction(functions.reduce_sum, False)
sparse_reduce_sum_sparse = _reduction(functions.reduce_sum, True)
sparse_reduce_max = _reduction(functions.reduce_max, False)
sparse_reduce_max_sparse = _reduction(functions.reduce_max, True)
