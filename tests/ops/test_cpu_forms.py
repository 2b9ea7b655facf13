"""The forms that spare XLA its slow ways on a CPU, at sizes that choose them and at their edges."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tfgrads
from tests.support import assert_close, assert_ulps, normal, value_and_vjp
from tfgrads import image, linalg, nn, raw_ops
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.inspection import chosen
from tfgrads._forms.settings import forced
from tfgrads._native import library

pytestmark = pytest.mark.skipif(
    jax.default_backend() != "cpu" or not library.instruction_sets(), reason="needs the kernels"
)
RNG = np.random.default_rng
SPECIAL = np.float32([-np.inf, -1, -0.0, 0, 1, np.inf, np.nan, -np.nan])


def both_ways(f, *args):
    """The results as users get them, which must be by a form, and the reference's."""
    lowered = jax.jit(f).lower(*args)
    assert chosen(lowered)
    with forced(REFERENCE):
        want = jax.jit(f)(*args)
    return lowered.compile()(*args), want


def assert_same(f, *args):
    jax.tree.map(assert_array_equal, *both_ways(f, *args))


def with_gradient(f):
    return lambda *args: value_and_vjp(f, *args)


def with_ties(*shape):
    """Some rows hold special values, and the others none."""
    x = np.round(normal(*shape) * 2)
    x[::2] = np.where(
        RNG(0).random(x[::2].shape) < 0.3, RNG(1).choice(SPECIAL, x[::2].shape), x[::2]
    )
    x[1] = RNG(2).choice(SPECIAL[2:4], x[1].shape)
    return x


def any_floats(count, seed=0):
    x = RNG(seed).integers(0, 2**32, count, np.uint32).view(np.float32)
    return x[np.isfinite(x) & (np.abs(x) > 1e-18)]


@pytest.mark.optimised
@pytest.mark.parametrize("name", ["sin", "cos", "tan", "atan", "asin", "acos"])
def test_angles_are_rounded_well_at_any_size(name):
    near_zeros = np.float32(np.arange(1, 2000) * np.pi / 2)
    x = np.concatenate(
        [any_floats(20_000), normal(5000), near_zeros, np.float32([16367173 * 2.0**72])]
    )
    x = x[np.abs(x) <= 1] if name in ("asin", "acos") else x
    exact = getattr(np, name)(np.float64(x))
    assert_ulps(both_ways(getattr(tfgrads.math, name), x)[0], exact, 0.6)
    got, want = both_ways(getattr(tfgrads.math, name), np.tile(SPECIAL, 256))
    assert_close(got, want, 1e-7)
    assert_array_equal(np.signbit(got[2:4]), np.signbit(want[2:4]))


@pytest.mark.optimised
def test_atan2_in_every_quadrant_and_on_the_axes():
    y, x = (np.tile(side.ravel(), 16) for side in np.meshgrid(SPECIAL[:7], SPECIAL[:7]))
    y, x = np.concatenate([y, normal(4000)]), np.concatenate([x, normal(4000, seed=1)])
    got, exact = both_ways(tfgrads.atan2, y, x)[0], np.arctan2(np.float64(y), x)
    assert_ulps(got, exact, 0.6)
    assert_array_equal(np.signbit(got[exact == 0]), np.signbit(exact[exact == 0]))


@pytest.mark.parametrize("direction", ["ASCENDING", "DESCENDING"])
@pytest.mark.parametrize(("axis", "dtype"), [(0, np.float32), (1, jnp.bfloat16)])
def test_sorting_keeps_ties_in_order(direction, axis, dtype):
    x = with_ties(30, 140).astype(dtype)
    assert_same(lambda x: tfgrads.argsort(x, axis, direction), x)
    sort = functools.partial(tfgrads.sort, axis=axis, direction=direction)
    assert_same(lambda x: jax.tree.map(jnp.float32, (sort(x), value_and_vjp(sort, x))), x)


