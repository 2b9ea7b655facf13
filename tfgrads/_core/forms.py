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
from jax.extend.core import Primitive
from jax.interpreters import mlir

from tfgrads._core import checks, debugging, reports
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
        needs: What `serves` asks for, in words.
        obstacle: Why it cannot run here, if that is known already. Only a report keeps such a form.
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
    needs: str = "other shapes or dtypes"
    obstacle: str = ""
    is_kernel: bool = False
    elsewhere: Callable[..., Any] | None = None
    is_enabled: bool = True
    under_vmap: bool = True
    least_size: int = 0

    def wrapped(self, wrap: Callable[..., Any]) -> "Form":
        elsewhere = self.elsewhere and wrap(self.elsewhere)
        return dataclasses.replace(self, run=wrap(self.run), elsewhere=elsewhere)


def in_best_form(
    reference: Callable[..., Any], *arrays: Any, forms: Sequence[Form], op: str | None = None
) -> Any:
    """Returns `reference(*arrays)`, computed by the first of the forms that suits the program.

    The reference defines the result and its derivatives. It must not close over traced values.
    A report lists it under `op`, by default the op that is running, or not at all if that is empty.
    """
    if not reports.is_open() and all(_checked(form, arrays).obstacle for form in forms):
        return reference(*arrays)
    name = reports.running_op() if op is None else op
    return bind_traced(_choice, lambda jaxpr: choice(jaxpr, forms, arrays, name), reference, arrays)


def choice(jaxpr: Any, forms: Sequence[Form], arrays: Sequence[Any], op: str) -> Call:
    """The call of a traced reference, for a `choice_primitive`."""
    results = [jax.ShapeDtypeStruct(y.shape, y.dtype) for y in jaxpr.out_avals]
    forms = [
        f.wrapped(lambda run: functools.partial(run, results=results)) if f.is_kernel else f
        for f in (_checked(form, arrays) for form in forms)
    ]
    return _Choice(jaxpr, _kept(forms), _forced.value, jax.enable_x64.value, op)


def _checked(form: Form, arrays: Sequence[Any]) -> Form:
    return (
        form if form.obstacle or form.serves(*arrays) else _barred(form, f"it needs {form.needs}")
    )


def _barred(form: Form, obstacle: str) -> Form:
    return dataclasses.replace(form, obstacle=form.obstacle or obstacle)


def _kept(forms: Sequence[Form]) -> tuple[Form, ...]:
    return tuple(form for form in forms if reports.is_open() or not form.obstacle)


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
    op: str

    def batched(self, jaxpr: Any, vmap: Callable[..., Any], is_mapped: bool) -> Call:
        forms = [
            f.wrapped(vmap) if f.under_vmap or not is_mapped else _barred(f, "this is under vmap")
            for f in self.forms
        ]
        return dataclasses.replace(self, jaxpr=jaxpr, forms=_kept(forms))

    def candidates(self, platform: str) -> Iterator[Form]:
        for name in self.forced or [platform]:
            yield from (form for form in self.forms if name in (form.name, *form.platforms))

    def obstacle(self, form: Form, platform: str, ctx: Any) -> str:
        """Why a candidate cannot be chosen, or nothing."""
        size = max(x.size if isinstance(x.size, int) else math.inf for x in ctx.avals_in)
        if form.obstacle:
            return form.obstacle
        if not form.is_enabled and form.name not in self.forced:
            return "it is turned off, or does not suit these shapes"
        if not self.forced and size < form.least_size:
            return f"it repays its cost only from {form.least_size:,} elements"
        if not form.is_kernel:
            return ""
        if platform not in form.platforms and not form.elsewhere:
            return "it is for another platform"
        if ctx.module_context.lowering_parameters.for_export:
            return "an export cannot hold it"
        if _devices(ctx.module_context.axis_context) != 1:
            return "XLA cannot split it between devices; use a shard_map with every axis manual"
        return ""

    def report(self, platform: str, ctx: Any, chosen: Form | None) -> None:
        if not any(platform in f.platforms or (f.is_kernel and f.platforms) for f in self.forms):
            return
        best = next((form for form in self.forms if platform in form.platforms), None)
        reason = ""
        if best and best is not chosen:
            cause = self.obstacle(best, platform, ctx) or "TFGRADS_FORMS forces other forms"
            reason = f"not {best.name}: {cause}"
        name = chosen.name if chosen else REFERENCE
        reports.add(reports.Row.of(self.op, ctx.avals_in, name, reason))


def _lower(platform: str, ctx: Any, *args: Any, call: _Choice) -> Any:
    form = next((f for f in call.candidates(platform) if not call.obstacle(f, platform, ctx)), None)
    if reports.is_open() and call.op:
        call.report(platform, ctx, form)
    if form is None:
        return mlir.lower_fun(call, multiple_results=True)(ctx, *args)
    run = form.elsewhere if form.elsewhere and platform not in form.platforms else form.run
    with _forced(call.forced), jax.enable_x64(call.has_x64), debugging.default_modes():
        return _lower_form(form.name, run, ctx, args)


def _devices(axes: Any) -> int | None:
    """Within a `shard_map` that leaves no axis to the compiler, a program is on one device."""
    if hasattr(axes, "manual_axes"):
        return math.prod(n for a, n in axes.mesh.shape.items() if a not in axes.manual_axes)
    return getattr(axes, "num_devices", None)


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


def choice_primitive(name: str) -> Primitive:
    """A `call_primitive` that takes a `choice`, and chooses even when it is not under jit."""
    primitive = call_primitive(name)
    compiled = jax.jit(primitive.bind, static_argnames="call")

    def evaluate(*args: Any, call: Call) -> Sequence[jax.Array]:
        return call(*args) if jax.config.values["jax_disable_jit"] else compiled(*args, call=call)

    primitive.def_impl(evaluate)
    for backend, platform in _BACKENDS.items():
        mlir.register_lowering(primitive, functools.partial(_lower, platform), platform=backend)
    return primitive


_choice = choice_primitive("tfgrads_forms")
