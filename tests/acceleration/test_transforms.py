"""`accelerate` within and around JAX's transforms."""

import functools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import checkify
from jax.sharding import AxisType

from tests.acceleration.support import (
    check,
    conv,
    kernels,
    left_to_xla,
    needs_kernels,
    with_gradients,
)
from tests.compiling import compiled_when_warm
from tests.support import assert_close, cpu_mesh, normal
from tfgrads import accelerate, nn

pytestmark = needs_kernels
X, W = normal(4, 8, 8, 32), normal(3, 3, 32, 32) / 17


def layer(x, w):
    return lax.reduce_window(jnp.tanh(conv(x, w)), -np.inf, lax.max, (1, 2, 2, 1), (1,) * 4, "SAME")


@jax.custom_jvp
def with_own_jvp(x, w):
    return layer(x, w)


@with_own_jvp.defjvp
def _(primals, tangents):
    return with_own_jvp(*primals), 3 * conv(tangents[0], primals[1])


@jax.custom_vjp
def with_own_vjp(x, w):
    return layer(x, w)


with_own_vjp.defvjp(
    lambda x, w: (layer(x, w), w), lambda w, grad: (conv(grad, w) ** 2, w * grad.sum())
)

INSIDE = {
    "jit": jax.jit(layer),
    "checkpoint": jax.checkpoint(layer),
    "scan": lambda x, w: lax.scan(lambda x, w: (layer(x, w), None), x, jnp.stack([w, -w]))[0],
    "cond": lambda x, w: lax.cond(x.sum() > 0, layer, lambda x, w: conv(x, -w), x, w),
    "custom_jvp": with_own_jvp,
    "custom_vjp": with_own_vjp,
    "vmap": jax.vmap(lambda image, w: layer(image[None], w)[0], (0, None)),
    "accelerate": lambda x, w: accelerate(layer)(x, w),
}


@pytest.mark.parametrize("name", INSIDE)
def test_it_goes_inside(name):
    check(INSIDE[name], X, W)


def test_it_goes_inside_a_while_loop():
    def f(x, w):
        return lax.while_loop(lambda c: c[0] < 2, lambda c: (c[0] + 1, layer(c[1], w)), (0, x))

    check(f, X, W, around=lambda f: f)


def total(f):
    return lambda *args: jnp.sin(f(*args)).sum()


AROUND = {
    "per-example gradients": lambda f: (
        lambda x, w: jax.vmap(jax.grad(total(f), 1), (0, None))(jnp.stack([x, -x]), w)
    ),
    "an ensemble": lambda f: with_gradients(
        lambda x, w: jax.vmap(f, (None, 0))(x, jnp.stack([w, -w]))
    ),
    "vmap of a trailing axis": lambda f: with_gradients(
        lambda x, w: jax.vmap(f, (4, None), 2)(jnp.stack([x, -x], 4), w)
    ),
    "checkpoint": lambda f: with_gradients(jax.checkpoint(f)),
}


@pytest.mark.parametrize("name", AROUND)
@pytest.mark.parametrize("f", [layer, pytest.param(with_own_vjp, marks=pytest.mark.slow)])
def test_it_composes_in_either_order(name, f):
    check(f, X, W, around=AROUND[name])


@pytest.mark.slow
def test_higher_derivatives():
    second = lambda f: jax.grad(total(lambda *a: jax.grad(total(f), 1)(*a) / 99), (0, 1))
    check(layer, X, W, around=second, is_covered=False, tolerance=1e-4)
    forward = lambda f: lambda *a: jax.jvp(jax.grad(total(f), (0, 1)), a, a)
    check(layer, X, W, around=forward, is_covered=False, tolerance=1e-4)


def test_a_custom_vjp_may_have_integers_and_unused_results():
    @jax.custom_vjp
    def counted(x, count, w):
        return conv(x, w), count + 1, -x

    counted.defvjp(
        lambda x, n, w: (counted(x, n, w), w), lambda w, g: (conv(g[0], w) + g[2], None, None)
    )
    check(lambda x, w: counted(*counted(x, jnp.int32(0), w)[:2], w)[0], X, W)


def test_a_custom_vjp_still_refuses_forward_mode():
    with pytest.raises(TypeError, match="forward-mode"):
        jax.jvp(accelerate(with_own_vjp), (X, W), (X, W))


def test_a_checkpoint_policy_still_saves_convolutions():
    f = jax.checkpoint(layer, policy=jax.checkpoint_policies.dots_saveable)
    gradient = jax.jit(jax.value_and_grad(total(accelerate(f)), 1))
    plain = jax.jit(jax.value_and_grad(total(accelerate(layer)), 1))
    count = lambda f: sum(name.startswith("convolution") for name in kernels(f.lower(X, W)))
    assert count(gradient) == count(plain)


