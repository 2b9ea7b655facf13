import functools
import itertools

import hypothesis
import hypothesis.strategies as st
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.ops.image.support import assert_all_match, assert_same_values, random_bytes
from tests.support import assert_close, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import image, raw_ops
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.settings import forced
from tfgrads._ops.image import resize
from tfgrads.compat import v1

FLAGS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
METHODS = [value for name, value in vars(image.ResizeMethod).items() if name.isupper()]


def op(name, **arguments):
    return lambda library, x: getattr(library.raw_ops, name)(images=x, **arguments)


def row(*values):
    return np.float32(values).reshape(1, 1, -1, 1)


@pytest.mark.parametrize(
    ("function", "x", "y", "gradient"),
    [
        (image.resize, [0, 1, 2, 3], [0.5, 2.5], [0.5, 0.5, 1, 1]),
        (v1.image.resize_bilinear, [0, 1], [0, 0.5, 1, 1], [2, 8]),
        (
            functools.partial(v1.image.resize, align_corners=True),
            [0, 1],
            [0, 1 / 3, 2 / 3, 1],
            [10 / 3, 20 / 3],
        ),
        (v1.image.resize_nearest_neighbor, [0, 1, 2, 3], [0, 2], [1, 0, 2, 0]),
    ],
)
def test_where_jax_image_resize_differs(function, x, y, gradient):
    grad = row(*range(1, len(y) + 1))
    got = value_and_vjp(lambda x: function(x, [1, len(y)]), row(*x), grad=grad)
    assert_close(got, (row(*y), row(*gradient)))


@pytest.mark.optimised
@pytest.mark.parametrize("name", ["Bilinear", "Bicubic", "NearestNeighbor", "Area"])
def test_taps_are_tensorflows_at_many_sizes(tf, name):
    method = getattr(resize, "_nearest" if name == "NearestNeighbor" else f"_{name.lower()}")
    sizes = [1, 2, 3, 6, 7, 14, 26, 41, 82, 299]
    for old, new, flags in itertools.product(sizes, sizes, FLAGS[: 2 if name == "Area" else 3]):
        identity = np.eye(old, dtype=np.float32)[None, None]
        want = op(f"Resize{name}", size=[1, new], **flags)(tf, identity).numpy()[0, 0]
        pixels, weights = method(
            *resize._axes([old], [new], **{"align_corners": False} | flags)
        ).table()
        got = np.zeros((new, old))
        np.add.at(got, (np.arange(new), pixels), weights)
        np.testing.assert_allclose(got, want, rtol=0, atol=5e-7, err_msg=f"{old} {new} {flags}")


@pytest.mark.slow
@hypothesis.settings(max_examples=4)
@hypothesis.given(sizes=st.tuples(*[st.integers(1, 40)] * 4), flags=st.sampled_from(FLAGS))
def test_any_sizes(tf, sizes, flags):
    x = normal(2, *sizes[:2], 3)
    names = ("ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor")
    assert_all_match(tf, [(op(name, size=sizes[2:], **flags), x) for name in names])


@pytest.mark.optimised
@pytest.mark.slow
@pytest.mark.parametrize("kernel_type", ["lanczos1", "Gaussian", "box"])
def test_kernels_with_sharp_ends_at_traced_scales(tf, kernel_type):
    placements = [
        ([2 / 3, 1.5], [0, 0], True),
        ([0.4, 1], [1, -2.5], False),
        ([3, 0.3], [-7, 1], True),
    ]

    def function(library, x, scales, translations):
        return [
            library.raw_ops.ScaleAndTranslate(
                images=x,
                size=[14, 18],
                scale=scales[i],
                translation=translations[i],
                kernel_type=kernel_type,
                antialias=antialias,
            )
            for i, (_, _, antialias) in enumerate(placements)
        ]

    scales, translations = (np.float32([p[i] for p in placements]) for i in (0, 1))
    assert_same_values(tf, function, normal(1, 21, 12, 2), scales, translations, tolerance=1e-5)


@pytest.mark.slow
def test_every_method_of_resize(tf):
    def function(library, x):
        plain = [library.image.resize(x, [6, 10], m) for m in ("bilinear", "bicubic", "lanczos3")]
        return plain + [library.image.resize(x, [6, 10], m, antialias=True) for m in METHODS]

    assert_same_values(tf, function, random_bytes(9, 6, 3), tolerance=1e-5)


