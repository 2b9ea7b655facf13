"""Matrix products and contractions."""

import collections
import itertools
import re

import hypothesis
import hypothesis.strategies as st
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, PartitionSpec

import tfgrads
from tests.ops.math.same_calls import assert_same_calls, complex_normal
from tests.support import assert_close, assert_ulps, cpu_mesh, normal, value_and_vjp
from tfgrads import linalg, raw_ops


def integers(*shape, seed=0):
    return (normal(*shape, seed=seed) * 40).astype(np.int32)


@pytest.mark.parametrize("make", [complex_normal, pytest.param(integers, marks=pytest.mark.slow)])
def test_functions_match_tensorflow(tf, make):
    def calls(t, a, b):
        flips = [
            {},
            {"transpose_a": True, "adjoint_b": True},
            {"adjoint_a": True, "transpose_b": True},
        ]
        return [
            *(t.matmul(x, b, **flip) for x, flip in itertools.product((a, a[0]), flips)),
            t.linalg.matvec(a, b[0], adjoint_a=True),
            t.linalg.trace(a[:, :2]),
            *(t.tensordot(a, b, axes) for axes in (0, 1, [1, -1], [[2, 1], [0, 1]])),
            t.einsum("bij, kj", a, b),
            t.einsum("...ii->...", a),
            t.einsum("bij,jk,kl->lb", a, b, b, optimize="optimal", name="three"),
            t.raw_ops.Einsum(inputs=[a], equation="1...2->2...121"),
        ]

    assert_same_calls(tf, calls, make(2, 3, 3), make(3, 3))


@pytest.mark.slow
def test_mixed_dtypes_match_tensorflow(tf):
    def calls(t, signed, unsigned, half, single):
        return [
            t.matmul(signed, signed, output_type=np.int32),
            t.matmul(unsigned, unsigned, output_type=np.int32),
            t.matmul(signed, unsigned, output_type=np.int32),
            t.matmul(half, single),
            t.compat.v1.sparse_matmul(half, half, transpose_b=True),
            t.linalg.cross(single, single[::-1]),
        ]

    x = integers(3, 3)
    assert_same_calls(
        tf, calls, *(x.astype(t) for t in (np.int8, np.uint8, jnp.bfloat16, np.float32))
    )


def test_a_float_factor_beside_an_integer_one_has_a_gradient():
    weights = np.int8([[100, 100], [1, -3]])
    y, (grad,) = value_and_vjp(
        lambda x: tfgrads.matmul(x, weights, output_type=np.float32), np.ones((1, 2), jnp.bfloat16)
    )
    assert (y.dtype, y.tolist(), grad.tolist()) == (np.float32, [[101, 97]], [[200, -2]])


@pytest.mark.slow
@hypothesis.settings(max_examples=12)
@hypothesis.given(st.data())
def test_equations_match_tensorflow(tf, data):
    sizes = {"a": [2], "b": [3], "c": [1], "D": [2]}
    terms, shapes = [], []
    for _ in range(data.draw(st.integers(1, 2))):
        labels = data.draw(st.lists(st.sampled_from(list(sizes)), max_size=3))
        labels.insert(data.draw(st.integers(0, len(labels))), "...")
        rest = data.draw(st.sampled_from([[], [3], [2, 1]]))
        terms.append("".join(labels))
        shapes.append([size for label in labels for size in sizes.get(label, rest)])
    used = data.draw(st.permutations(sorted(set("".join(terms)) - {"."})))
    output = data.draw(st.permutations([*used[: data.draw(st.integers(0, len(used)))], "..."]))
    equation = f"{','.join(terms)}->{''.join(output)}"
    inputs = [np.asarray(normal(*shape, seed=i)) for i, shape in enumerate(shapes)]
    assert_same_calls(tf, lambda t, *inputs: [t.einsum(equation, *inputs)], *inputs)


@pytest.mark.optimised
@pytest.mark.parametrize("dtype", [np.float16, jnp.bfloat16])
def test_long_products_do_not_stall(dtype):
    def products(x):
        return (
            tfgrads.matmul(x, x.T),
            linalg.matvec(x[None], x[0]),
            tfgrads.einsum("ij,ij->i", x, x),
        )

    for product in jax.jit(products)(np.ones((2, 10_000), dtype)):
        assert_ulps(product, 10_000, 0.5)