def test_eager_calls_compile_once(caplog):
    functions = [accelerate(jax.jit(layer)), accelerate(layer), jax.grad(total(accelerate(layer)))]
    first = [f(X, W) for f in functions]
    assert_close(first, [layer(X, W), layer(X, W), jax.grad(total(layer))(X, W)])
    with jax.log_compiles():
        assert_close([f(X, W) for f in functions], first, 0)
    assert "Compiling" not in caplog.text


def test_arguments_and_results_may_be_anything():
    def f(x, *, repeats, mode):
        """Its docstring."""
        for _ in range(repeats):
            x = conv(x, W, padding=mode)
        return {"y": x, "mode": mode, "nothing": None, "count": repeats}

    got = accelerate(f)(X, repeats=2, mode="VALID")
    assert_close(got.pop("y"), f(X, repeats=2, mode="VALID")["y"])
    assert got == {"mode": "VALID", "nothing": None, "count": 2}
    assert accelerate(f).__doc__ == "Its docstring."
    with pytest.raises(TypeError, match="accelerate: function must be callable, got 3"):
        accelerate(3)


def test_on_an_accelerator_it_only_calls_the_function(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "tpu")
    assert accelerate(lambda x: float(jnp.sum(x)))(np.ones(3)) == 3


def test_effects_and_donations_are_kept():
    seen, x = [], jnp.array(X)

    def f(x):
        jax.debug.callback(seen.append, layer(x, W).sum())
        return -x

    accelerate(jax.jit(f, donate_argnums=0))(x).block_until_ready()
    jax.effects_barrier()
    assert len(seen) == 1 and x.is_deleted()


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_shardings_are_kept(kind):
    mesh = cpu_mesh((4,), ("d",), (kind,))
    by_batch, by_channel = (jax.NamedSharding(mesh, jax.P(*s)) for s in (["d"], [None] * 3 + ["d"]))
    x = jax.device_put(X, by_batch)
    with jax.set_mesh(mesh):
        y = accelerate(jax.jit(conv, out_shardings=by_channel))(x, W)
        assert y.sharding.is_equivalent_to(by_channel, 4)
        grad = jax.jit(jax.grad(total(accelerate(conv))))(x, W)
        assert grad.sharding.is_equivalent_to(by_batch, 4)
    assert_close((y, grad), (conv(X, W), jax.grad(total(conv))(X, W)))


def ours(x, w, axis_name=None):
    x = nn.fused_batch_norm(
        nn.conv2d(x, w, 1, "SAME"), w[0, 0, 0], w[0, 0, 1], axis_name=axis_name
    )[0]
    return nn.max_pool2d(nn.depthwise_conv2d(nn.relu(x), w[..., :1], [1] * 4, "SAME"), 2, 1, "SAME")


def by_device(name, f):
    if name == "pmap":
        mapped = jax.pmap(f, "d", in_axes=(0, None), devices=jax.devices("cpu"))
    elif name == "vmap":
        mapped = jax.vmap(f, (0, None), axis_name="d")
    else:
        mesh, specs = cpu_mesh((4,), ("d",), (AxisType.Auto,)), (jax.P("d"), jax.P())
        mapped = jax.shard_map(
            lambda x, w: f(x[0], w)[None], mesh=mesh, in_specs=specs, out_specs=specs[0]
        )
    return lambda x, w: mapped(x[:, None], w)[:, 0]


@pytest.mark.parametrize("name", ["pmap", "shard_map"])
def test_it_goes_inside_and_around_devices(name):
    f = lambda x, w: with_own_jvp(x, w) + lax.pmean(layer(x, w), "d")
    check(by_device(name, f), X, W)
    check(by_device(name, ours), X, W, tolerance=1e-4)
    check(f, X, W, around=lambda f: with_gradients(by_device(name, f)))


@pytest.mark.parametrize("name", ["vmap", "pmap", "shard_map"])
def test_our_own_ops_keep_their_kernels(name):
    lowered = jax.jit(
        with_gradients(by_device(name, functools.partial(ours, axis_name="d")))
    ).lower(X, W)
    assert not left_to_xla(lowered)
    assert {"batch_statistics", "batch_norm_sums", "max_pool_backward"} <= {*kernels(lowered)}
    assert_close(lowered.compile()(X, W), jax.jit(with_gradients(ours))(X, W), 1e-4)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("f", [layer, with_own_vjp, ours])
def test_an_accelerator_gets_the_original_program(platform, f):
    def steps(f):
        lowered = jax.jit(with_gradients(f)).trace(X, W).lower(lowering_platforms=(platform,))
        assert not kernels(lowered)
        heavy = (
            r"stablehlo\.(?:convolution|reduce|select_and|transpose|reverse|optimization|case)\w*"
        )
        return sorted(re.findall(heavy, lowered.as_text()))

    assert steps(accelerate(f)) == steps(f)


