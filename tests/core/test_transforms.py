"""A network of the headline ops under JAX's transforms, against the same network in plain JAX."""

import functools
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P

from tests.support import assert_close, normal
from tfgrads import nn

X, LABELS = normal(4, 5, 3, 3), np.int32([0, 2, 1, 1])
WEIGHTS, DIRECTION = normal(3), normal(3, seed=1)
ROWS = [0, 2, 4, 5]  # Those of the max pool's seed.


def ours(w, x=X, labels=LABELS):
    x = nn.fused_batch_norm(x * jnp.sin(w + x), w, w)[0]
    x = nn.fractional_max_pool(x, [1.6, 1], seed=2)[0]
    x = nn.fractional_avg_pool(x, 3, seed=1)[0]
    return nn.sparse_softmax_cross_entropy_with_logits(labels, nn.bias_add(x[:, 0, 0], w)).sum()


def plain(w, x=X, labels=LABELS):
    x = x * jnp.sin(w + x)
    x = (x - x.mean((0, 1, 2))) / jnp.sqrt(x.var((0, 1, 2)) + 1e-3) * w + w
    # Not `max`, whose gradient can be NaN when it is compiled cheaply; see tests/compiling.py.
    largest = lambda x: jnp.take_along_axis(x, x.argmax(1, keepdims=True), 1)
    x = jnp.concatenate([largest(x[:, a:b]) for a, b in pairwise(ROWS)], 1).mean((1, 2))
    return -(jax.nn.log_softmax(x + w) * jax.nn.one_hot(labels, 3)).sum()


def mesh_of(axis_type):
    return jax.make_mesh((2,), ("d",), (axis_type,), devices=jax.devices("cpu")[:2])


def shard_mapped(f):
    total = lambda *args: lax.psum(f(*args), "d")
    specs = {"in_specs": (P(), P("d"), P("d")), "out_specs": P()}
    return lambda w: jax.shard_map(total, mesh=mesh_of(AxisType.Auto), **specs)(w, X, LABELS)


def along(f):
    return lambda w: jax.grad(f)(w) @ DIRECTION


CONTEXTS = {
    "plain": lambda f: f,
    "scan": lambda f: lambda w: lax.scan(lambda c, _: (c * f(c) / 4, None), w, length=2)[0].sum(),
    "cond": lambda f: lambda w: lax.cond(w[0] > -9, f, jnp.sum, w),
    "checkpoint": lambda f: jax.checkpoint(jax.jit(f)),
    "vmap": lambda f: lambda w: jax.vmap(lambda x: f(w, x))(jnp.stack([X, -X])).sum(),
    "shard_map": shard_mapped,
}


@pytest.mark.parametrize("context", CONTEXTS)
@pytest.mark.slow
def test_first_and_second_derivatives_in_both_modes(context):
    def derivatives(f, w):
        jvp = lambda w: jax.jvp(f, (w,), (jnp.asarray(DIRECTION),))[1]
        return jax.value_and_grad(f)(w), jax.value_and_grad(jvp)(w), jax.hessian(f)(w)

    got, want = (
        jax.jit(functools.partial(derivatives, CONTEXTS[context](f)))(WEIGHTS)
        for f in (ours, plain)
    )
    assert_close(got, want, 1e-4)


@pytest.mark.slow
def test_third_derivative():
    got, want = (jax.jit(jax.grad(along(along(f))))(WEIGHTS) for f in (ours, plain))
    assert_close(got, want, 1e-4)


@pytest.mark.slow
def test_eager_derivatives():
    for derivative in (jax.grad, jax.jacfwd, lambda f: lambda w: jax.linearize(f, w)[1](DIRECTION)):
        assert_close(derivative(ours)(WEIGHTS), jax.jit(derivative(plain))(WEIGHTS))


@pytest.mark.optimised
@pytest.mark.parametrize("axis_type", [AxisType.Auto, AxisType.Explicit])
def test_a_sharded_batch_is_never_gathered(axis_type):
    mesh = mesh_of(axis_type)
    with jax.set_mesh(mesh):
        batch = jax.device_put((X, LABELS), NamedSharding(mesh, P("d")))
        step = jax.jit(jax.value_and_grad(ours, (0, 1))).lower(WEIGHTS, *batch).compile()
        got = step(WEIGHTS, *batch)
    assert "all-gather" not in step.as_text()
    assert_close(got, jax.jit(jax.value_and_grad(plain, (0, 1)))(WEIGHTS, X))


def test_export_with_a_symbolic_batch():
    (batch,) = jax.export.symbolic_shape("batch")
    types = [jax.ShapeDtypeStruct((batch, *x.shape[1:]), x.dtype) for x in (X, LABELS)]
    exported = jax.export.export(jax.jit(jax.grad(ours)))(WEIGHTS, *types)
    assert_close(exported.call(WEIGHTS, X, LABELS), jax.jit(jax.grad(plain))(WEIGHTS))


def test_vmap_along_a_later_axis_inside_jit():
    x = normal(3, 3)
    y, pullback = jax.vjp(jax.jit(jax.vmap(nn.relu, 1, 1)), x)
    assert_close((y, *pullback(x)), [np.maximum(x, 0)] * 2)