def _network(xp, total, mean):
    def loss(x, w):
        hidden = xp.matmul(x, w)
        scores = xp.einsum("bqd,bkd->bqk", hidden, x)
        return mean(total(xp.matmul(scores, x), 1) ** 2) + mean(xp.matmul(x[0], w) ** 2)

    return jax.jit(jax.value_and_grad(loss, (0, 1)))


OURS = _network(tfgrads, tfgrads.reduce_sum, tfgrads.reduce_mean)


@pytest.mark.optimised
@pytest.mark.parametrize("dtype", [np.float32, pytest.param(jnp.bfloat16, marks=pytest.mark.slow)])
def test_hot_ops_compile_as_jax_numpy_does(dtype):
    def instructions(step):
        text = (
            step.lower(normal(4, 5, 8, dtype=dtype), normal(8, 8, dtype=dtype)).compile().as_text()
        )
        return collections.Counter(re.findall(r"= (\w+\[[\d,]*\])\S* ([\w-]+)\(", text))

    assert instructions(OURS) == instructions(_network(jnp, jnp.sum, jnp.mean)) != {}


@pytest.mark.slow
def test_the_batch_axis_may_be_sharded_or_symbolic():
    def loss(x, w):
        hidden = tfgrads.tensordot(tfgrads.matmul(x, w), w, 1)
        return tfgrads.reduce_mean(tfgrads.einsum("bqd,bkd->bqk", hidden, x) ** 2)

    x, w, step = normal(4, 2, 3), normal(3, 3), jax.jit(jax.value_and_grad(loss, (0, 1)))
    want = step(x, w)
    batch = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 2, 3"), np.float32)
    assert_close(jax.export.export(step)(batch, w).call(x, w), want)
    with jax.set_mesh(cpu_mesh((2,), ("batch",), (AxisType.Explicit,))):
        assert_close(step(jax.device_put(x, PartitionSpec("batch")), w), want)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: tfgrads.matmul(x, x), ValueError, r"a \(2, 3\) must have as many columns as b"),
        (lambda x: tfgrads.matmul(x, x[0]), ValueError, "b must have rank 2 or more"),
        (lambda x: tfgrads.matmul(x, np.float16(x.T)), TypeError, "b must have the dtype of a"),
        (lambda x: tfgrads.matmul(x, x, True, adjoint_a=True), ValueError, "not both"),
        (lambda x: tfgrads.matmul(x[:, None], x.T[..., None]), ValueError, "batch axes"),
        (lambda x: raw_ops.BatchMatMul(x[None], x.T), ValueError, "with the batch axes of x"),
        (lambda x: raw_ops.BatchMatMulV3(x * 1j, x.T, Tout=x.dtype), TypeError, "complex output"),
        (lambda x: linalg.cross(x.T, x.T), ValueError, "ending in 3"),
        (lambda x: tfgrads.einsum("ij,ij", x, x[:1]), ValueError, "must have size 2 at 'i'"),
        (lambda x: tfgrads.einsum("ijk", x), ValueError, "'ijk', must have rank 3"),
        (lambda x: tfgrads.einsum("ij,jk", x), ValueError, "needs 2 inputs, got 1"),
        (lambda x: tfgrads.einsum("ij->k", x), ValueError, "must label an input"),
        (lambda x: tfgrads.einsum("ij->ii", x), ValueError, "must not repeat"),
        (lambda x: tfgrads.einsum("i..->i", x), ValueError, "may hold one"),
        (lambda x: tfgrads.einsum("i...->i", x), ValueError, "the output needs a"),
        (lambda x: tfgrads.einsum("i1", x), ValueError, "equation must look like"),
        (lambda x: tfgrads.einsum("ij", x, fast=True), ValueError, "keyword argument"),
        (lambda x: raw_ops.Einsum([x], equation="ij"), ValueError, "with one '->'"),
        (lambda x: tfgrads.tensordot(x, x, 1), ValueError, "must have the sizes of axes"),
        (lambda x: tfgrads.tensordot(x, x, 3), ValueError, "must not exceed the rank"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(normal(2, 3))
