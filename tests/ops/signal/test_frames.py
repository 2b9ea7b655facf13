import itertools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.signal

from tests.ops.signal.support import assert_like_tensorflow, complex_normal, results
from tests.support import assert_close, assert_ulps, cpu_mesh, normal
from tfgrads import signal

X = normal(2, 23)


def test_frames_and_their_sums_are_tensorflows_for_all_sizes(tf):
    x = np.arange(1, 15, dtype=np.int32).reshape(7, 2)
    settings = list(itertools.product((0, 1, 5, 9), (1, 2, 6, 8), (False, True)))

    def run(s, x):
        frames = [s.frame(x, *args, pad_value=-1, axis=0) for args in settings]
        return frames, [s.overlap_and_add(s.frame(x[:, 0], *args), args[1]) for args in settings]

    assert_close(jax.jit(lambda x: run(signal, x))(x), run(tf.signal, x))


def test_short_time_transforms_are_tensorflows(tf):
    z, y = complex_normal(2, 4, 5), normal(2, 3, 4)
    inverse = lambda s: s.inverse_stft_window_fn(3, s.hamming_window)
    calls = [
        (lambda s, x: s.frame(x, 20, 2, True, 0.5), X),
        (lambda s, z: s.overlap_and_add(z, 1), z),
        # Many frames of many steps each, with either the greater.
        (lambda s, x: s.frame(x, 35, 2), normal(2, 80)),
        (lambda s, x: s.frame(x, 45, 2), normal(2, 80)),
        (lambda s, y: s.overlap_and_add(y, 2), normal(2, 23, 35)),
        (lambda s, y: s.overlap_and_add(y, 2), normal(2, 18, 45)),
        (lambda s, x: s.stft(x, 7, 3), X),
        (lambda s, x: s.stft(x, 6, 4, 9, s.hamming_window, pad_end=True), X),
        (
            lambda s, x: s.stft(x, 8, 9, 5, None),
            X,
            lambda s, x: s.rfft(s.frame(x, 8, 9)[..., :5]),  # TensorFlow's gradient cannot crop.
        ),
        (lambda s, z: s.inverse_stft(z, 7, 3, window_fn=inverse(s)), z),
        (lambda s, z: s.inverse_stft(z, 12, 5, 9), z),
        (lambda s, x: s.mdct(x, 8), X),
        (lambda s, x: s.mdct(x, 12, None, True, "ortho"), X),
        (lambda s, y: s.inverse_mdct(y), y),
        (lambda s, y: s.inverse_mdct(y, None, "ortho"), y),
        (lambda s, beta: s.kaiser_window(7, beta), np.float32(-3)),
        (lambda s, beta: s.kaiser_bessel_derived_window(9, beta), np.float32(3)),
    ]
    assert_like_tensorflow(tf, signal, calls)


def test_the_inverses_restore_a_signal():
    @jax.jit
    def restored(x):
        window = signal.inverse_stft_window_fn(3)
        kbd = signal.kaiser_bessel_derived_window
        return [
            signal.inverse_stft(signal.stft(x, 7, 3, pad_end=True), 7, 3, window_fn=window),
            signal.inverse_mdct(signal.mdct(x, 8, kbd, pad_end=True), kbd),
        ]

    assert_close([y[:, 4:23] for y in restored(X)], [X[:, 4:]] * 2)
    assert_close(signal.inverse_stft_window_fn(4)(4), np.float32([0, 2, 1, 2]))


def test_windows_are_tensorflows(tf):
    def windows(s):
        cosines = itertools.product((s.hann_window, s.hamming_window), (0, 1, 2, 7, 8), (0, 1))
        found = [window(n, bool(periodic)) for window, n, periodic in cosines]
        found += [s.vorbis_window(n) for n in (0, 1, 7, 8)]
        return [*found, s.kaiser_window(1), s.kaiser_bessel_derived_window(1)]

    assert_close(windows(signal), windows(tf.signal))


@pytest.mark.optimised
def test_windows_keep_their_digits_in_the_tails():
    assert_ulps(signal.hann_window(4096), scipy.signal.get_window("hann", 4096), 1)
    assert_ulps(signal.kaiser_window(4096), np.kaiser(4096, 12), 16)
    slope = jax.grad(lambda beta: signal.kaiser_bessel_derived_window(8, beta).sum())
    assert slope(0.0) == 0 and np.isfinite(slope(1000.0))


@pytest.mark.optimised
def test_half_precision_sums_in_float32():
    ones = jnp.ones(2000, jnp.bfloat16)
    grad = jax.grad(lambda x: signal.frame(x, 1000, 1).astype(float).sum())(ones)
    total = signal.overlap_and_add(jnp.ones((1000, 1000), jnp.bfloat16), 1)
    assert grad[999] == total[999] == 1000 and total.dtype == grad.dtype == jnp.bfloat16
    shapes = jax.eval_shape(lambda x: [signal.stft(x, 8, 4), signal.mdct(x, 8)], ones)
    assert [y.dtype for y in shapes] == [np.complex64, jnp.bfloat16]


