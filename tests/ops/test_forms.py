"""The accelerators' forms at their edges, on the CPU."""

import functools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st
from numpy.testing import assert_array_equal

import tfgrads
from tests.support import assert_close, assert_ulps, normal, value_and_vjp
from tfgrads import nn, raw_ops
from tfgrads._forms import GPU, TPU, guarded
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.inspection import chosen
from tfgrads._forms.settings import forced
from tfgrads._ops.nn.pooling.spans import WIDEST

CHIPS = [GPU, TPU]


def in_form(name, f, *args, grad=None):
    with forced(name):
        assert name == REFERENCE or chosen(
            jax.jit(lambda *args: value_and_vjp(f, *args, grad=grad)).lower(*args)
        )
        return value_and_vjp(f, *args, grad=grad)


def awkward(*shape, dtype=np.float32):
    """Many ties, with infinities and NaN, and a channel that is all -inf."""
    values = np.array([-np.inf, -1, 0, 1, 2, np.inf, np.nan], dtype)
    x = np.random.default_rng(shape).choice(values, shape, p=[0.2, 0.2, 0.2, 0.2, 0.1, 0.05, 0.05])
    x[..., 0] = -np.inf
    return x


def whole_numbers(f, x):
    """A gradient whose sums are exact in float32, and not in bfloat16."""
    shape = jax.eval_shape(f, x).shape
    return np.random.default_rng(0).choice(np.float32([1, 1, 3, 256]), shape)


def assert_same(got, want):
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        assert a.dtype == b.dtype
        assert_array_equal(np.float32(a), np.float32(b))


@pytest.mark.optimised
@pytest.mark.parametrize(
    ("size", "stride", "padding", "dtype"),
    [
        (3, 2, "SAME", jnp.bfloat16),
        ([2, 3], [2, 3], "VALID", jnp.bfloat16),
        (2, 2, "VALID", np.float32),
        ([3, 2], [2, 1], [[0, 0], [1, 1], [0, 1], [0, 0]], np.float32),
        (2, 3, "SAME", np.float32),
        (2, 1, "SAME", np.float32),
    ],
)
@pytest.mark.slow
def test_max_pools_keep_the_tie_order_and_round_once(size, stride, padding, dtype):
    f, x = lambda x: nn.max_pool2d(x, size, stride, padding), awkward(3, 8, 9, 9, dtype=dtype)
    grad = whole_numbers(f, x)
    want = in_form(REFERENCE, f, x, grad=grad)
    for name in [*CHIPS, "pallas"]:
        assert_same(in_form(name, f, x, grad=grad), want)
    x[np.isnan(x)] = 2  # Which takes the other branch on a TPU.
    assert_same(*(in_form(name, f, x, grad=grad) for name in (TPU, REFERENCE)))


@pytest.mark.slow
@pytest.mark.parametrize("data_format", ["NDHWC", "NCDHW"])
@pytest.mark.parametrize(("size", "stride"), [(2, 2), (3, 1)])
def test_max_pools_of_volumes_under_vmap(data_format, size, stride):
    f = jax.vmap(lambda x: nn.max_pool3d(x, size, stride, "SAME", data_format))
    x = awkward(2, 1, 4, 4, 4, 4)
    grad = whole_numbers(f, x)
    assert_same(in_form(TPU, f, x, grad=grad), in_form(REFERENCE, f, x, grad=grad))


