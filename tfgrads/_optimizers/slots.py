"""Makes an optax transformation of a rule for one variable, with TensorFlow's sparse semantics."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from tfgrads._core.arguments import checks
from tfgrads._ops._common.containers import IndexedSlices, is_sparse
from tfgrads._ops._common.indexing import spoiled
from tfgrads._ops._common.numerics import accumulator
from tfgrads._ops._common.shapes import leading
from tfgrads._ops.sparse.indexed_slices import convert_to_tensor, merged_rows

Hyperparameter = jax.typing.ArrayLike | Callable[[jax.Array], jax.typing.ArrayLike]
# (gradient, *slots, count=, **hyperparameters) to (update, *slots).
Rule = Callable[..., Sequence[jax.Array]]

# A stored state says whose it is only by its slots.
_OWNERS: dict[tuple[str, ...], str] = {
    (): "GradientDescent",
    ("momentum",): "Momentum",
    ("m", "v"): "Adam",
    ("momentum", "rms"): "RMSProp",
    ("mg", "momentum", "rms"): "centered RMSProp",
    ("accumulator",): "Adagrad",
    ("accum", "accum_update"): "Adadelta",
}


class OptimizerState(NamedTuple):
    """The state of every optimizer here.

    Attributes:
        count: How many steps have been taken. Schedules are functions of it.
        slots: Under each of TensorFlow's slot names, a tree like the parameters.

    Example:
        >>> state = tfgrads.optimizers.Momentum(0.1, 0.9).init({"w": jnp.ones(2)})
        >>> print(state.count, state.slots["momentum"]["w"])
        0 [0. 0.]
    """

    count: jax.Array  # type: ignore[assignment]
    slots: dict[str, Any]


jax.export.register_namedtuple_serialization(
    OptimizerState, serialized_name="tfgrads.OptimizerState"
)


def transformation(
    optimizer: str,
    scope: str,
    rule: Rule,
    slots: Mapping[str, Any],
    *,
    lazy: bool = True,
    **hyperparameters: Hyperparameter,
) -> optax.GradientTransformation:
    """Applies `rule` to each variable.

    Args:
        optimizer: Its name, for errors.
        scope: A named scope for the update.
        rule: One step of one variable.
        slots: The initial value of each slot, in the order that `rule` takes them.
        lazy: A sparse gradient updates only its rows. If False, it is made dense.
        **hyperparameters: Numbers or schedules, for `rule`.
    """
    for argument, value in hyperparameters.items():
        _check_hyperparameter(argument, value)

    def init(params: Any) -> OptimizerState:
        def filled(value: Any) -> Any:
            return jax.tree.map(lambda x: jnp.full_like(x, value, _slot_dtype(x)), params)

        return OptimizerState(jnp.zeros((), np.int32), {n: filled(v) for n, v in slots.items()})

    def update(
        grads: Any, state: OptimizerState, params: Any = None, **_: Any
    ) -> tuple[Any, OptimizerState]:
        with checks.errors_named(optimizer):
            _check_state(state, slots)
        now = {n: v(state.count) if callable(v) else v for n, v in hyperparameters.items()}

        def dense_step(grad: jax.Array, *values: jax.Array) -> Sequence[jax.Array]:
            dtype = values[0].dtype if values else _slot_dtype(grad)
            real = jnp.finfo(dtype).dtype
            cast = {argument: jnp.asarray(value, real) for argument, value in now.items()}
            return rule(jnp.asarray(grad, dtype), *values, count=state.count, **cast)

        def step(path: Any, grad: Any, param: Any, *values: jax.Array) -> Sequence[Any]:
            variable = values[0] if values else param
            if grad is None:  # TensorFlow skips the variable.
                return None if variable is None else jnp.zeros((), _slot_dtype(variable)), *values
            if variable is not None:
                _check_fits(f"the gradient{jax.tree_util.keystr(path)}", grad, jnp.shape(variable))
            if is_sparse(grad):
                checks.integer("the gradient's indices", grad.indices)
            if is_sparse(grad) and lazy:
                return _sparse_step(dense_step, grad, values)
            if is_sparse(grad):
                grad = convert_to_tensor(IndexedSlices(grad.values, grad.indices, variable.shape))
            update, *new = dense_step(grad, *values)
            return update.astype(_update_dtype(grad, param)), *new

        leaves, tree = jax.tree.flatten_with_path(grads, lambda x: x is None or is_sparse(x))
        with checks.errors_named(optimizer), jax.named_scope(scope):
            columns = [[None] * len(leaves) if params is None else _like(tree, params)]
            columns += [_like(tree, state.slots[slot]) for slot in slots]
            results = [step(*leaf, *row) for leaf, *row in zip(leaves, *columns, strict=True)]
        updates, *new = (
            jax.tree.unflatten(tree, [result[i] for result in results])
            for i in range(1 + len(slots))
        )
        return updates, OptimizerState(optax.safe_increment(state.count), dict(zip(slots, new)))

    return optax.GradientTransformationExtraArgs(init, update)


def _sparse_step(
    dense_step: Rule, grad: IndexedSlices, slots: Sequence[jax.Array]
) -> Sequence[Any]:
    """Steps the rows that `grad` names, each once, and leaves the others and their slots alone."""
    if not slots or not grad.indices.size:
        update = dense_step(grad.values, *(slot[:0] for slot in slots))[0]
        return IndexedSlices(update, grad.indices, grad.dense_shape), *slots
    values, positions = merged_rows(grad)
    rows = jnp.full_like(grad.indices, grad.indices[0]).at[positions].set(grad.indices)
    is_distinct = jnp.arange(len(rows)) <= positions.max()  # The others pad to a fixed size.
    targets = jnp.where(is_distinct, rows, len(slots[0]))
    update, *new = dense_step(values, *(slot.at[rows].get(mode="clip") for slot in slots))
    is_inside = leading((rows >= 0) & (rows < len(slots[0])), update.ndim)
    is_distinct = leading(is_distinct, update.ndim)
    update = jnp.where(is_distinct, jnp.where(is_inside, update, spoiled(values, is_inside)), 0)
    return IndexedSlices(update, rows, slots[0].shape), *(
        slot.at[targets].set(value, mode="drop", wrap_negative_indices=False)
        for slot, value in zip(slots, new, strict=True)
    )


def _slot_dtype(x: Any) -> np.dtype:
    return accumulator(jnp.result_type(x, 0.0))


def _update_dtype(grad: Any, param: Any) -> np.dtype:
    """As optax's wrappers expect. In float16 a step could vanish that a wider parameter takes."""
    dtype = jnp.result_type(grad, 0.0 if param is None else param, 0.0)
    return accumulator(dtype) if param is None and dtype == np.float16 else dtype


