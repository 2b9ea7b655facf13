"""Defines the ops that take a sparse tensor as three inputs: indices, values and a shape."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import OpFunction, builtin_op, default_modes, registry
from tfgrads._core.arguments import checks, shape_of
from tfgrads._core.constants import are_known, at_once, computed, is_static
from tfgrads._core.signatures import OpMaker
from tfgrads._jax.tracing import any_traced
from tfgrads._ops._common.dtypes import index_dtype
from tfgrads._ops._common.shapes import as_shape, integer, padded
from tfgrads._ops._common.sharding import left_to_xla
from tfgrads._ops._common.sparse_tensor import (
    Shape,
    SparseTensor,
    as_coordinates,
    as_dense_shape,
    assembled,
    check_inside,
    check_sparse,
    is_padding,
    padding_index,
)
from tfgrads._ops.sparse.entries import Entries, spoiled_unless

Arguments = dict[str, Any]


def sparse_op(op_type: str, *tensors: str, **facts: Any) -> OpMaker:
    """`builtin_op`, with the checks of each tensor, given as "indices values shape"."""
    names = [tensor.split() for tensor in tensors]

    def check_concrete(arguments: Arguments) -> None:
        for indices, _, shape in names:
            arguments[shape] = as_dense_shape(shape, arguments[shape])
            check_inside(indices, arguments[indices], arguments[shape])

    def define(forward: Callable[..., Any]) -> Any:
        parameters = inspect.signature(forward).parameters

        @functools.wraps(forward)
        def checked(*inputs: Any, **attrs: Any) -> Any:
            given = dict(zip(parameters, inputs)) | attrs
            for indices, values, shape in names:
                given[indices] = as_coordinates(indices, given[indices], given[shape])
                checks.shape(values, given[values], given[indices].shape[:1], "one per index")
            return replicated(forward, **given)

        facts["static_inputs"] = (*facts.get("static_inputs", ()), *(n[2] for n in names))
        defaults: Arguments = {"prepare": check_concrete, "own_dtype": [n[0] for n in names]}
        return builtin_op(op_type, **defaults | facts)(checked)

    return define


def replicated(function: Callable[..., Any], **arguments: Any) -> Any:
    """A call whose results are replicated under explicit sharding: entries can land anywhere."""
    arrays = {name: x for name, x in arguments.items() if isinstance(x, list) or hasattr(x, "ndim")}
    arrays = jax.tree.map(jnp.asarray, arrays)  # A gradient function can get NumPy's.
    return left_to_xla(jax.P(), lambda arrays: function(**arguments | arrays), arrays)


def rearranging_op(
    op_type: str,
    *tensors: str,
    outputs: Sequence[str],
    shape: Callable[[Arguments], Shape],
    counted: bool = True,
    reads_values: Callable[[Arguments], bool] = lambda arguments: False,
    **facts: Any,
) -> OpMaker:
    """`sparse_op`, for an op whose first outputs are new indices and their values.

    Its shape output stays concrete under jit, and so do its indices if those given were.

    Args:
        op_type, tensors, facts: As for `sparse_op`.
        outputs: Their names. The forward function leaves out a last one that is a shape.
        shape: The result's, from the arguments.
        counted: The number of entries depends on the data. The forward function gives the most
            that there can be, with padding last, and the op gains `num_entries`. Without that,
            the raw op refuses to pad, since a graph that reads the values would not expect it.
        reads_values: Whether the values decide which entries there are.
    """
    sized_by = "num_entries" if counted else None
    has_shape = outputs[-1].endswith("shape")

    def define(forward: Callable[..., Any]) -> Any:
        @functools.wraps(forward)
        def with_shape(*inputs: Any, **attrs: Any) -> Any:
            given = dict(zip(definition.inputs, inputs)) | attrs
            return *forward(**given), *[jnp.array(shape(given), index_dtype())] * has_shape

        def call(
            may_pad: bool, inner: OpFunction, *args: Any, name: str | None = None, **kwargs: Any
        ) -> Any:
            with checks.errors_named(op_type):
                count = kwargs.pop("num_entries", None) if counted else None
                given = definition.bind(args, kwargs)
                results = list(inner(**given, name=name))
                assert definition.prepare
                definition.prepare(given)
                sizes = shape(given)
                if any_traced(results[0]) and not reads_values(given):
                    results = _with_known_indices(inner, given, results)
                if counted and count is None and not may_pad and any_traced(results[0]):
                    raise checks.BadType(
                        "the number of entries depends on traced data. Pass num_entries=, the "
                        "most that there can be, and the spare ones will be padding."
                    )
                if counted:
                    results[:2] = fitted(results[0], results[1], sizes, count)
            if has_shape:
                results[-1] = shape_array(sizes)
            return definition.output_tuple(*results)

        refusing = functools.partial(call, False)
        options = {"outputs": outputs, "sized_by": sized_by, "around_call": refusing, **facts}
        op: Any = sparse_op(op_type, *tensors, **options)(with_shape)
        definition = registry.DEFINITIONS[op_type]
        extra = inspect.Parameter("num_entries", inspect.Parameter.KEYWORD_ONLY, default=None)
        parameters = [*definition.signature.parameters.values(), *[extra] * counted]
        op.__signature__ = inspect.Signature(parameters)
        return functools.partial(call, True, op.__wrapped__)

    return define


def _with_known_indices(op: OpFunction, given: Arguments, results: list[Any]) -> list[Any]:
    """If the indices are constants, a run on zeros finds all outputs but the values."""
    definition = registry.DEFINITIONS[op.__name__]
    valued = [name for name in definition.dynamic if name not in definition.own_dtype]
    rest = {name: x for name, x in given.items() if name not in valued}
    if not are_known(rest):
        return results

    def zeros(x: Any) -> np.ndarray:
        return np.zeros(shape_of(x), np.float32)

    for name in valued:
        is_list = name in definition.list_inputs
        rest[name] = [*map(zeros, given[name])] if is_list else zeros(given[name])
    indices, _, *others = map(np.asarray, computed(lambda: op(**rest)))
    return [indices, results[1], *others]


def tensor_of(indices: Any, values: jax.Array, shape: Any) -> SparseTensor:
    """A SparseTensor of an op's results."""
    return assembled(at_once(jnp.asarray, indices), values, as_shape("shape", shape))


