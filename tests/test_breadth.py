"""The race of ordinary uses leaves out no function that does real work."""

import functools
import inspect

import jax
import pytest

import tfgrads
from benchmarks.breadth import page, results
from benchmarks.breadth.row import Row
from benchmarks.breadth.rows import FAMILIES

MODULES = (
    "bitwise debugging dtypes image linalg math math.special nn quantization random signal sparse"
)

# These take or give functions, or concern only shapes, constants, seeds or a sparse header.
NO_WORK = """
    accelerate compare custom_gradient define_op explain flip_gradient from_tf get_gradient_function
    grad_pass_through gradient_override_map gradients list_ops load name_scope native_kernels
    no_gradient override_gradients pallas_kernels recompute_grad rev_block scale_gradient
    as_dtype bitcast broadcast_dynamic_shape constant convert_to_tensor ensure_shape expand_dims eye
    fill identity identity_n ones ones_like range rank required_space_to_batch_paddings reshape
    shape shape_n size squeeze stop_gradient zeros zeros_like
    hamming_window hann_window inverse_stft_window_fn kaiser_bessel_derived_window kaiser_window
    Assert broadcast_static_shape
    vorbis_window fold_in set_seed split map_values mask reset_shape
"""


class Recorder:
    """Stands for a module, and notes which of its functions are used."""

    def __init__(self, module, used):
        self.module, self.used = module, used

    def __getattr__(self, name):
        found = getattr(self.module, name)
        if inspect.ismodule(found):
            return Recorder(found, self.used)
        self.used.append(found)
        return found


def test_the_docs_hold_the_recorded_figures_of_every_row():
    assert page.section() in page.PAGE.read_text()
    rows = {(family, row.name) for family, rows in FAMILIES.items() for row in rows}
    assert {(r.family, r.name) for r in results.read(results.RECORDED)} == rows


@pytest.mark.slow
def test_every_function_has_a_row():
    used = []
    for row in (row for rows in FAMILIES.values() for row in rows if isinstance(row, Row)):
        function = functools.partial(row.function, Recorder(tfgrads, used))
        jax.eval_shape(function, *row.arrays("small"))
    modules = [functools.reduce(getattr, path.split("."), tfgrads) for path in MODULES.split()]
    unraced = {
        name
        for module in [tfgrads, *modules]
        for name in module.__all__
        if callable(f := getattr(module, name)) and not inspect.isclass(f) and f not in used
    }
    # Under jit, which the race times, an assertion does nothing.
    assert {name for name in unraced if not name.startswith("assert_")} <= set(NO_WORK.split())