@pytest.mark.optimised
@pytest.mark.parametrize("length, step", [(20, 1), (10**5 - 20, 1), (400, 160), (4, 10**9)])
def test_memory_follows_the_frames(length, step):
    x = jax.ShapeDtypeStruct((10**5,), np.float32)
    both = lambda x: signal.overlap_and_add(signal.frame(x, length, step), step)
    frames = jax.eval_shape(lambda x: signal.frame(x, length, step), x)
    memory = jax.jit(both).lower(x).compile().memory_analysis().temp_size_in_bytes
    assert memory <= 4 * 4 * max(frames.size, x.size)


def round_trips(x):
    spectra = signal.stft(x, 17, 1, pad_end=True)
    return [signal.inverse_stft(spectra, 17, 1), signal.inverse_mdct(signal.mdct(x, 8))]


def step(x):
    return results(lambda x: sum(jnp.sum(y**2, -1) for y in round_trips(x)).sum(), x)


def test_exports_for_any_batch_and_length_in_strict_modes():
    shape = jax.export.symbolic_shape("batch, samples", constraints=["samples >= 16"])
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        export = jax.export.export(jax.jit(step), platforms=["cpu", "cuda", "tpu"])
        exported = export(jax.ShapeDtypeStruct(shape, np.float32))
    assert "xf64>" not in exported.mlir_module()
    assert_close(jax.jit(exported.call)(X), jax.jit(step)(X))
    for name, message in [("rfft", "axes must have fixed sizes"), ("dct", "have a fixed size")]:
        with pytest.raises(ValueError, match=message):
            jax.eval_shape(getattr(signal, name), jax.ShapeDtypeStruct(shape, np.float32))


@pytest.mark.parametrize("kind", [jax.sharding.AxisType.Auto, jax.sharding.AxisType.Explicit])
def test_a_batch_may_be_sharded(kind):
    want = jax.jit(step)(X)
    with jax.set_mesh(cpu_mesh((2,), ("data",), (kind,))):
        assert_close(jax.jit(step)(jax.device_put(X, jax.P("data"))), want)


@pytest.mark.slow
def test_a_learned_window_under_vmap_and_forward_mode(x64):
    def energy(beta, x):
        window = lambda length, dtype: signal.kaiser_window(length, beta, dtype)
        return jnp.sum(abs(signal.stft(x, 7, 3, window_fn=window)) ** 3)

    run = jax.jit(jax.vmap(lambda b, x: jax.jvp(lambda b: energy(b, x), (b,), (1.0,)), (None, 0)))
    (up, _), (down, _), (_, slope) = (run(3 + h, X.astype(float)) for h in (1e-6, -1e-6, 0.0))
    chex.assert_trees_all_close(slope, (up - down) / 2e-6, rtol=1e-7)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: signal.frame(X, 4, 0), "frame: frame_step must be at least 1"),
        (lambda: signal.frame(X, 4.0, 1), "frame: frame_length must be an integer"),
        (lambda: signal.frame(X, 4, 1, axis=2), "frame: axis must be in"),
        (lambda: signal.frame(X, 4, 1, True, [0.0, 0.0]), "frame: pad_value must have rank 0"),
        (lambda: signal.frame([1, 2], 4, 1, True, 0.5), "frame: pad_value must have the dtype"),
        (lambda: signal.frame(X, 2**39, 1, True), "frame: .* tfgrads' limit"),
        (lambda: signal.overlap_and_add(X[0], 1), "overlap_and_add: signal must have rank 2"),
        (lambda: signal.overlap_and_add(X, 2**50), "overlap_and_add: .* tfgrads' limit"),
        (lambda: signal.stft(X, 4, 2, 0), "stft: fft_length must be at least 1"),
        (lambda: signal.stft(X * 1j, 4, 2), "stft: signals must have a floating-point"),
        (lambda: signal.stft(X, 4, 2, window_fn=np.ones(4)), "stft: window_fn must be a function"),
        (lambda: signal.stft(X, 4, 2, 4, lambda n, dtype: X), "stft: the result of window_fn"),
        (lambda: signal.mdct(X, 6), "mdct: frame_length must be a multiple of 4"),
        (lambda: signal.inverse_mdct(X), "inverse_mdct: the last axis of mdcts must be even"),
        (lambda: signal.hann_window(-1), "hann_window: window_length must be at least 0"),
        (lambda: signal.vorbis_window(4, np.int32), "vorbis_window: dtype must be one of"),
        (lambda: signal.kaiser_window(4, [1.0, 2.0]), "kaiser_window: beta must have rank 0"),
    ],
)
def test_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
