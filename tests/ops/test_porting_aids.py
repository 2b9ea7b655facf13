"""Assertions, image conversions and flips, for code that is ported by hand."""

import itertools

import jax
import numpy as np
import pytest
from jax.experimental import checkify

import tfgrads
from tests.support import assert_close, normal
from tfgrads import debugging, image

VALUES = [np.float32(x) for x in ([1, 2], [1, 3], [0, 0], [-1, -2], [np.nan, 1], [1, 2.000001])]
BINARY = "equal none_equal less less_equal greater greater_equal near"
UNARY = "negative positive non_negative non_positive"


def raises(function, *args):
    try:
        function(*args)
    except Exception as error:
        assert not isinstance(error, AttributeError)
        return True
    return False


@pytest.mark.parametrize("name", [*BINARY.split(), *UNARY.split()])
def test_an_assertion_fails_where_tensorflows_does(tf, name):
    ours, theirs = (getattr(m.debugging, f"assert_{name}") for m in (tfgrads, tf))
    checked = jax.jit(checkify.checkify(ours))
    for args in itertools.product(VALUES, repeat=1 + (name in BINARY.split())):
        fails = raises(theirs, *map(np.array, args))  # It takes any array to equal itself.
        assert raises(ours, *args) == fails == (checked(*args)[0].get() is not None), args
        assert raises(getattr(tfgrads.compat.v1, f"assert_{name}"), *args) == fails


def test_known_values_raise_under_jit_and_grad():
    words = r"assert_less: Too big. x < y does not hold, where x is \[2.0\], where y is \[2.0\]"
    with pytest.raises(ValueError, match=words):
        jax.jit(lambda: debugging.assert_less(VALUES[0], 2, "Too big."))()
    with pytest.raises(ValueError, match=words):
        jax.grad(lambda x: debugging.assert_less(x, 2, "Too big.") or x.sum())(VALUES[0])
    with pytest.raises(ValueError, match=r"Assert: n is 3 the condition"):
        tfgrads.Assert(False, ["n is", 3])


@pytest.mark.parametrize(
    ("name", "args"),
    [
        *(("rank", (VALUES[0], n)) for n in (1, 2)),
        *(("rank_at_least", (VALUES[0], n)) for n in (1, 2)),
        *(("rank_in", (VALUES[0], ns)) for ns in ([0, 1], [2])),
        *((name, (x,)) for name in ("scalar", "integer", "proper_iterable") for x in (1, [1.0])),
        *(("type", (VALUES[0], t)) for t in (np.float32, np.int32)),
        *(
            ("shapes", ([(normal(2, 3), a), (normal(3), b)],))
            for a in (("N", "M"), (..., "N"), (2, None), ("N", "N"))
            for b in (("N",), ("M",), (3, 1))
        ),
    ],
)
def test_assertions_on_shapes_and_dtypes(tf, name, args):
    ours, theirs = (getattr(m.debugging, f"assert_{name}") for m in (tfgrads, tf))
    assert raises(ours, *args) == raises(theirs, *args)


def test_assert_same_float_dtype():
    assert debugging.assert_same_float_dtype([VALUES[0], None], "float32") == np.float32
    with pytest.raises(ValueError, match="one float dtype, got"):
        debugging.assert_same_float_dtype([VALUES[0], np.float16(1)])


@pytest.mark.parametrize("source", ["uint8", "int8", "uint16", "int32", "float32"])
def test_convert_image_dtype(tf, source):
    fractions = np.linspace(-0.9 * (source[0] == "i"), 1, 301)
    x = (fractions * (1 if source == "float32" else np.iinfo(source).max)).astype(source)
    for dtype in ("uint8", "int16", "uint16", "float32"):
        want = tf.image.convert_image_dtype(x, dtype, saturate=True)
        got = image.convert_image_dtype(x, dtype, saturate=True)
        assert got.dtype == dtype
        assert_close(got, want, 1e-7)


@pytest.mark.parametrize("way", ["left_right", "up_down"])
def test_random_flips(tf, way):
    batch = normal(64, 2, 3, 1)
    for x, seed in itertools.product((batch, batch[0]), ([1, 2], [3, 4], [5, 6], [0, 0])):
        assert_close(
            *(getattr(m.image, f"stateless_random_flip_{way}")(x, seed) for m in (tfgrads, tf))
        )
    got = jax.jit(getattr(image, f"random_flip_{way}"))(batch, key=jax.random.key(0))
    kept, flipped = (
        (got == x).all((1, 2, 3)) for x in (batch, getattr(image, f"flip_{way}")(batch))
    )
    assert (kept ^ flipped).all() and 16 < kept.sum() < 48


def test_broadcast_static_shape(tf):
    for a, b in itertools.product(([None, 1], [3], [2, None, None], [], [1, 3]), repeat=2):
        assert tfgrads.broadcast_static_shape(a, b) == tf.broadcast_static_shape(
            *map(tf.TensorShape, (a, b))
        )
    with pytest.raises(ValueError, match=r"broadcast_static_shape: shape_x \[2\] and shape_y"):
        tfgrads.broadcast_static_shape([2], [3])
