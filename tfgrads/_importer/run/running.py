"""Runs a graph on the user's variables, in as many bits as it needs."""

import dataclasses
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import as_array, check_fits, checks
from tfgrads._core.constants import is_static
from tfgrads._importer import GROUPS, Variables
from tfgrads._importer.graph.graphs import Graph
from tfgrads._importer.graph.names import Names
from tfgrads._importer.run import assertions, folding
from tfgrads._importer.run.in_64_bits import in_64_bits
from tfgrads._importer.run.inputs import Program, Spec
from tfgrads._importer.run.interpreter import Frame
from tfgrads._importer.run.stages import EagerFrame
from tfgrads._importer.run.unowned import Unowned
from tfgrads._jax import tracing
from tfgrads._jax.primitives import identity

_Values = dict[str, Any]
_SHARED_SEED = (
    "apply: under vmap, all examples would share the draws from the graph's seeds. Pass "
    "key=, a different one for each example."
)


@dataclasses.dataclass(frozen=True, eq=False)
class State:
    """What an import knows of its variables.

    Attributes:
        doubles: TensorFlow's values of the float64 variables that float32 does not hold exactly.
        unchosen: Why they cannot be differentiated, if the user has yet to say how they train.
        generators: Those that are held `in_words`.
    """

    names: Names
    specs: Mapping[str, Any]
    doubles: Mapping[str, np.ndarray]
    unchosen: str = ""
    generators: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        names: Names,
        values: Mapping[str, np.ndarray],
        unchosen: str = "",
        generators: Collection[str] = (),
    ) -> "State":
        specs = {name: Spec(x.shape, x.dtype) for name, x in values.items()}
        with np.errstate(over="ignore"):
            doubles = {name: x for name, x in values.items() if _is_rounded(x)}
        return cls(names, specs, doubles, unchosen, sorted(generators))

    def for_tensorflow(self, variables: Any) -> dict[str, Callable[[], np.ndarray]]:
        """Checks them all. Each function then gives a variable in TensorFlow's dtype."""

        def value(own: str, x: Any) -> np.ndarray:
            wide = np.asarray(x, self.specs[own].dtype)
            if own not in self.doubles or x.dtype == wide.dtype:
                return wide.view(np.int64) if own in self.generators else wide
            with np.errstate(over="ignore"):  # An entry that has not changed keeps its digits.
                is_same = np.asarray(x) == self.doubles[own].astype(x.dtype)
            return np.where(is_same, self.doubles[own], wide)

        groups, given = _opened(variables)
        names = self.names.within(given)
        if len(given) < sum(len(groups[group]) for group in GROUPS):
            raise checks.BadValue("variables has a name in both of its groups.")
        if unknown := sorted(given.keys() - names.values()):
            raise checks.BadValue(
                f"variables has {unknown[:6]}, for which this import has no place."
            )
        for own, name in names.items():
            x, spec, what = given[name], self.specs[own], f"the variable {name}"
            if tracing.any_traced(x) or not isinstance(x, jax.Array | np.ndarray | np.generic):
                raise checks.BadType(f"{what} must be an array outside jit, got {x!r:.80}.")
            checks.shape(what, x, spec.shape, "as in TensorFlow")  # type: ignore[arg-type]
            with jax.enable_x64(False):
                if x.dtype not in (spec.dtype, jax.dtypes.canonicalize_dtype(spec.dtype)):
                    raise checks.BadType(f"{what} must have dtype {spec.dtype}, got {x.dtype}.")
        return {own: functools.partial(value, own, given[name]) for own, name in names.items()}

    def run(
        self, program: Program, variables: Any, inputs: Sequence[Any], key: jax.Array | None
    ) -> tuple[list[jax.Array], Variables]:
        """A variable may have been moved to the other group, to freeze or thaw it."""
        groups, given = _opened(variables)
        names, values = self.names.within(given), {}
        for own, name in names.items():
            values[own] = x = as_array(f"the variable {name}", given[name])
            checks.shape(f"the variable {name}", x, self.specs[own].shape, "as in TensorFlow")
        if refusal := variables.refusal if isinstance(variables, Unowned) else self.unchosen:
            fixed = not program.graph.changes_variables  # What a graph writes may follow its input.
            guarded = [own for own, name in names.items() if fixed or name in groups["trainable"]]
            values |= _guarded(refusal, {own: values[own] for own in guarded})
        if program.widths.is_wide and not jax.enable_x64.value:
            outputs, changed = self._run_wide(program, values, inputs, key)
        else:
            outputs, changed = _run(program.graph, values, inputs, key)
        if is_static([x.shape for x in inputs]):
            assertions.report(changed)
        given |= {names[own]: x for own, x in changed.items() if own in names}
        new = {group: {name: given[name] for name in groups[group]} for group in GROUPS}
        return outputs, variables.with_groups(new) if isinstance(variables, Unowned) else new

    def _run_wide(
        self, program: Program, values: _Values, inputs: Sequence[Any], key: jax.Array | None
    ) -> tuple[list[jax.Array], _Values]:
        widths = program.widths

        def run(operands: Any) -> tuple[list[jax.Array], _Values]:
            values, inputs, key = operands
            wide = {name: self._widened(name, x) for name, x in values.items()}
            inputs = [_widened(x, spec) for x, spec in zip(inputs, program.specs)]
            outputs, changed = _run(program.graph, wide, inputs, key)
            for name in changed.keys() & values.keys() - {*widths.long_variables}:
                changed[name] = changed[name].astype(values[name].dtype)
            outputs = [*map(jnp.asarray, outputs)]
            long = [i for i in widths.long_outputs if not tracing.has_gradient(outputs[i])]
            return [y if i in long else _narrowed(y) for i, y in enumerate(outputs)], changed

        outputs, changed = in_64_bits(run, (values, inputs, key))
        for name in changed.keys() & {*widths.long_variables}:
            if (value := checks.concrete(changed[name])) is None:
                raise checks.BadValue(
                    f"the graph may write more than 32 bits into the variable {name!r}. Call the "
                    "function eagerly, or turn on JAX's x64 mode."
                )
            changed[name] = as_array(f"the new value of {name!r}", value)
        return outputs, changed

    def _widened(self, name: str, x: jax.Array) -> jax.Array:
        """An entry that is still TensorFlow's gets back the digits that float32 has dropped."""
        wide = _widened(x, self.specs[name])
        if name not in self.doubles or wide.dtype == x.dtype:
            return wide
        exact = jnp.asarray(self.doubles[name].copy())
        return wide + jax.lax.stop_gradient(jnp.where(x == exact.astype(x.dtype), exact - wide, 0))


