"""Calls and branches."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._importer.graph.graphs import BRANCHES, CALLS, Graph
from tfgrads._importer.run import assertions
from tfgrads._importer.run.constant_items import Known
from tfgrads._importer.run.handlers.carried import as_arrays, is_list, known, typed, written
from tfgrads._importer.run.handlers.tensor_lists import TensorList
from tfgrads._importer.run.interpreter import Frame, handles


@handles(*CALLS)
def _call(
    frame: Frame,
    args: Sequence[Any],
    *,
    f: Graph,
    Tout: Any = None,
    config: Any = None,
    config_proto: Any = None,
    executor_type: Any = None,
) -> list[Any]:
    return frame.run(f, args)


@handles(*BRANCHES[:2])
def _if(
    frame: Frame,
    cond: Any,
    input: Sequence[Any],
    *,
    then_branch: Graph,
    else_branch: Graph,
    Tout: Any,
    output_shapes: Any,
) -> list[Any]:
    cond = frame.read(cond)
    index = cond != 0 if cond.ndim == 0 else np.array(cond.size > 0)
    return _case(frame, index, input, branches=[else_branch, then_branch])


def _fullness(value: Any) -> int:
    """A known shape is no leaf, but counts too."""
    return len(jax.tree.leaves(value, lambda x: isinstance(x, Known)))


@handles(*BRANCHES[2:])
def _case(
    frame: Frame,
    branch_index: Any,
    input: Sequence[Any],
    *,
    branches: Sequence[Graph],
    Tout: Any = None,
    output_shapes: Any = None,
) -> list[Any]:
    """An index out of range, even a negative one, means the last branch."""
    index = frame.read(branch_index).astype(np.int32).reshape(())
    if (chosen := known(index)) is not None:
        return frame.run(branches[chosen if 0 <= chosen < len(branches) else -1], input)
    assertions.expect(frame.variables, set().union(*(branch.assertions for branch in branches)))
    key, names = frame.key_for_nested(), written(frame, *branches)

    def run(branch: Graph, types: Any = None) -> tuple[list[Any], dict[str, jax.Array]]:
        inner = Frame(dict(frame.variables), key)
        outputs = as_arrays(inner, "a branch's result", inner.run(branch, input))
        if types:
            outputs = [typed(y, t) if is_list(y) else y for y, t in zip(outputs, types)]
        return outputs, {name: inner.variables[name] for name in names}

    types = None
    has_optionals = any(x.op == "OptionalNone" for branch in branches for x in branch.all_nodes())
    if has_optionals or any(isinstance(x, TensorList) and x.rows is None for x in input):
        # One branch may fill it.
        each = [jax.eval_shape(functools.partial(run, branch))[0] for branch in branches]
        types = [max(ys, key=_fullness) for ys in zip(*each)]
    runs = [functools.partial(run, branch, types) for branch in branches]
    outputs, changed = jax.lax.switch(jnp.where(index < 0, len(branches), index), runs)
    frame.variables.update(changed)
    return outputs
