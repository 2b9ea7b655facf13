import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest

import tfgrads
from tests.ops.image.support import assert_all_match, assert_same_values, random_bytes
from tests.support import assert_close, normal, value_and_vjp
from tfgrads import image

ONES = [1] * 4
PADDINGS = st.sampled_from(["SAME", "VALID"])


def per_axis(count, most):
    return st.tuples(*[st.integers(1, most)] * count).map(lambda entries: [1, *entries, 1])


@pytest.mark.slow
@hypothesis.settings(max_examples=10)
@hypothesis.given(sizes=per_axis(2, 4), strides=per_axis(2, 4), rates=per_axis(2, 2), pad=PADDINGS)
def test_any_image_patches(tf, sizes, strides, rates, pad):
    function = lambda library, x: library.image.extract_patches(x, sizes, strides, rates, pad)
    assert_all_match(tf, [(function, normal(2, 7, 8, 2))])


@pytest.mark.slow
@hypothesis.settings(max_examples=5)
@hypothesis.given(sizes=per_axis(3, 3), strides=per_axis(3, 3), pad=PADDINGS)
def test_any_volume_patches(tf, sizes, strides, pad):
    function = lambda library, x: library.extract_volume_patches(x, sizes, strides, pad)
    assert_all_match(tf, [(function, normal(2, 3, 4, 5, 2))])


def test_dtypes_version_1_and_no_patches(tf):
    def function(library, *arrays):
        extract = library.compat.v1.extract_image_patches
        return [
            *(extract(x, [1, 2, 2, 1], ONES, [1, 2, 1, 1], "SAME") for x in arrays),
            extract(arrays[0], sizes=[1, 4, 1, 1], strides=ONES, rates=ONES, padding="VALID"),
        ]

    x = random_bytes(1, 3, 4, 2)
    assert_same_values(tf, function, x, (x + 1j * x[:, ::-1]).astype(np.complex64))
    mask = image.extract_patches(x > 127, [1, 3, 4, 1], ONES, ONES, "VALID")
    assert_close(mask.ravel(), x.ravel() > 127)


def test_nan_stays_in_its_place():
    x = np.float32([1, np.nan, 3]).reshape(1, 1, 3, 1)
    patches = image.extract_patches(x, [1, 1, 2, 1], ONES, ONES, "VALID")
    np.testing.assert_array_equal(patches.ravel(), [1, np.nan, np.nan, 3])


@pytest.mark.optimised
def test_half_precision_gradients_are_summed_in_float32():
    function = lambda x: image.extract_patches(x, [1, 1, 5, 1], ONES, ONES, "VALID")
    grad = np.ones((1, 1, 5, 5))
    grad[0, 0, 2, 2] = 2048
    _, (gradient,) = value_and_vjp(function, np.ones((1, 1, 9, 1), np.float16), grad=grad)
    assert gradient[0, 0, 4, 0] == 2052


X = np.ones((1, 4, 4, 1), np.float32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: image.extract_patches(X[0], ONES, ONES, ONES, "SAME"), "images must have rank 4"),
        (lambda: image.extract_patches(X, [2, 2], ONES, ONES, "SAME"), "sizes must have 4 entries"),
        (lambda: image.extract_patches(X, ONES, ONES, [2] * 4, "SAME"), "rates must be 1 on the"),
        (lambda: image.extract_patches(X, ONES, ONES, ONES, "same"), "padding must be one of"),
        (lambda: image.extract_patches(X, [1, 9, 1, 1], ONES, ONES, "VALID"), "window must fit"),
        (lambda: tfgrads.extract_volume_patches(X, ONES, ONES, "SAME"), "input must have rank 5"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()
