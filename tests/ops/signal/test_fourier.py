import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.fft

import tfgrads
from tests.ops.signal.support import assert_like_tensorflow, complex_normal, cotangent, results
from tests.support import assert_close, normal
from tfgrads import raw_ops, signal

X, Z = normal(2, 3, 5), complex_normal(2, 3, 5)


def test_values_and_conjugate_gradients_are_tensorflows(tf):
    names = ("fft", "ifft", "fft2d", "ifft2d", "fft3d", "ifft3d", "irfft", "irfft2d", "fftshift")
    calls = [(lambda s, z, name=name: getattr(s, name)(z), Z) for name in names]
    calls += [
        (lambda s, x: s.rfft(x), X),
        (lambda s, x: s.rfft(x, [8]), X),
        (lambda s, x: s.rfft2d(x, [4, 7]), X),
        (lambda s, z: s.irfft(z, [13]), Z),
        (lambda s, z: s.irfft2d(z, [4, 9]), Z),
        (lambda s, x: s.fftshift(x, -1), X),
        (lambda s, x: s.ifftshift(x, [1, -1]), X),
        # TensorFlow's gradient fails when the op crops.
        (lambda s, x: s.rfft(x, [4]), X, lambda s, x: s.rfft(x[..., :4])),
        (lambda s, x: s.rfft(x, [1]), X, lambda s, x: s.rfft(x[..., :1])),
        (lambda s, x: s.rfft2d(x, [2, 6]), X, lambda s, x: s.rfft2d(x[:, :2], [2, 6])),
        (lambda s, z: s.irfft(z, [5]), Z, lambda s, z: s.irfft(z[..., :3], [5])),
        (lambda s, z: s.irfft2d(z, [2, 4]), Z, lambda s, z: s.irfft2d(z[:, :2, :3])),
    ]
    assert_like_tensorflow(tf, signal, calls)


@pytest.mark.optimised
def test_any_axes_match_numpy_in_float64_and_have_the_adjoint_as_gradient(x64):
    z = complex_normal(2, 3, 2, 4, 3).astype(np.complex128)
    settings = [(None, None, None), ((5, 2), (-1, 1), "ortho"), ((3,), (0,), "forward")]
    names = ("fft", "ifft", "rfft", "irfft")
    calls = [(f"{name}nd", f"{name}n", args, args) for name in names for args in settings]
    calls += [(f"{n}3d", f"{n}n", [(3, 3, 5)], [(3, 3, 5), (2, 3, 4)]) for n in ("rfft", "irfft")]
    given = lambda name, z: z.real if name.startswith("r") else z

    def run(z, name, args):
        return results(lambda x: getattr(signal, name)(x, *args), given(name, z))

    found = jax.jit(lambda z: [run(z, name, args) for name, _, args, _ in calls])(z)
    for (y, grad), (name, numpys, _, args) in zip(found, calls):
        transform, other = getattr(np.fft, numpys), given(name, z[::-1, ::-1] ** 2)
        assert_close(y, transform(given(name, z), *args), 1e-14)
        sides = np.vdot(grad, other), np.vdot(cotangent(y), transform(other, *args))
        np.testing.assert_allclose(*np.real(sides), rtol=1e-11)


def test_empty_and_short_input():
    assert_close(signal.rfft(X[..., :0], [4]), np.zeros((2, 3, 3), np.complex64))
    assert_close(signal.irfft(Z[..., :0], [4]), np.zeros((2, 3, 4), np.float32))
    assert_close(raw_ops.RFFT([1, 2], [3]), np.fft.rfft([1, 2], 3))
    assert signal.rfft(X[..., :0]).shape == signal.irfft(Z[..., :0]).shape == (2, 3, 0)
    assert signal.rfft(X, [0]).shape == signal.dct(X[..., :0]).shape == (2, 3, 0)
    assert signal.dct(X[:0]).shape == (0, 3, 5)
    assert signal.fftshift(3.0) == 3


def test_cosine_transforms_are_tensorflows(tf):
    calls = [
        (lambda s, x, t=t, n=n, norm=norm, name=name: getattr(s, name)(x, t, n, norm=norm), X)
        for t in (1, 2, 3, 4)
        for name, n, norm in [("dct", 8, None), ("idct", 3, "ortho" if t > 1 else None)]
    ]
    calls.append((lambda s, x: s.mfccs_from_log_mel_spectrograms(x), X))
    assert_like_tensorflow(tf, signal, calls)


@pytest.mark.optimised
def test_cosine_transforms_along_any_axis_keep_their_digits():
    x = normal(1001, 2)
    settings = [(t, None, 0, "ortho" if t > 1 else None) for t in (1, 2, 3, 4)]
    settings += [(t, 1, 1, "ortho") for t in (2, 3, 4)]
    got = jax.jit(lambda x: [signal.dct(x, *args) for args in settings])(x)
    assert_close(got, [scipy.fft.dct(x.astype(np.float64), *args) for args in settings], 4e-7)


@pytest.mark.parametrize("f", [signal.dct, lambda x: abs(signal.stft(x, 4, 1))])
def test_an_override_reaches_the_ops_within_a_function(f):
    gradient = jax.jit(jax.grad(lambda x: f(x).sum()))
    assert np.abs(gradient(X)).max() > 0.01
    with tfgrads.gradient_override_map({"RFFT": "StopGradient"}):
        assert not gradient(X).any()


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: signal.fft2d(Z[0, 0]), "FFT2D: input must have rank 2"),
        (lambda: signal.rfft2d(X[0, 0]), "rfft2d: input_tensor must have rank 2"),
        (lambda: signal.rfft(Z), "RFFT: input must have a floating-point"),
        (lambda: signal.rfft(X, [2, 4]), "rfft: fft_length must have 1 entries"),
        (lambda: signal.rfft(X, [-1]), "rfft: each entry of fft_length must be at least 0"),
        (lambda: signal.rfft(X, [2**50]), "RFFT: the size of the result"),
        (lambda: jax.jit(signal.rfft)(X, jnp.array([4])), "rfft: fft_length must be concrete"),
        (lambda: signal.irfft(Z[..., :1]), "IRFFT: the last entry of fft_length must be positive"),
        (lambda: signal.fftnd(Z, axes=[0, -3]), "fftnd: axes must not name an axis twice"),
        (lambda: signal.fftnd(Z, axes=[]), "fftnd: axes must name an axis"),
        (lambda: signal.fftnd(Z, norm="unit"), "fftnd: norm must be one of"),
        (lambda: signal.fftshift(X, 3), "fftshift: axes must be in"),
        (lambda: signal.dct(Z), "dct: input must have a floating-point"),
        (lambda: signal.dct(X, 5), "dct: type must be one of"),
        (lambda: signal.dct(X, n=0), "dct: n must be at least 1"),
        (lambda: signal.idct(X, 1, norm="ortho"), "idct: type 1 needs norm=None"),
        (lambda: signal.dct(X, 1, n=1), "dct: type 1 needs .* 2 samples"),
    ],
)
def test_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