def test_a_sort_is_differentiated_twice_after_vmap():
    def curvature(sort):
        each = jax.jit(jax.vmap(lambda x: sort(x, axis=0) ** 3, 1, 1))
        slope = jax.grad(lambda x: (each(x) * normal(*x.shape, seed=1)).sum())
        return jax.grad(lambda x: (slope(x) ** 2).sum())(normal(5, 5, 5))

    assert_close(curvature(tfgrads.sort), curvature(jnp.sort))


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.uint32])
def test_sorting_integers_over_their_whole_range(dtype):
    ends = np.iinfo(dtype)
    x = RNG(0).choice(np.array([ends.min, ends.max, ends.max // 2, 0, 1], dtype), (3, 1000))
    assert_same(lambda x: [tfgrads.argsort(x, 1, way) for way in ("ASCENDING", "DESCENDING")], x)


@pytest.mark.parametrize("find", [tfgrads.argmax, tfgrads.argmin])
@pytest.mark.parametrize("axis", [0, 1])
def test_the_first_extreme_or_nan_is_found(find, axis):
    x = with_ties(140, 140)
    assert_same(jax.vmap(lambda x: find(x, axis)), np.stack([x, x.T]))


def test_selecting_by_rank():
    x = with_ties(30, 140)
    assert_same(lambda x: [raw_ops.NthElement(x, 9, reverse=r) for r in (False, True)], x)
    assert_same(lambda x: [nn.approx_min_k(x, 7, 0).values, nn.approx_max_k(x, 7).values], x)


@pytest.mark.parametrize(
    "x",
    [with_ties(4, 200).ravel(), RNG(0).integers(-300, 300, 900, np.int32) << 20],
    ids=["floats", "integers"],
)
def test_hashing_finds_the_distinct_entries(x):
    assert_same(lambda x: tfgrads.unique_with_counts(x, size=len(x)), x)


SUMMARIES = {
    "norm": lambda x: tfgrads.norm(x, axis=1),
    "l2_normalize": lambda x: nn.l2_normalize(x, 1),
    "clip_by_norm": lambda x: tfgrads.clip_by_norm(x, 2.0),
    "logsumexp": lambda x: tfgrads.reduce_logsumexp(x, 1),
    "variance": lambda x: tfgrads.math.reduce_variance(x, 0),
    "mean": lambda x: nn.moments(x, [1])[0],
    "cumulative_logsumexp": lambda x: tfgrads.math.cumulative_logsumexp(x, 0, True, True),
    "standardization": lambda x: image.per_image_standardization(x.reshape(2, 16, 32, 4)),
    "contrast": lambda x: image.adjust_contrast(x.reshape(2, 16, 32, 4), 3.0),
}


@pytest.mark.slow
@pytest.mark.optimised
@pytest.mark.parametrize("name", SUMMARIES)
def test_a_quick_summary_gives_way_on_extreme_input(name):
    x, f = normal(8, 512), jax.jit(with_gradient(SUMMARIES[name]))
    holed, spoiled = x.copy(), x.copy()
    holed[0], holed[1, ::2], spoiled[2, 3] = 0, -np.inf, np.nan
    assert chosen(f.lower(x))
    for given in (x, 1e30 * x, 1e-30 * x, 1e4 + x, 40 * x, x - 6.7, holed, spoiled):
        with forced(REFERENCE):
            want = f(given)
        assert_close(f(given), want, 2e-6)


@pytest.mark.parametrize("scan", [tfgrads.cumsum, tfgrads.math.cumprod])
def test_scans_by_pairs(scan):
    x = 1 + normal(9, 500) / 8
    assert_close(*both_ways(with_gradient(lambda x: scan(x, 0, True, True)), x))


@pytest.mark.parametrize("hole", [1, 0, np.inf])
def test_a_segments_product_is_divided_only_if_it_can_be(hole):
    x, ids = 1 + normal(16, 200) / 8, np.int32([0, 3, -1, 3] * 4)
    x[1, 0] = hole
    assert_close(
        *both_ways(with_gradient(lambda x: tfgrads.math.unsorted_segment_prod(x, ids, 4)), x)
    )


@pytest.mark.parametrize("dtype", [np.float32, jnp.bfloat16])
def test_many_small_products_and_their_derivatives(dtype):
    a, b = normal(2, 40, 4, 3).astype(dtype), normal(2, 40, 5, 3).astype(dtype)
    f = with_gradient(lambda a, b: tfgrads.matmul(a, b, transpose_b=True))
    assert_close(*both_ways(f, a, b), 1e-6 if dtype == np.float32 else 1e-2)


SOLVERS = {
    "solve": lambda a: linalg.solve(a, a[..., :2] + 1, adjoint=True),
    "inv": linalg.inv,
    "det": linalg.det,
    "lu": lambda a: linalg.lu(a)[0],
    "triangular_solve": lambda a: linalg.triangular_solve(a, a[..., :2], lower=False),
    "cholesky": lambda a: linalg.cholesky(a @ a.mT - 1),
}


@pytest.mark.parametrize("size", [3, pytest.param(4, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SOLVERS)
def test_small_matrices_side_by_side(name, size):
    """Each needs its own pivots, and those that fail spoil no other."""
    a = 4 * np.stack([RNG(i).permutation(np.eye(size, dtype=np.float32)) for i in range(64)])
    a += 1 + normal(64, size, size) / 8
    a[0], a[1, :, 0], a[2, 0, 1] = 0, 0, np.nan
    assert_close(*both_ways(with_gradient(SOLVERS[name]), a), 1e-4)


def test_a_batch_of_solves_waits_for_the_forward_pass():
    """Two batches in LAPACK at once would leave a pool of two threads with none to run them."""
    a = normal(2, 9, 9)
    for solve in (linalg.solve, linalg.triangular_solve):
        gradient = jax.grad(lambda a, solve=solve: solve(a, a).sum())
        assert "waiting" in chosen(jax.jit(gradient).lower(a))


@pytest.mark.parametrize("is_partitionable", [True, False])
def test_keyed_draws_are_jaxs_own(is_partitionable):
    key, logits, random = jax.random.key(7), normal(33, 150), tfgrads.random
    with jax.threefry_partitionable(is_partitionable):
        assert_same(lambda key: random.uniform((3, 41, 19), key=key), key)
        assert_same(lambda key: random.shuffle(np.arange(3000), key=key), key)
        assert_same(lambda key: random.categorical(logits, 2, key=key), key)
        keys = jax.random.split(key, 2)
        assert_same(jax.vmap(lambda key: nn.dropout(logits, 0.5, key=key)), keys)


@pytest.mark.parametrize("sigma", [0.0, 0.5])
@pytest.mark.parametrize(("spread", "least"), [(1, -np.inf), (1, 0.97), (1e-3, -np.inf)])
def test_suppression_looks_past_its_shortlist_if_it_must(sigma, spread, least):
    corners = spread * RNG(0).random((300, 2), np.float32)
    boxes = np.concatenate([corners, corners + 0.3], 1)
    boxes[-1] += 5
    scores = np.round(RNG(1).random(300, np.float32), 2)
    scores[-1], scores[5] = 0.01, np.nan
    suppress = image.non_max_suppression_with_scores
    assert_same(lambda *x: suppress(*x, 8, 0.5, least, sigma, size=8)[0], boxes, scores)
    if not sigma:
        overlaps = np.abs(corners[:, :1] - corners[:, 0]) < 0.02
        by_table = functools.partial(image.non_max_suppression_overlaps, size=8)
        assert_same(lambda *x: by_table(*x, 8, 0.5, least), np.float32(overlaps), scores)


@pytest.mark.parametrize("last_image", [1, 2])
def test_crops_send_their_gradient_back_box_by_box(last_image):
    boxes, images = 1.2 * RNG(0).random((64, 4), np.float32), np.int32([0] * 63 + [last_image])

    def gradient(grads, images):
        return raw_ops.CropAndResizeGradImage(grads, boxes, images, (2, 9, 9, 64), T=np.float32)

    assert_close(*both_ways(gradient, normal(64, 8, 8, 64), images))


@pytest.mark.parametrize("shift", [0, 0.5])
def test_a_kernels_taps_serve_only_a_whole_resize(shift):
    x, scale = normal(2, 64, 64, 8), np.float32([25, 130]) / np.float32(64)
    x[0, 5, 5, 0] = np.inf

    def resize(x, scale):
        return raw_ops.ScaleAndTranslate(x, (25, 130), scale, np.float32([0, shift]))

    assert_close(*both_ways(lambda x, s: value_and_vjp(lambda x: resize(x, s), x), x, scale))


@pytest.mark.parametrize(("side", "is_sorted"), [(50, False), (50, True), (2**30, False)])
def test_entries_are_ordered_whatever_their_range(side, is_sorted):
    indices = RNG(0).integers(0, side, (900, 3), np.int32)
    indices = indices[np.lexsort(indices.T[::-1])] if is_sorted else indices
    assert_same(lambda *x: raw_ops.SparseReorder(*x, (side,) * 3), indices, normal(900))


def test_an_inverse_transform_of_several_axes_at_once():
    spectrum = normal(3, 6, 5) + 1j * normal(3, 6, 5, seed=1)
    assert_close(*both_ways(tfgrads.signal.irfft2d, spectrum))


def test_a_traced_permutation_is_checked():
    invert = jax.jit(tfgrads.math.invert_permutation)
    assert invert(np.int32([2, 0, 1])).tolist() == [1, 2, 0]
    for bad in ([2, 0, 0], [3, 0, 1], [-1, 0, 1]):
        assert invert(np.int32(bad)).tolist() == [-1] * 3


@pytest.mark.parametrize("shifts", [(3, -2), (0, 41), (40, 1, -100), (-1, 83, 7)])
def test_a_roll_by_blocks_is_numpys_and_its_gradient_rolls_back(shifts):
    x, axes = normal(40, 41, 43), (0, 1, -1)[: len(shifts)]
    roll = functools.partial(tfgrads.roll, shift=shifts, axis=axes)
    assert_same(roll, x)
    rolled, pull_back = jax.vjp(roll, x)
    assert_array_equal(rolled, np.roll(x, shifts, axes))
    assert_array_equal(pull_back(rolled)[0], x)


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
@pytest.mark.parametrize(("down", "across"), [(2, 2), (1, 3), (4, 3)])
def test_nearest_neighbours_by_whole_factors_are_repeats(down, across, dtype):
    x = jnp.round(normal(3, 17, 19, 24) * 4).astype(dtype)
    resize = functools.partial(image.resize, size=(17 * down, 19 * across), method="nearest")
    assert_same(resize, x)
    resized, pull_back = jax.vjp(resize, x)
    assert_array_equal(resized, x.repeat(down, 1).repeat(across, 2))
    assert_array_equal(pull_back(resized)[0], x * down * across)


@pytest.mark.parametrize("dtype", [np.float32, jnp.bfloat16, np.int8, np.int32, np.uint32])
def test_long_rows_are_sorted_by_their_digits(dtype):
    if jnp.issubdtype(dtype, jnp.floating):
        x = np.stack([with_ties(4, 600).ravel(), any_floats(4000)[:2400]]).astype(dtype)
    else:
        ends = np.iinfo(dtype)
        x = RNG(0).integers(ends.min, ends.max, (3, 2400), dtype, endpoint=True)
        x[0, ::3], x[0, 1::3], x[1] = ends.min, ends.max, 7

    def orders(x):
        return [tfgrads.argsort(x.T, 0, way) for way in ("ASCENDING", "DESCENDING")]

    assert "radix" in chosen(jax.jit(orders).lower(x))
    assert_same(orders, x)
    assert_same(jax.vmap(orders), x)


def test_long_rows_of_64_bits_are_sorted_by_their_digits():
    with jax.enable_x64(True):
        assert_same(tfgrads.argsort, RNG(0).integers(-(2**63), 2**63, 2400))
        assert_same(tfgrads.argsort, np.float64(with_ties(4, 600).ravel()) * 1e200)


@pytest.mark.parametrize("size", [1, 900, 3000])
@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_true_flags_are_found_in_one_pass(share, size):
    x = normal(30, 100) * (RNG(1).random((30, 100)) < share)
    assert_same(lambda x: tfgrads.where(x, size=size), x)
    assert_same(with_gradient(lambda x: tfgrads.boolean_mask(x, x != 0, size=size)), x)


def many_entries(seed, count, is_sorted, side=60):
    """With duplicates, and padding at the end."""
    indices = RNG(seed).integers(0, side, (count, 2), np.int32)
    indices = indices[np.lexsort(indices.T[::-1])] if is_sorted else indices
    indices[-5:] = side
    return tfgrads.SparseTensor(indices, normal(count, seed=seed), (side, side))


@pytest.mark.parametrize(("is_sorted", "side"), [(True, 60), (False, 60), (True, 2**30)])
def test_entries_are_merged_if_they_are_in_order(is_sorted, side):
    def results(a, b):
        found = tfgrads.sparse.add(a, b), tfgrads.sparse.maximum(b, a), tfgrads.sparse.transpose(b)
        return [(x.indices, x.values) for x in found]

    assert_same(results, many_entries(0, 300, True, side), many_entries(1, 2500, is_sorted, side))


@pytest.mark.optimised
def test_scalar_loops_are_compiled_whole():
    """Otherwise they would be far slower than the steps that they replace."""
    a, b = many_entries(0, 3000, True), many_entries(1, 3000, True)

    def run(a, b):
        return tfgrads.sparse.add(a, b).values, tfgrads.where(a.values, size=100)

    assert jax.jit(run).lower(a, b).compile().as_text().count("xla_cpu_small_call") == 3


@pytest.mark.parametrize("data_format", ["NDHWC", "NCDHW"])
@pytest.mark.parametrize("window", [(3, 2, "SAME"), (2, 2, "VALID"), ((5, 1, 2), 1, "SAME")])
def test_a_volume_is_pooled_plane_by_plane(window, data_format):
    x = with_ties(4, 7, 6, 5, 8)
    x[3] = -np.inf
    assert_same(with_gradient(lambda x: nn.max_pool3d(x, *window, data_format)), x)


@pytest.mark.parametrize("data_format", ["NDHWC", "NCDHW"])
@pytest.mark.parametrize("window", [(3, 2, "SAME"), (3, 2, "VALID"), ((5, 1, 2), 1, "SAME")])
def test_overlapping_windows_are_averaged_plane_by_plane(window, data_format):
    average = with_gradient(lambda x: nn.avg_pool3d(x, *window, data_format))
    assert_close(*both_ways(average, normal(4, 7, 6, 5, 8)))


@pytest.mark.parametrize(
    "pool, stride", [(nn.avg_pool3d, 2), (nn.avg_pool3d, 1), (nn.max_pool3d, 1)]
)
def test_a_volume_is_left_to_xla_where_one_pass_is_quicker(pool, stride):
    step = jax.jit(with_gradient(lambda x: pool(x, 2, stride, "VALID")))
    assert not chosen(step.lower(normal(4, 7, 6, 5, 8)))


@pytest.mark.parametrize("bad", [None, "index", "id"])
def test_rows_are_looked_up_and_summed_in_blocks(bad):
    indices, ids = RNG(0).integers(0, 50, 3001), np.sort(RNG(1).integers(0, 900, 3001))
    indices[7], ids[-1] = 50 if bad == "index" else 3, 900 if bad == "id" else 899

    def run(table, indices, ids):
        return value_and_vjp(lambda x: tfgrads.sparse.segment_mean(x, indices, ids, 900), table)

    assert_close(*both_ways(run, normal(50, 40), indices, ids))


@pytest.mark.parametrize(("overlap", "least"), [(0.5, 0.0), (0.0, -np.inf), (0.5, 0.999)])
def test_combined_suppression_keeps_to_the_best_scores_while_they_suffice(overlap, least):
    corners = RNG(0).random((2, 300, 1, 2), np.float32) / 4
    boxes = np.concatenate([corners, corners + 0.1 + 0.6 * (overlap == 0)], -1)
    scores = np.round(RNG(1).random((2, 300, 4), np.float32), 3)
    scores[0, :9] = np.nan

    def run(*arrays):
        return image.combined_non_max_suppression(*arrays, 6, 10, overlap, least)

    assert_same(run, boxes, scores)


@pytest.mark.parametrize("bands", [1, 4])
def test_a_narrow_band_is_solved_row_by_row(bands):
    matrix = normal(3, 1, bands, 90) / 4
    matrix[..., 0, :] += 2
    assert_close(
        *both_ways(with_gradient(linalg.banded_triangular_solve), matrix, normal(2, 90, 3))
    )


@pytest.mark.optimised
def test_inverse_roots_keep_their_signs_and_digits():
    x = np.abs(any_floats(5000))
    assert_ulps(jax.jit(tfgrads.math.rsqrt)(x), np.float64(x) ** -0.5, 1.5)
    want = np.float32([np.nan, np.nan, -np.inf, np.inf, 1, 0, np.nan, np.nan])
    assert_array_equal(jax.jit(tfgrads.math.rsqrt)(SPECIAL), want)