def _opened(variables: Any) -> tuple[Variables, _Values]:
    """The groups, and all their variables."""
    if not isinstance(variables, Mapping) or set(variables) != set(GROUPS):
        raise checks.BadValue(f"variables must be a dict with the keys {GROUPS}.")
    groups: Any = variables.groups if isinstance(variables, Unowned) else variables
    return groups, {name: x for group in GROUPS for name, x in groups[group].items()}


def in_words(values: Mapping[str, np.ndarray], graph: Graph) -> dict[str, np.ndarray]:
    """A Generator's state needs all its bits, so its three int64s are held as six uint32s."""
    return {n: x.view(np.uint32) if n in graph.generators else x for n, x in values.items()}


def on_device(name: str, value: np.ndarray, is_written: bool) -> jax.Array:
    """A float64 that the graph writes keeps its 64 bits, or each call would round it."""
    check_fits(f"the variable {name!r}", value)
    with jax.enable_x64(jax.enable_x64.value or (is_written and _is_double(value))):
        return jax.device_put(value)


def _run(
    graph: Graph, values: _Values, inputs: Sequence[Any], key: jax.Array | None
) -> tuple[list[jax.Array], _Values]:
    """The outputs, and the variables and flags that the graph has set."""
    is_traced = tracing.any_traced((values, inputs, key)) or tracing.is_run_for_many()
    frame = (Frame if is_traced else EagerFrame)(dict(values), key, is_taken=True)
    for name, seed in sorted(values.items()):  # Keras 3 keeps its seeds in variables.
        is_seed = "seed_generator_state" in name or name in graph.generators
        if not is_seed or tracing.has_gradient(seed):
            continue
        if key is not None:  # A caller who gives a key expects that to decide.
            seed = jax.random.randint(frame.next_key(), seed.shape, 0, 2**30, jnp.int32)
            frame.variables[name] = seed.astype(values[name].dtype)
        elif name in graph.written:
            [frame.variables[name]] = _unshared.bind(seed)
    for name in graph.generators:
        frame.variables[name] = frame.variables[name].view(np.int64)
    results = zip(graph.outputs, frame.run(graph, inputs))
    for name in graph.generators:
        frame.variables[name] = frame.variables[name].view(np.uint32)
    outputs = [frame.array(f"the output {name!r}", y) for name, y in results]
    return outputs, {name: x for name, x in frame.variables.items() if x is not values.get(name)}


def _guarded(message: str, values: _Values) -> _Values:
    traced = {n: x for n, x in values.items() if tracing.any_traced(x) and tracing.has_gradient(x)}
    return _without_derivative(message, traced) if traced else {}


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _without_derivative(message: str, values: _Values) -> _Values:
    return values


@_without_derivative.defjvp
def _refuse(message: str, values: Any, tangents: Any) -> Any:
    raise ValueError(message)


def _is_double(x: Any) -> bool:
    return x.dtype in (np.float64, np.complex128)


def _is_rounded(x: np.ndarray) -> bool:
    narrow = np.float32 if x.dtype.kind == "f" else np.complex64
    return _is_double(x) and bool((x.astype(narrow) != x).any())


def _widened(x: Any, spec: Spec) -> Any:
    if isinstance(x, np.ndarray):  # JAX remembers the dtype that it gave an array.
        return x.copy() if folding.is_small(x) else jnp.asarray(x.copy())
    return x.astype(spec.dtype) if str(spec.dtype) in folding.WIDE else x


def _narrowed(y: jax.Array) -> jax.Array:
    with jax.enable_x64(False):
        dtype = jax.dtypes.canonicalize_dtype(y.dtype)
    return y.astype(dtype)


def _batch_unshared(axis: Any, seeds: Sequence[Any], dims: Sequence[Any]) -> Any:
    if dims[0] is None:
        raise ValueError(_SHARED_SEED)
    return _unshared.bind(*seeds), dims


# It refuses a vmap that gives every example the same seed, even from outside a jit.
_unshared = identity("tfgrads_unshared", batch=_batch_unshared)
