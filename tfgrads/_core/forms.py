"""One result, and several ways to compute it: a reference, and named forms.

The choice is made when the program is lowered, which alone knows the platform, the number of
devices and whether this is an export.
"""

import contextlib
import dataclasses
import functools
import math
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import mlir

from tfgrads._core import checks, debugging
from tfgrads._core.sealed import Call, bind_traced, call_primitive, equations_within

REFERENCE = "reference"
CPU, GPU, TPU = PLATFORMS = ("cpu", "gpu", "tpu")
LARGE = 2**20  # Below so many elements, a `cond` or a loop costs a chip more than a pass saves.
_BACKENDS = {"cpu": CPU, "cuda": GPU, "rocm": GPU, "tpu": TPU}
_SCOPE = "tfgrads_form_"

# As a user context, it is part of every jit cache key.
_forced = jax.make_user_context(tuple(re.findall(r"\w+", os.environ.get("TFGRADS_FORMS", ""))))
_pallas = jax.make_user_context(os.environ.get("TFGRADS_PALLAS") == "1")


@checks.public
def pallas_kernels(enabled: bool) -> contextlib.AbstractContextManager[None]:
    """A context manager that turns the Pallas kernels for TPUs on or off for this thread.

    They serve max pooling and the fractional pools, and leave to XLA what they do not cover. They
    start off, unless the environment has `TFGRADS_PALLAS=1`.
    """
    checks.flags(enabled=enabled)
    return _pallas(bool(enabled))


def wants_pallas() -> bool:
    return _pallas.value


@dataclasses.dataclass(frozen=True)
class Form:
    """Another way to the reference's results. It is traced only if chosen, never differentiated.

    Attributes:
        name: Shared by the forms of a forward and a backward pass that belong together.
        platforms: Where it is preferred to the reference and to the forms after it.
        run: Takes the reference's arguments, and returns the same leaves.
        serves: Says, given the arguments, whether it covers their shapes and dtypes.
        is_kernel: XLA cannot partition it, and an export must not hold it. Its `run` is also given
            the types of the leaves, as `results=`.
        elsewhere: Runs a kernel that is forced on another platform, in an interpreter.
        is_enabled: False leaves it out unless it is forced by name.
        under_vmap: False drops it when the call is batched.
        least_size: Unless it is forced, it needs an argument of so many elements, batched or not.
    """

    name: str
    platforms: Collection[str]
    run: Callable[..., Any]
    serves: Callable[..., bool] = lambda *_: True
    is_kernel: bool = False
    elsewhere: Callable[..., Any] | None = None
    is_enabled: bool = True
    under_vmap: bool = True
    least_size: int = 0

    def wrapped(self, wrap: Callable[..., Any]) -> "Form":
        elsewhere = self.elsewhere and wrap(self.elsewhere)
        return dataclasses.replace(self, run=wrap(self.run), elsewhere=elsewhere)


def in_best_form(reference: Callable[..., Any], *arrays: Any, forms: Sequence[Form]) -> Any:
    """Returns `reference(*arrays)`, computed by the first of the forms that suits the program.

    The reference defines the result and its derivatives. It must not close over traced values.
    """
    serving = [form for form in forms if form.serves(*arrays)]
    if not serving:
        return reference(*arrays)

    def choice(jaxpr: Any) -> _Choice:
        results = [jax.ShapeDtypeStruct(y.shape, y.dtype) for y in jaxpr.out_avals]
        forms = tuple(
            f.wrapped(lambda run: functools.partial(run, results=results)) if f.is_kernel else f
            for f in serving
        )
        return _Choice(jaxpr, forms, _forced.value, jax.enable_x64.value)

    return bind_traced(_choice, choice, reference, arrays)


def forced(*names: str) -> Any:
    """A context in which only these forms run, on any platform, the first name taking precedence.

    A platform's name stands for the forms that it prefers. What is left runs its reference.
    """
    return _forced(names)


def preferred() -> tuple[str, ...]:
    """What to force so that small arrays run as large ones would on the default device."""
    return _forced.value or (jax.default_backend(),)


def offered(jaxpr: Any, platform: str | None = None) -> list[str]:
    """The names of the forms that a traced program could run in: all, or those for a platform."""
    calls = [equation.params.get("call") for equation in equations_within(jaxpr)]
    forms = [form for call in calls for form in getattr(call, "forms", ())]
    return list(dict.fromkeys(f.name for f in forms if platform in (None, *f.platforms)))


def chosen(lowered: jax.stages.Lowered) -> list[str]:
    """The names of the forms that a lowered program runs in, other than the reference."""
    return sorted(set(re.findall(rf"{_SCOPE}(\w+)", lowered.as_text(debug_info=True))))