def parts_of(argument: str, x: SparseTensor) -> tuple[jax.Array, jax.Array, Shape]:
    """A SparseTensor as an op's inputs."""
    check_sparse(argument, x)
    return x.indices, x.values, x.dense_shape


def shape_array(shape: Shape) -> np.ndarray:
    return np.array(shape, index_dtype() if is_static(shape) else object)


def fitted(indices: Any, values: jax.Array, shape: Shape, num_entries: Any) -> Entries:
    """Entries whose padding is last, brought to a length. By default, known padding is cut off."""
    known = checks.concrete(indices)
    count = None if known is None else int((known != shape).any(1).sum())
    if num_entries is None:
        return (indices, values) if count is None else (indices[:count], values[:count])
    length = integer("num_entries", num_entries, least=count or 0)
    return _with_length(indices, values, shape, length)


@jax.jit(static_argnums=(2, 3), inline=True)
@default_modes()
def _with_length(indices: jax.Array, values: jax.Array, shape: Shape, length: int) -> Entries:
    def resized(indices: jax.Array, values: jax.Array) -> Entries:
        spare = jnp.broadcast_to(padding_index(shape), (length, len(shape)))
        indices, values = jnp.concatenate([indices, spare]), padded(values, [(0, length)])
        fits = is_padding(indices[length:], shape).all()
        return spoiled_unless(fits, indices[:length], values[:length])

    return replicated(resized, indices=indices, values=values)
