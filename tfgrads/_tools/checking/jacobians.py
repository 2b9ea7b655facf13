"""A function's Jacobian by backpropagation and by finite differences, in vectorised chunks."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._jax import jaxprs
from tfgrads._jax.tracing import has_gradient

MAX_ENTRIES = 2**26
_CHUNK_ELEMENTS = 2**22  # A bound on the largest intermediate array of one chunk.
# For a single chunk, optimising the code takes longer than running it.
_QUICK_TO_COMPILE: Any = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}


def as_reals(tree: Any) -> jax.Array:
    """All floats in a pytree as one real vector, with real and imaginary parts interleaved."""
    arrays = [x for x in map(jnp.asarray, jax.tree.leaves(tree)) if has_gradient(x)]
    if not arrays:
        raise checks.BadType("f must return a floating-point or complex array.")
    parts = [jnp.stack([x.real, x.imag], -1) if jnp.iscomplexobj(x) else x for x in arrays]
    return jnp.concatenate([part.ravel() for part in parts])


def _from_reals(vector: jax.Array, like: np.ndarray) -> jax.Array:
    if np.iscomplexobj(like):
        vector = jax.lax.complex(vector[0::2], vector[1::2])
    return vector.reshape(like.shape)


def real_function(
    f: Callable[..., Any], xs: Sequence[Any], index: int
) -> tuple[Callable[..., Any], np.ndarray]:
    """`f` as a map between real vectors, in one argument; and that argument as such a vector."""
    x = np.ascontiguousarray(xs[index]).reshape(np.shape(xs[index]))
    point = x.ravel().view(x.real.dtype)

    def function(vector: jax.Array) -> jax.Array:
        return as_reals(f(*xs[:index], _from_reals(vector, x), *xs[index + 1 :]))

    return function, point


class Jacobians:
    """Both Jacobians of a map between real vectors, of shape [outputs, inputs].

    Attributes:
        point: Where the differences are taken. It is float32 for a half-precision function that
            also accepts float32, since differences in half precision are mostly rounding.
        output_dtype: That of the function's result at `point`.
    """

    def __init__(self, function: Callable[[jax.Array], jax.Array], point: np.ndarray) -> None:
        self._program: Any = None
        self._function, self._given, self.point = function, point, point
        if point.dtype.itemsize < 4:
            try:
                jax.eval_shape(function, point.astype(np.float32))
                self.point = point.astype(np.float32)
            except TypeError:
                pass
        try:
            traced = jax.make_jaxpr(function)(self.point)
        except jax.errors.ConcretizationTypeError:  # It branches on values, so it runs eagerly.
            output, self._rows, self._compiled = (
                function(jnp.asarray(self.point)),
                1,
                self._one_by_one,
            )
        else:
            (output,), equations = traced.out_avals, jaxprs.all_equations(traced.eqns)
            sizes = [getattr(v.aval, "size", 0) for equation in equations for v in equation.outvars]
            self._rows = max(_CHUNK_ELEMENTS // max(1, point.size, output.size, *sizes), 1)
            self._compiled = self._compile_and_run
        self.shape, self.output_dtype = (output.size, point.size), output.dtype
        if output.size * point.size > MAX_ENTRIES:
            raise checks.BadValue(
                f"the Jacobian has {output.size:,} x {point.size:,} entries, and the limit is "
                f"{MAX_ENTRIES:,}. Check random projections of it instead, with "
                "assert_gradients(f, x, projections=8)."
            )

    def steps(self, relative: float, floor: float = 1) -> np.ndarray:
        """For each input, `relative` times the power of two below max(|x|, floor)."""
        size = np.maximum(np.abs(np.nan_to_num(self.point.astype(np.float64))), floor)
        return relative * np.exp2(np.floor(np.log2(np.where(size > 0, size, 1))))

    def both(self, up: np.ndarray, down: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By backpropagation, and as the slopes from `point - down` to `point + up`."""
        (outputs, inputs), dtype = self.shape, np.promote_types(self.point.dtype, np.float32)
        if not outputs or not inputs:
            return np.zeros(self.shape, dtype), np.zeros(self.shape, dtype)
        ends = np.stack([self.point + up, self.point - down]).astype(self.point.dtype)
        chunks = [
            jax.device_get(self._compiled(self._given, self.point, ends, chunk))
            for chunk in range(self._chunks)
        ]
        rows, values = (
            parts[0] if len(parts) == 1 else np.concatenate(parts) for parts in zip(*chunks)
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            slopes = (values[:inputs, 0] - values[:inputs, 1]).T
            slopes /= np.subtract(*ends.astype(dtype))
        return np.array(rows[:outputs], dtype), slopes.astype(dtype, copy=False)

    @property
    def _chunks(self) -> int:
        return -(-max(self.shape) // self._rows)

    def _chunk(self, mapped: Any, given: Any, point: Any, ends: Any, chunk: Any) -> Any:
        y, pullback = jax.vjp(self._function, given)
        wide = jnp.promote_types(self.output_dtype, np.float32)

        def row(i: jax.Array) -> jax.Array:
            return pullback((jnp.arange(y.size) == i).astype(y.dtype))[0]

        def at_ends(j: jax.Array) -> jax.Array:
            moved = jnp.where(jnp.arange(point.size) == j, ends, point)
            return mapped(self._function)(moved).astype(wide)

        counts = [-(-size // self._chunks) for size in self.shape]
        return [mapped(f)(chunk * n + jnp.arange(n)) for f, n in zip((row, at_ends), counts)]

    def _one_by_one(self, *args: Any) -> Any:
        return self._chunk(lambda f: lambda xs: jnp.stack([f(x) for x in xs]), *args)

    def _compile_and_run(self, *args: Any) -> Any:
        if self._program is None:
            lowered = jax.jit(functools.partial(self._chunk, jax.vmap)).lower(*args)
            try:
                self._program = lowered.compile(_QUICK_TO_COMPILE if self._chunks == 1 else None)
            except jax.errors.JaxRuntimeError:  # This XLA does not know those options.
                self._program = lowered.compile()
        return self._program(*args)