@pytest.mark.slow
@settings(max_examples=6)
@given(st.integers(5, 14), st.integers(5, 14), st.floats(1, 5), st.floats(1, 5), st.booleans())
def test_fractional_pools_at_any_ratio(height, width, down, across, overlapping):
    widest = max(-(-n // int(n / ratio)) for n, ratio in ((height, down), (width, across)))
    assume(widest + overlapping <= WIDEST)  # Wider regions have no form but the reference.
    key, x = jax.random.key(height), awkward(2, height, width, 4 + height % 2)
    for pool in (nn.fractional_max_pool, nn.fractional_avg_pool):
        f = lambda x, pool=pool: pool(x, [down, across], overlapping=overlapping, key=key)[0]
        grad = whole_numbers(f, x)
        grad[0, 0, 0, 1] = np.inf
        want = in_form(REFERENCE, f, x, grad=grad)
        for name in [*CHIPS, "pallas"]:
            assert_close(in_form(name, f, x, grad=grad), want, 1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(70, 3, 4, 130), (128, 3, 4, 8)])
def test_pallas_covers_partial_blocks_and_either_layout(shape):
    f, x = lambda x: nn.max_pool2d(x, 3, 2, "SAME"), awkward(*shape)
    assert_same(in_form("pallas", f, x), in_form(REFERENCE, f, x))


@pytest.mark.optimised
@pytest.mark.parametrize("name", CHIPS)
@pytest.mark.parametrize("guess", [0, 1000, 1e30, np.nan])
def test_batch_norm_is_accurate_whatever_the_moving_mean(name, guess):
    x, ones = normal(8, 9, 9, 2) + np.float32(1000), np.ones(2, np.float32)
    wide = x.astype(np.float64)
    with forced(name):
        y, mean, variance = nn.fused_batch_norm(x, ones, 0 * ones, guess * ones, ones)
    assert_close(y, (wide - wide.mean((0, 1, 2))) / np.sqrt(wide.var((0, 1, 2)) + 1e-3), 6e-7)
    assert_ulps(mean, wide.mean((0, 1, 2)), 1)
    assert_ulps(variance, wide.var((0, 1, 2), ddof=1), 8)


@pytest.mark.parametrize("name", CHIPS)
def test_batch_norm_takes_the_careful_way_only_when_it_must(name, monkeypatch):
    from tfgrads._ops.nn.channels import Channels
    from tfgrads._ops.nn.fused_batch_norm import forms as batch_forms

    answers = []

    def recorded(is_safe, *rest):
        jax.debug.callback(lambda is_safe: answers.append(bool(is_safe)), is_safe.all())
        return guarded(is_safe, *rest)

    def guess_is_safe(x, guess):
        batch = batch_forms.Batch(Channels(x.shape, 3), 1e-3, None)
        batch_forms._quick_statistics(batch, x, jnp.full(2, guess), name == TPU)
        jax.effects_barrier()
        return answers.pop()

    monkeypatch.setattr(batch_forms, "guarded", recorded)
    x = jnp.asarray(normal(4, 5, 5, 2))
    assert guess_is_safe(x + 1, 0.0) and guess_is_safe(x + 50, 49.0) and guess_is_safe(0 * x, 0.0)
    assert not guess_is_safe(x + 3, 0.0) and not guess_is_safe(x * 1e20, 0.0)


@pytest.mark.optimised
@pytest.mark.parametrize("gap", [0, 19, 21, 59, 61, 200])
def test_cross_entropy_in_one_pass_at_any_loss(gap):
    logits = np.float32([[3.3, 3.3 + gap, 1.7 + gap, -5]])
    f = functools.partial(nn.sparse_softmax_cross_entropy_with_logits, np.int32([0]))
    loss, (grad,) = in_form(TPU, f, logits, grad=np.float32([1e-20]))
    wide = np.exp(logits.astype(np.float64) - logits.max())
    p = wide / wide.sum()
    assert_ulps(loss, -np.log(p[:, 0]), 4)
    assert_ulps(grad[:, :3], np.float32(1e-20) * (p - [1, 0, 0, 0])[:, :3], 5)


@pytest.mark.optimised
@pytest.mark.parametrize("name", CHIPS)
@pytest.mark.parametrize("f", [nn.softmax, nn.log_softmax])
def test_half_precision_softmax_gradients_keep_their_digits(name, f):
    logits = jnp.bfloat16([[30, 0, 1], [0, 0.5, 0.25], [2, 2, -np.inf]])
    grad = jnp.bfloat16([[1, 0, 0], [0, 1, 0], [1, 0.5, 0]])
    want = in_form(REFERENCE, f, np.float32(logits), grad=grad)[1][0]
    assert_ulps(in_form(name, f, logits, grad=grad)[1][0], want, 0.51)


@pytest.mark.parametrize("dtype", [np.float32, jnp.bfloat16])
@pytest.mark.parametrize(("length", "k"), [(64, 1), (333, 5), (1000, 3)])
def test_top_k_by_blocks_keeps_the_order_of_ties(length, k, dtype):
    x = np.round(normal(6, length) * 2).astype(dtype)
    x[1], x[2], x[3] = -np.inf, -0.0, -1
    x[2, [40, 60]], x[3, -1], x[4, 50], x[4, 9] = 0, 0, -np.nan, np.inf
    results = []
    for name in ("blocks", REFERENCE):
        with forced(name):
            lowered = jax.jit(lambda x: tuple(nn.top_k(x, k))).lower(x)
        results.append(lowered.compile()(x))
        assert chosen(lowered) == [name][: name == "blocks"]
    assert_same(*results)


@pytest.mark.optimised
def test_a_compact_gradient_of_an_embedding_does_not_stall():
    table, ids = jnp.zeros((2000, 3), jnp.bfloat16), np.int32([[7] * 400, [1999, 0] * 200])
    _, (grad,) = in_form("compact", lambda table: nn.embedding_lookup(table, ids), table)
    assert_array_equal(np.float32(grad[:, 0]), np.bincount(ids.ravel()))
    with forced("compact"):
        gradient = jax.jit(jax.grad(lambda table, ids: nn.embedding_lookup(table, ids).sum()))
        assert np.isnan(gradient(table, np.int32([3, -1]))).all()


IDS = np.int32([7] * 400 + [1999, 0] * 50)
LOOK_UPS = {
    "gather_nd": lambda table: tfgrads.gather_nd(table, IDS[:, None]),
    "scatter": lambda table: tfgrads.tensor_scatter_nd_add(table, IDS[:, None], table[:500] ** 0),
    "bags": lambda table: tfgrads.sparse.segment_mean(table, IDS, np.arange(500) // 3),
    "crops": lambda table: tfgrads.image.crop_and_resize(
        table.reshape(1, 50, 40, 3), np.float32([[0.1, 0.2, 0.3, 0.25]] * 9), [0] * 9, (3, 3)
    ),
}


@pytest.mark.parametrize("f", LOOK_UPS.values(), ids=LOOK_UPS)
def test_a_few_rows_are_summed_in_float32_without_widening_their_table(f):
    table = normal(2000, 3).astype(jnp.bfloat16)
    grad = np.ones(jax.eval_shape(f, table).shape, np.float32)
    want = in_form(REFERENCE, f, np.float32(table), grad=grad)
    for got, exact in zip(*map(jax.tree.leaves, (in_form(TPU, f, table, grad=grad), want))):
        assert_close(got, exact, 2**-8)
    with forced(TPU):
        lowered = jax.jit(lambda table: value_and_vjp(f, table)).lower(table)
    assert not re.search("<(2000|1x50x40)x3xf32>", lowered.as_text())


@pytest.mark.parametrize("name", CHIPS)
def test_lrn_keeps_a_bad_gradient_to_its_neighbours(name):
    x, grad = normal(1, 2, 2, 9), normal(1, 2, 2, 9, seed=1)
    x[0, 0, 0, 2], grad[0, 1, 1, 7] = np.inf, np.nan
    f = lambda x: raw_ops.LRN(x, depth_radius=1)
    assert_close(in_form(name, f, x, grad=grad), in_form(REFERENCE, f, x, grad=grad))


@pytest.mark.parametrize("f", [nn.gelu, nn.silu])
def test_gated_activations_keep_no_widened_array(f):
    x = jnp.ones((4, 50), jnp.bfloat16)
    kept = jax.tree.leaves(jax.eval_shape(lambda x: jax.vjp(f, x)[1], x))
    assert [y.dtype for y in kept if y.size == x.size] == [x.dtype]
