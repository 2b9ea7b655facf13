"""How a form is chosen."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.pallas import tpu as pltpu
from jax.sharding import AxisType

import tfgrads
from tests.support import cpu_mesh
from tfgrads import nn
from tfgrads._forms import CPU, GPU, TPU, Form, choice, guarded
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.inspection import chosen
from tfgrads._forms.settings import forced


def marked(x):
    """Its forms are wrong on purpose, so that the result tells which one ran."""
    offered = [
        Form("kernel", [CPU], lambda x, results: x + 10, is_kernel=True, least_size=8),
        Form("chips", [GPU, TPU], lambda x: x + 20),
        Form("off", [CPU], lambda x: x + 30, is_enabled=False),
    ]
    return choice.in_best_form(lambda x: 2 * x, x, forms=offered)


def on_cpu(size):
    return jax.device_put(np.zeros(size, np.float32), jax.devices("cpu")[0])


def for_platform(platform, f, x):
    return chosen(jax.jit(f).trace(x).lower(lowering_platforms=(platform,)))


def test_the_platform_and_the_size_choose():
    assert [jax.jit(marked)(on_cpu(size))[0] for size in (4, 8)] == [0, 10]
    assert (
        for_platform("tpu", marked, on_cpu(8))
        == for_platform("cuda", marked, on_cpu(8))
        == ["chips"]
    )


@pytest.mark.parametrize(
    ("names", "want"),
    [(["off"], 30), ([TPU], 20), ([CPU], 10), ([REFERENCE], 0), (["other", GPU], 20)],
)
def test_forcing_reaches_a_function_that_is_already_compiled(names, want):
    f = jax.jit(marked)
    assert f(on_cpu(4))[0] == 0
    with forced(*names):
        assert f(on_cpu(4))[0] == want


def test_derivatives_are_the_references():
    assert jax.jit(jax.grad(lambda x: marked(x).sum()))(on_cpu(8))[0] == 2


def test_a_kernel_needs_one_device_and_stays_out_of_exports():
    mesh, spec = cpu_mesh((4,), ("d",), (AxisType.Auto,)), jax.P("d")
    x = jax.device_put(np.zeros(32, np.float32), jax.NamedSharding(mesh, spec))
    by_hand = jax.shard_map(marked, mesh=mesh, in_specs=spec, out_specs=spec)
    assert [jax.jit(f)(x).max() for f in (marked, by_hand)] == [0, 10]
    exported = jax.export.export(jax.jit(marked), platforms=["cpu", "tpu"])(on_cpu(8))
    assert exported.call(on_cpu(8))[0] == 0
    assert "tfgrads_form_chips" in exported.mlir_module()


def test_a_guard_stays_a_conditional_under_vmap():
    f = jax.vmap(lambda x: guarded(x > 0, x, jnp.abs, x))
    assert "cond" in [equation.primitive.name for equation in jax.make_jaxpr(f)(jnp.ones(3)).eqns]
    assert f(jnp.array([1.0, -2, 3])).tolist() == [1, 2, 3]


def pool(x):
    return jax.value_and_grad(lambda x: nn.max_pool2d(x, 3, 2, "SAME").sum())(x)


def images(*shape, dtype=np.float32):
    return jax.ShapeDtypeStruct(shape, dtype)


def test_pallas_is_off_until_asked_for():
    assert for_platform("tpu", pool, images(8, 6, 6, 128)) == ["select_and_scatter"]
    with tfgrads.pallas_kernels(True):
        assert for_platform("tpu", pool, images(8, 6, 6, 128)) == ["pallas"]
        assert for_platform("cuda", pool, images(8, 6, 6, 128)) == ["taps"]
    with pytest.raises(TypeError, match="pallas_kernels: enabled must be True or False"):
        tfgrads.pallas_kernels("yes")


@pytest.mark.parametrize(("chip", "fits"), [("v4", False), ("v5e", True)])
def test_pallas_needs_the_chips_memory(chip, fits, monkeypatch):
    info = pltpu.get_tpu_info_for_chip(pltpu.ChipVersion(chip), 1)
    monkeypatch.setattr(pltpu, "is_tpu_device", lambda: True)
    monkeypatch.setattr(pltpu, "get_tpu_info", lambda: info)
    with tfgrads.pallas_kernels(True):
        forms = for_platform("tpu", pool, images(16, 10 + 2 * fits, 10, 128))
    assert ("pallas" in forms) == fits


def test_pallas_leaves_to_xla_what_it_does_not_serve():
    xla = ["select_and_scatter"]
    with tfgrads.pallas_kernels(True):
        for x in (
            images(8, 6, 6, 3),
            images(8, 6, 999, 128),
            images(8, 6, 6, 128, dtype=np.float16),
        ):
            assert for_platform("tpu", pool, x) == xla
        assert for_platform("tpu", jax.vmap(pool), images(2, 8, 6, 6, 128)) == xla
        with jax.enable_x64():
            assert for_platform("tpu", pool, images(8, 6, 6, 128)) == xla
        for batch in ("batch", "8"):
            x = images(*jax.export.symbolic_shape(f"{batch}, 6, 6, 128"))
            text = jax.export.export(jax.jit(pool), platforms=["tpu"])(x).mlir_module()
            assert "select_and_scatter" in text and "tpu_custom_call" not in text


def test_the_environment_sets_both_switches():
    program = """
import sys, tfgrads
from tfgrads._forms import settings
assert settings.wants_pallas() and settings.preferred() == ("pallas", "tpu")
assert "jax.experimental.pallas" not in sys.modules
"""
    environment = os.environ | {"TFGRADS_PALLAS": "1", "TFGRADS_FORMS": "pallas,tpu"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
