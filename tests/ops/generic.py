"""What the generic tests share: the cases to run, and each case's programs, made only once."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests import compiling
from tests.cases import all_cases
from tests.cases.case import noise_like
from tfgrads._forms import GPU, TPU, inspection
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.settings import forced
from tfgrads._native import library

CASES = all_cases()
FIRST = list({case.op: case for case in reversed(CASES)}.values())[::-1]
DIFFERENTIABLE = [case for case in CASES if case.differentiable]
HEADLINE = (
    "FusedBatchNormV3",
    "BiasAdd",
    "SparseSoftmaxCrossEntropy",
    "FractionalMaxPool",
    "FractionalAvgPool",
)
# A case's tests run one after another, so this is room for all its programs.
kept = functools.lru_cache(maxsize=32)


def over(cases, deep=False, but=()):
    """A deep test is in the slow group, but for forward ops whose names start with one of `but`."""

    def marks(case):
        is_exempt = case.op.startswith(but) and "Grad" not in case.op
        return pytest.mark.slow if deep and not is_exempt else ()

    return pytest.mark.parametrize(
        "case", [pytest.param(c, id=c.id, marks=marks(c)) for c in cases]
    )


def every_op(but=()):
    return over([case for case in FIRST if case.differentiable], deep=True, but=but)


@kept
def _traced(case, form, dtype):
    function = jax.jit(case.outputs_and_gradients if case.differentiable else case.outputs)
    with jax.enable_x64(dtype == "float64"), forced(*form):
        return function.trace(case.inputs(jnp.dtype(dtype)))


@kept
def _lowered(case, form, dtype):
    with jax.enable_x64(dtype == "float64"), forced(*form):
        return _traced(case, form, dtype).lower()


def lowered(case, form, dtype="float32"):
    """The program of the outputs and gradients. A form is given as the names to force."""
    return _lowered(case, form, dtype)


@kept
def _offered(case, dtype):
    """The reference, each named form, and each chip's mixture of them.

    Where there is no choice nothing is forced, so that every test can reuse the same traces.
    """
    jaxpr = _traced(case, (), dtype).jaxpr
    if not (names := inspection.offered(jaxpr)):
        return [()]
    on_chips = {chip: found for chip in (GPU, TPU) if (found := inspection.offered(jaxpr, chip))}
    names = [name for name in names if [name] not in on_chips.values()]
    return [(name,) for name in (REFERENCE, *names, *on_chips)]


def reference(case, dtype="float32"):
    return _offered(case, dtype)[0]


def all_forms(case, dtype="float32", without=()):
    """Those that give a program of their own."""
    first, *others = (form for form in _offered(case, dtype) if {*form}.isdisjoint(without))
    by_names = {(): first}
    for form in others:
        by_names.setdefault(chosen(case, form, dtype), form)
    return [*by_names.values()]


def main_forms(case, dtype="float32"):
    """Slow forms and narrower instruction sets are left to the comparison with float64."""
    if case.slow_forms:
        return [reference(case, dtype)]
    return all_forms(case, dtype, library.instruction_sets()[1:])


@kept
def chosen(case, form, dtype):
    return tuple(inspection.chosen(lowered(case, form, dtype)))


def in_each(some_forms, check):
    for form in some_forms:
        with forced(*form):
            try:
                check(form)
            except AssertionError as error:
                error.add_note(f"In the form {''.join(form) or REFERENCE}.")
                raise


def _for_this_device(case, dtype):
    device = jax.default_backend()
    return REFERENCE, device, *inspection.offered(_traced(case, (), dtype).jaxpr, device)


def compile_cheaply(case, form, dtype="float32"):
    """Given options, JAX does not keep the executable, which `as_users_compile` would then get."""
    options = compiling.CHEAP if jax.default_backend() == "cpu" else None
    return lowered(case, form, dtype).compile(options)


@kept
def as_users_compile(case, form, dtype="float32"):
    """No user compiles a chip's form for a CPU, so that is done cheaply."""
    program = lowered(case, form, dtype)
    if form and form[0] not in _for_this_device(case, dtype):
        return compile_cheaply(case, form, dtype)
    with compiling.optimised(True):
        return program.compile()


def bent_loss(case, x, is_bent):
    """A weighted sum of the outputs. Bent, its second derivative reaches every gradient's own."""
    outputs = case.function(x)
    return dot(noise_like(outputs), [y + jnp.sin(jnp.where(is_bent, y, 0)) / 2 for y in outputs])


@kept
def _reverse_mode(case):
    def slope(x, direction, is_bent):
        loss, grad = jax.value_and_grad(bent_loss, 1)(case, x, is_bent)
        return dot(grad, direction), (loss, grad)

    def run(x, direction, is_bent):
        (value, (loss, grad)), curvature = jax.value_and_grad(slope, has_aux=True)(
            x, direction, is_bent
        )
        return dict(outputs=case.outputs(x), loss=loss, grad=grad, slope=value, curvature=curvature)

    return jax.jit(run)


def reverse_mode(case, form, x, direction, is_bent=True, device=None):
    """In float64: the outputs, the loss, its gradient, its slope in a direction, and that one's."""
    with jax.enable_x64(), forced(*form):
        arguments = jax.device_put((x, direction, np.bool_(is_bent)), device or jax.devices()[0])
        return jax.device_get(_reverse_mode(case)(*arguments))


def dot(a, b):
    """It compiles nothing for NumPy arrays."""
    return sum((x * y).sum() for x, y in zip(jax.tree.leaves(a), jax.tree.leaves(b), strict=True))