def distinct(names: Sequence[str], jitted: Any, *args: Any) -> Iterator[tuple[str, str, Any]]:
    """For each name that gives a new mixture when forced: its label, the name, and the program."""
    seen = set()
    for name in names:
        with forced(name):
            lowered = jitted.lower(*args)
        if (label := "+".join(chosen(lowered)) or REFERENCE) not in seen:
            seen.add(label)
            yield label, name, lowered


def anew(x: jax.Array) -> jax.Array:
    """x, for a backward pass that should repeat arithmetic of which a chip would keep a copy."""
    form = Form("recompute", [GPU, TPU], jax.lax.optimization_barrier)
    return in_best_form(lambda x: x, x, forms=[form])


def guarded(is_safe: jax.Array, quick: Any, careful: Callable[..., Any], *arrays: Any) -> Any:
    """`quick` if all of `is_safe` holds, and otherwise `careful(*arrays)`. It is for use in forms.

    The arrays are written to memory, so pass them as they came rather than widened.
    """
    return jax.lax.cond(_in_every_example(jnp.all(is_safe)), lambda *_: quick, careful, *arrays)


@jax.custom_batching.custom_vmap
def _in_every_example(holds: jax.Array) -> jax.Array:
    """With one answer for the whole of a vmap, a `cond` need not run both branches."""
    return holds


_in_every_example.def_vmap(lambda _size, _mapped, holds: (_in_every_example(holds.all()), False))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _Choice(Call):
    """A call with its forms, and the settings under which it was made."""

    forms: tuple[Form, ...]
    forced: tuple[str, ...]
    has_x64: bool

    def batched(self, jaxpr: Any, vmap: Callable[..., Any], is_mapped: bool) -> Call:
        forms = tuple(f.wrapped(vmap) for f in self.forms if f.under_vmap or not is_mapped)
        return dataclasses.replace(self, jaxpr=jaxpr, forms=forms)

    def candidates(self, platform: str, size: float) -> Iterator[Form]:
        for name in self.forced or [platform]:
            for form in self.forms:
                is_preferred = name in form.platforms and form.is_enabled
                if name == form.name or (is_preferred and (self.forced or size >= form.least_size)):
                    yield form


def _lower(platform: str, ctx: Any, *args: Any, call: _Choice) -> Any:
    size = max(x.size if isinstance(x.size, int) else math.inf for x in ctx.avals_in)
    for form in call.candidates(platform, size):
        run = form.elsewhere if form.is_kernel and platform not in form.platforms else form.run
        if run and (not form.is_kernel or _takes_kernels(ctx.module_context)):
            with _forced(call.forced), jax.enable_x64(call.has_x64), debugging.default_modes():
                return _lower_form(form.name, run, ctx, args)
    return mlir.lower_fun(call, multiple_results=True)(ctx, *args)


def _takes_kernels(module: Any) -> bool:
    """Within a `shard_map` that leaves no axis to the compiler, a program is on one device."""
    axes = module.axis_context
    if hasattr(axes, "manual_axes"):
        devices = math.prod(n for a, n in axes.mesh.shape.items() if a not in axes.manual_axes)
    else:
        devices = getattr(axes, "num_devices", None)
    return devices == 1 and not module.lowering_parameters.for_export


def _lower_form(name: str, run: Callable[..., Any], ctx: Any, args: Sequence[Any]) -> Any:
    """Names a form in the program. The reference has settled the types, so a form is spared the
    rules of explicit sharding and of `shard_map`'s varying axes."""

    def flat(*arrays: jax.Array) -> list[jax.Array]:
        with jax.named_scope(_SCOPE + name):
            return jax.tree.leaves(run(*arrays))

    function = flat
    if meshes := [x.sharding.mesh for x in ctx.avals_in if x.sharding.mesh.explicit_axes]:
        shardings = [jax.NamedSharding(meshes[0], y.sharding.spec) for y in ctx.avals_out]
        axes = meshes[0].explicit_axes
        function = jax.sharding.auto_axes(flat, axes=axes, out_sharding=shardings)
    unvarying = [jax.core.ShapedArray(x.shape, x.dtype, sharding=x.sharding) for x in ctx.avals_in]
    return mlir.lower_fun(function, multiple_results=True)(ctx.replace(avals_in=unvarying), *args)


_choice = call_primitive("tfgrads_forms")
for _backend, _platform in _BACKENDS.items():
    mlir.register_lowering(_choice, functools.partial(_lower, _platform), platform=_backend)
