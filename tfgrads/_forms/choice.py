"""Chooses a form when the program is lowered.

Only then is it known what the platform is, how many devices there are, and if this is an export.
"""

import contextlib
import dataclasses
import functools
import math
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax

from tfgrads._core import debugging
from tfgrads._core.operation import running_op
from tfgrads._forms import reports, settings
from tfgrads._forms.form import PLATFORMS, REFERENCE, TPU, Form
from tfgrads._jax.calls import Call, batched_call, bind_traced, call_primitive
from tfgrads._jax.lowering import Lowering
from tfgrads._jax.primitives import Primitive, first_if_mapped

SCOPE = "tfgrads_form_"


def in_best_form(
    reference: Callable[..., Any], *arrays: Any, forms: Sequence[Form], op: str | None = None
) -> Any:
    """Returns `reference(*arrays)`, computed by the first of the forms that suits the program.

    The reference defines the result and its derivatives. It must not close over traced values.
    A report lists it under `op`, by default the op that is running, or not at all if that is empty.
    """
    if not reports.is_open() and all(_checked(form, arrays).obstacle for form in forms):
        return reference(*arrays)
    name = running_op() if op is None else op
    return bind_traced(lambda jaxpr: choice(name, jaxpr, forms, arrays), reference, arrays, _choice)


def choice(op: str, jaxpr: Any, forms: Sequence[Form], arrays: Sequence[Any]) -> "Choice":
    """The call of a traced reference, for a `choice_primitive`."""
    results = [jax.ShapeDtypeStruct(y.shape, y.dtype) for y in jaxpr.out_avals]
    forms = [
        f.wrapped(lambda run: functools.partial(run, results=results)) if f.is_kernel else f
        for f in (_checked(form, arrays) for form in forms)
    ]
    return Choice(op, jaxpr, _kept(forms), settings.forced_names(), jax.enable_x64.value)


def _checked(form: Form, arrays: Sequence[Any]) -> Form:
    return form if form.obstacle or form.serves(*arrays) else form.barred(f"it needs {form.needs}")


def _kept(forms: Sequence[Form]) -> tuple[Form, ...]:
    return tuple(form for form in forms if reports.is_open() or not form.obstacle)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Choice(Call):
    """A call with its forms, and the settings under which it was made."""

    forms: tuple[Form, ...]
    forced: tuple[str, ...]
    has_x64: bool

    def batched(self, jaxpr: Any, vmap: Callable[..., Any], is_mapped: bool) -> Call:
        forms = [
            f.wrapped(vmap) if f.under_vmap or not is_mapped else f.barred("this is under vmap")
            for f in self.forms
        ]
        return dataclasses.replace(self, jaxpr=jaxpr, forms=_kept(forms))

    def candidates(self, platform: str) -> Iterator[Form]:
        for name in self.forced or [platform]:
            yield from (form for form in self.forms if name in (form.name, *form.platforms))

    def obstacle(self, form: Form, platform: str, lowering: Lowering) -> str:
        """Why a candidate cannot be chosen, or nothing."""
        size = max(x.size if isinstance(x.size, int) else math.inf for x in lowering.input_types)
        if form.obstacle:
            return form.obstacle
        if not form.is_enabled and form.name not in self.forced:
            return "it is turned off, or does not suit these shapes"
        if not self.forced and size < form.least_size:
            return f"it repays its cost only from {form.least_size:,} elements"
        if form.needs_x64 and (lowering.is_export or platform == TPU):
            return "it needs 64-bit numbers"
        if not form.is_kernel:
            return ""
        if platform not in form.platforms and not form.elsewhere:
            return "it is for another platform"
        if lowering.is_export:
            return "an export cannot hold it"
        if lowering.devices != 1:
            return "XLA cannot split it between devices; use a shard_map with every axis manual"
        return ""

    def report(self, platform: str, lowering: Lowering, chosen: Form | None) -> None:
        if not any(platform in f.platforms or (f.is_kernel and f.platforms) for f in self.forms):
            return
        best = next((form for form in self.forms if platform in form.platforms), None)
        reason = ""
        if best and best is not chosen:
            cause = self.obstacle(best, platform, lowering) or "TFGRADS_FORMS forces other forms"
            reason = f"not {best.name}: {cause}"
        name = chosen.name if chosen else REFERENCE
        reports.add(reports.Row.of(self.name, lowering.input_types, name, reason))


def _lower(platform: str, lowering: Lowering, *, call: Choice) -> Any:
    forms = (f for f in call.candidates(platform) if not call.obstacle(f, platform, lowering))
    form = next(forms, None)
    if reports.is_open() and call.name:
        call.report(platform, lowering, form)
    if form is None:
        return lowering.of(call)
    run = form.elsewhere if form.elsewhere and platform not in form.platforms else form.run

    def named(*arrays: jax.Array) -> list[jax.Array]:
        with jax.named_scope(SCOPE + form.name):
            return jax.tree.leaves(run(*arrays))

    has_x64 = call.has_x64 or form.needs_x64
    inside = reports.closed() if form.is_kernel else contextlib.nullcontext()  # It has one row.
    with settings.forced(*call.forced), jax.enable_x64(has_x64), debugging.default_modes(), inside:
        return lowering.of_untyped(named)  # The reference has settled the types.


def _jit_for_each_call(function: Callable[..., Any], **options: Any) -> Callable[[Call], Any]:
    """Jits `function` with its argument `call` fixed, and keeps that only while the call lives."""
    known: weakref.WeakKeyDictionary[Call, Any] = weakref.WeakKeyDictionary()

    def jitted(call: Call) -> Any:
        if call not in known:  # The trace gets a copy, or it would keep the call alive.
            fixed = functools.partial(function, call=dataclasses.replace(call))
            known[call] = jax.jit(fixed, inline=True, **options)
        return known[call]

    return jitted


def choice_primitive(name: str, **rules: Any) -> Primitive:
    """A `call_primitive` that takes a `choice`, and chooses even when it is not under jit."""
    compiled = _jit_for_each_call(lambda *arrays, call: made.bind(*arrays, call=call))
    batched = _jit_for_each_call(
        lambda axis, dims, *arrays, call: batched_call(made, axis, arrays, dims, call=call)[0],
        static_argnums=(0, 1),
    )

    def run(*arrays: Any, call: Call) -> Sequence[jax.Array]:
        return call(*arrays) if jax.config.values["jax_disable_jit"] else compiled(call)(*arrays)

    def batch(axis: Any, arrays: Sequence[Any], dims: Sequence[Any], *, call: Call) -> Any:
        outputs = batched(call)(axis, tuple(dims), *arrays)
        return outputs, [first_if_mapped(dims)] * len(outputs)

    lower_on = {platform: functools.partial(_lower, platform) for platform in PLATFORMS}
    made: Primitive = call_primitive(name, run=run, lower_on=lower_on, **{"batch": batch} | rules)
    return made


_choice = choice_primitive("tfgrads_forms")