@pytest.mark.slow
def test_aspect_ratio_and_version_1(tf):
    def function(library, x):
        old = library.compat.v1.image
        return [
            library.image.resize(x, [5, 100], "nearest", preserve_aspect_ratio=True),
            library.image.resize(x, np.int32([100, 7]), "nearest", True),
            old.resize_images(x, [10, 5]),
            old.resize(x[0], [4, 4], "nearest", preserve_aspect_ratio=True),
            *(old.resize(x, [4, 7], method, align_corners=True) for method in range(4)),
            old.resize_bicubic(x, [3, 3], half_pixel_centers=True),
            old.resize_area(x, [3, 3], True),
        ]

    assert_same_values(tf, function, random_bytes(2, 10, 5, 1))
    for ours, theirs in ((image, tf.image), (v1.image, tf.compat.v1.image)):
        listed = [
            {n: v for n, v in vars(m.ResizeMethod).items() if n.isupper()} for m in (ours, theirs)
        ]
        assert listed[0] == listed[1]


def test_dtypes(tf):
    def function(library, half, integers):
        return [
            library.image.resize(half, [3, 5]),
            library.image.resize(half, [3, 5], "nearest"),
            library.raw_ops.ResizeNearestNeighborGrad(grads=integers, size=[2, 1]),
        ]

    integers = random_bytes(1, 5, 20, 2).astype(np.int32)
    assert_same_values(tf, function, normal(4, 4, 2, dtype=np.float16), integers)
    mask = np.eye(2, dtype=bool)[..., None]
    assert_close(image.resize(mask, [4, 2], "nearest"), mask.repeat(2, axis=0))


@pytest.mark.slow
def test_float64_stays_float64(tf, x64):
    x = row(1, 1).astype(np.float64) + 1e-12
    assert tf.image.resize(x, [1, 1]).dtype == tf.float32
    for method in ("bilinear", "area", "gaussian"):
        assert abs(image.resize(x, [1, 1], method).item() - x.max()) < 1e-15
    assert image.resize(row(1, 2), [1, 1], "gaussian").dtype == np.float32
    assert raw_ops.ResizeBilinearGrad(row(1), x).dtype == np.float64


@pytest.mark.optimised
def test_a_flat_image_stays_exactly_flat():
    assert (image.resize(np.full((7, 11, 1), 255, np.uint8), [23, 29]) == 255).all()