def _check_state(state: Any, slots: Mapping[str, Any]) -> None:
    if not hasattr(state, "slots"):
        raise checks.BadType(f"state must come from this optimizer's init, got {state!r:.80}.")
    if (given := tuple(sorted(state.slots))) != tuple(sorted(slots)):
        owner = _OWNERS.get(given, "another optimizer")
        raise checks.BadValue(
            f"state must have the slots {sorted(slots)}, got that of {owner}, with {list(given)}."
        )


def _like(tree: Any, values: Any) -> list[Any]:
    try:
        return tree.flatten_up_to(values)
    except ValueError as error:
        raise checks.BadValue(
            f"the gradients must be a tree like the parameters. {error}"
        ) from None


def _check_fits(argument: str, grad: Any, shape: tuple[int, ...]) -> None:
    got = (
        (grad.shape or (*shape[:1], *grad.values.shape[1:])) if is_sparse(grad) else jnp.shape(grad)
    )
    if got != shape:
        raise checks.BadValue(f"{argument} must have its parameter's shape {shape}, got {got}.")


def _check_hyperparameter(argument: str, value: Any) -> None:
    if callable(value):
        try:
            inspect.signature(value).bind(0)
        except TypeError:
            raise checks.BadType(
                f"{argument} must be a number or a function of the step count, got {value!r}."
            ) from None
    elif isinstance(value, jax.Array | np.ndarray):
        checks.shape(argument, value, (), "as a scalar")  # type: ignore[arg-type]
    else:
        checks.number(argument, value)