def test_an_export_holds_no_kernel():
    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 8, 8, 32"), np.float32)
    for given in (x, X):
        exported = jax.export.export(jax.jit(jax.grad(total(accelerate(layer)), (0, 1))))(given, W)
        assert "custom_call @tfgrads" not in exported.mlir_module()
        assert_close(exported.call(X, W), jax.grad(total(layer), (0, 1))(X, W))


def test_symbolic_image_sizes():
    def f(x):
        return lax.reduce_window(layer(x, W), 0.0, lax.add, (1, 3, 3, 1), (1,) * 4, "SAME")

    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("4, h + 4, w + 4, 32"), np.float32)
    exported = jax.export.export(jax.jit(jax.grad(total(accelerate(f)))))(x)
    assert_close(exported.call(X), jax.grad(total(f))(X))


@pytest.mark.optimised
@pytest.mark.parametrize("f", [accelerate(conv), lambda x, w: nn.conv2d(x, w, 1, "SAME")])
def test_a_donated_filter_is_not_copied(f):
    def step(x, w):
        x_grad, w_grad = jax.grad(total(f), (0, 1))(x, w)
        return x_grad, w - w_grad

    assert not re.search(
        r"3,3,32,32\S* copy\(", jax.jit(step, donate_argnums=1).lower(X, W).compile().as_text()
    )
    only_one = jax.jit(lambda x, w: step(x, w)[1]).lower(X, W)
    assert kernels(only_one) == ["convolution", "convolution_filter_gradient"]


def is_zero(x):
    return isinstance(x, jax.custom_derivatives.SymbolicZero)


@pytest.mark.parametrize("where", ["inside", "outside"])
def test_symbolic_zeros_stay_symbolic(where):
    """A real zero would meet the infinite slope of a square root at 0, and give NaN."""

    @jax.custom_vjp
    def backwards(x, unreached):
        return conv(x, W), unreached

    def pull(_, grads):
        assert is_zero(grads[1])
        return conv(grads[0], W), None

    @jax.custom_jvp
    def forwards(x):
        return conv(x, W), jnp.zeros(())

    def push(primals, tangents):
        still = jax.custom_derivatives.zero_from_primal(jnp.zeros(()), symbolic_zeros=True)
        return forwards(*primals), (conv(*tangents, W), still)

    backwards.defvjp(lambda x, z: (backwards(x.value, z.value), None), pull, symbolic_zeros=True)
    forwards.defjvp(push, symbolic_zeros=True)

    def f(wrap, x, zero):
        y, still = wrap(forwards)(wrap(backwards)(x, jnp.sqrt(zero))[0])
        return y.sum() + jnp.sqrt(still)

    plain = functools.partial(f, lambda f: f)
    faster = accelerate(plain) if where == "outside" else functools.partial(f, accelerate)
    got, want = (jax.jit(jax.grad(g, (0, 1)))(X, 0.0) for g in (faster, plain))
    assert want[1] == 0
    assert_close(got, want)
    slope = jax.jvp(lambda x: jnp.sqrt(accelerate(forwards)(x)[1]), [X], [X])[1]
    assert slope == 0


def test_a_result_that_vmap_does_not_reach_stays_shared():
    @jax.custom_jvp
    def f(x, w):
        return conv(x, w), 2 * w

    f.defjvp(lambda primals, tangents: jax.jvp(f.fun, primals, tangents))
    batched = lambda f: jax.jit(jax.vmap(f, (0, None), (0, None)))(X[:, None], W)
    assert_close(batched(accelerate(f)), batched(f))


def test_checkify_finds_a_check_in_a_custom_derivative():
    @jax.custom_jvp
    def f(x):
        checkify.debug_check(x.min() > 0, "not positive")
        return conv(x, W)

    f.defjvp(lambda primals, tangents: (f(*primals), *tangents))
    assert "not positive" in checkify.checkify(accelerate(f))(X)[0].get()


def pools(x, w):
    window = dict(window_dimensions=(1, 3, 3, 1), window_strides=(1, 2, 2, 1), padding="SAME")
    return lax.reduce_window(layer(x, w), np.float32(0), lax.add, **window)


def test_float32_in_x64_mode(x64):
    check(pools, X, W)
    check(ours, X, W, tolerance=1e-4)


@pytest.mark.parametrize("f", [pools, ours, with_own_vjp])
def test_a_warm_eager_gradient_compiles_nothing(f):
    gradient = jax.grad(total(accelerate(f)), (0, 1))
    assert compiled_when_warm(lambda: gradient(X, W)) == []
    assert compiled_when_warm(lambda: jax.vmap(gradient, (0, None))(X[None], W)) == []