@pytest.mark.parametrize(
    ("method", "old", "new"),
    [
        ("bilinear", 9, 27),
        ("bicubic", 12, 17),
        ("area", 100, 5),
    ],
)
def test_nan_and_infinity_reach_only_the_pixels_that_they_are_taps_of(method, old, new):
    def spoiled(size):
        x = np.ones((3, size), np.float32)
        x[0, 0], x[1, size // 2], x[2, -2:] = np.nan, np.inf, [np.inf, -np.inf]
        return x

    def product(matrix, x):
        with np.errstate(invalid="ignore"):
            return np.where(matrix != 0, matrix * x[:, None], 0).sum(axis=-1)

    def function(x):
        return jax.vmap(lambda x: image.resize(x[None, :, None], [1, new], method)[0, :, 0])(x)

    matrix = np.asarray(jax.jit(function)(np.eye(old, dtype=np.float32))).T
    y, (gradient,) = value_and_vjp(function, spoiled(old), grad=spoiled(new))
    assert_close([y, gradient], [product(matrix, spoiled(old)), product(matrix.T, spoiled(new))])
    assert np.isfinite(y).mean() > 0.5


def test_bilinear_keeps_an_infinity_that_tensorflow_makes_nan(tf):
    x = row(np.inf, 1)
    assert np.isnan(tf.image.resize(x, [1, 4]).numpy().ravel()[:3]).all()
    assert image.resize(x, [1, 4]).ravel().tolist() == [np.inf, np.inf, np.inf, 1]


def test_every_form_keeps_nan_and_infinity_to_their_taps(path):
    x = normal(2, 5, 9, 2)
    x[0, 1, 2, 0], x[1, 4, 4, 1] = np.nan, -np.inf

    def run():
        return value_and_vjp(
            lambda x: image.resize(x, [8, 4], "bicubic"), x, grad=normal(2, 8, 4, 2)
        )

    got = run()
    with forced(REFERENCE):
        assert_close(got, run())


@pytest.mark.optimised
def test_on_a_cpu_the_first_pass_is_stored_rather_than_repeated():
    x = jax.device_put(normal(16, 16, 8), jax.devices("cpu")[0])
    compiled = jax.jit(lambda x: image.resize(x, [32, 32], "bicubic")).lower(x).compile()
    assert compiled.memory_analysis().temp_size_in_bytes >= 16 * 32 * 8 * 4


@pytest.mark.optimised
def test_long_half_precision_sums_do_not_stall(tf):
    ones = np.ones((1, 100, 100, 1), np.float16)
    assert tf.raw_ops.ResizeNearestNeighborGrad(grads=ones, size=[1, 1]).numpy().item() == 2048
    assert raw_ops.ResizeNearestNeighborGrad(ones, [1, 1]).item() == 10_000


@pytest.mark.slow
def test_gradients_that_tensorflow_lacks(tf):
    half, grad = normal(1, 4, 4, 1, dtype=np.float16), normal(1, 3, 3, 1)
    bicubic, area = op("ResizeBicubic", size=[3, 3]), op("ResizeArea", size=[3, 3])
    assert not tf_value_and_vjp(tf, functools.partial(bicubic, tf), half, grad=grad)[1][0].any()
    with pytest.raises(LookupError):
        tf_value_and_vjp(tf, functools.partial(area, tf), half, grad=grad)
    for function in (bicubic, area):
        _, (gradient,) = value_and_vjp(functools.partial(function, tfgrads), half, grad=grad)
        np.testing.assert_allclose(gradient.sum(), grad.sum(), atol=0.01)


@pytest.mark.slow
def test_scale_and_translation_have_their_true_derivatives(tf, x64):
    x, weights = normal(1, 6, 5, 2, dtype=np.float64), normal(1, 4, 7, 2, dtype=np.float64)
    placement, direction = np.array([[0.71, 1.43], [0.13, -0.21]]), normal(2, 2, dtype=np.float64)

    def theirs(p):
        return op("ScaleAndTranslate", size=[4, 7], scale=p[0], translation=p[1])(tf, np.float32(x))

    assert not tf_value_and_vjp(tf, theirs, np.float32(placement), grad=weights)[1][0].any()

    def slope(p):
        loss = lambda x, p: jnp.sum(weights * jnp.sin(raw_ops.ScaleAndTranslate(x, [4, 7], *p)))
        value, (x_grad, p_grad) = jax.value_and_grad(loss, (0, 1))(x, p)
        return jnp.vdot(x_grad, x) + p_grad.sum(), (value, p_grad)

    run = jax.jit(jax.value_and_grad(slope, has_aux=True))
    (_, (_, first)), second = run(placement)
    up, down = (run(placement + step * direction)[0] for step in (1e-6, -1e-6))
    numerical = np.array([up[1][0] - down[1][0], up[0] - down[0]]) / 2e-6
    np.testing.assert_allclose([np.vdot(d, direction) for d in (first, second)], numerical, 1e-6)


def test_a_traced_scale_that_is_not_positive_gives_nan():
    run = jax.jit(lambda scale: raw_ops.ScaleAndTranslate(row(1, 2), [1, 2], scale, [0, 0]))
    for scale in ([1, 0], [-1, 1], [np.nan, 1]):
        assert np.isnan(run(np.float32(scale))).all()


X = np.ones((1, 4, 4, 1), np.float32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: image.resize(X[0, 0], [2, 2]), r"resize: images must have rank 3 or 4, got"),
        (
            lambda: image.resize(X, [2]),
            r"size must have 2 entries, a height and a width, got \[2\]",
        ),
        (lambda: image.resize(X, [2.5, 2]), "each entry of size must be an integer"),
        (lambda: image.resize(X, [0, 2]), "each entry of size must be at least 1"),
        (lambda: image.resize(X[:, :0], [2, 2]), "positive height and width"),
        (lambda: image.resize(X, [2, 2], "cubic"), "method must be one of 'bilinear'"),
        (lambda: image.resize(X > 0, [2, 2]), "images must have a floating-point or integer"),
        (lambda: jax.jit(image.resize)(X, np.int32([2, 2])), "size must be concrete"),
        (lambda: v1.image.resize(X, [2, 2], "gaussian"), "method must be one of 0"),
        (lambda: v1.image.resize_bilinear(X, [2, 2], True, None, True), "must be False if"),
        (lambda: raw_ops.ResizeBicubicGrad(X.repeat(2, 0), X), r"grads must have shape \(1, 4"),
        (lambda: raw_ops.ScaleAndTranslate(X, [2, 2], [1, 0], [0, 0]), "scale must be positive"),
        (lambda: raw_ops.ScaleAndTranslate(X, [2, 2], [1, 1], 0), "translation must have shape"),
        (lambda: raw_ops.ScaleAndTranslate(X, [2, 2], [1, 1], [0, 0], kernel_type="x"), "one of"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
