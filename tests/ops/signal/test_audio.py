import jax
import numpy as np
import pytest

import tfgrads
from tests.support import assert_close, normal
from tfgrads import raw_ops, signal

TIME = np.arange(2000, dtype=np.float32)[:, None] / 16000
SOUND = np.sin(2 * np.pi * (300 + 9000 * TIME) * TIME) / 2 + normal(2000, 2) / 100
POWER = normal(1, 2, 129) ** 2


@pytest.mark.optimised
def test_mel_weights_are_tensorflows_and_rounded_once(tf):
    for args in [(), (80, 513, 22050, 0.0, 11025.0), (3, 1), (40, 10, 16000, 80.0, 7600.0)]:
        got = signal.linear_to_mel_weight_matrix(*args)
        want = tf.signal.linear_to_mel_weight_matrix(*args, dtype=tf.float64)
        assert got.dtype == np.float32
        assert_close(got, want, 6e-8)


def test_mel_edges_may_be_traced_and_learned(tf):
    def loss(s, rate, lower, upper):
        return POWER[0] @ s.linear_to_mel_weight_matrix(20, 129, rate, lower, upper)

    def ours(*scalars):
        y, pullback = jax.vjp(lambda *x: loss(signal, *x), *scalars)
        return y, pullback(y)

    scalars = [tf.constant(x) for x in (8000.0, 125.0, 3800.0)]
    with tf.GradientTape() as tape:
        tape.watch(scalars[1:])
        y = loss(tf.signal, *scalars)
    run = jax.jit(ours)
    value, grads = run(8000.0, 125.0, 3800.0)
    assert_close(value, y)
    assert_close(grads[1:], tape.gradient(y, scalars[1:], y), 1e-4)
    assert np.isnan(run(7000.0, 125.0, 3800.0)[0]).all()


@pytest.mark.parametrize(
    "size, stride, rate, attrs",
    [
        (480, 160, 16000, {"dct_coefficient_count": 40}),
        (101, 700, 44100, {"lower_frequency_limit": 0, "upper_frequency_limit": 22050}),
        (256, 128, 7990, {"lower_frequency_limit": 300.5, "filterbank_channel_count": 13}),
    ],
)
def test_the_front_end_is_tensorflows(tf, size, stride, rate, attrs):
    def run(ops, x, rate):
        power = ops.AudioSpectrogram(
            input=x, window_size=size, stride=stride, magnitude_squared=True
        )
        return power, ops.Mfcc(spectrogram=power, sample_rate=rate, **attrs)

    ours = jax.jit(lambda x, rate: run(raw_ops, x, rate))
    for x in (SOUND, 0 * SOUND):
        assert_close(ours(x, rate), run(tf.raw_ops, x, rate))


def test_silence_has_a_finite_gradient_and_a_traced_low_rate_gives_nan():
    def loss(x, rate):
        magnitude = raw_ops.AudioSpectrogram(x, window_size=64, stride=64)
        return raw_ops.Mfcc(magnitude**2, rate).sum()

    run, x = jax.jit(jax.value_and_grad(loss)), SOUND * (TIME > 0.05)
    grad = run(x, 16000)[1]
    assert np.isfinite(grad).all() and grad[-100:].any() and not grad[:700].any()
    assert np.isnan([run(x, rate)[0] for rate in (4000, 0, -16000)]).all()


@pytest.mark.slow
def test_a_graph_of_audio_features_imports(tf):
    def features(x):
        spectra = tf.signal.stft(x, 50, 20, pad_end=True)
        mels = tf.abs(spectra) @ tf.signal.linear_to_mel_weight_matrix(8, 33)
        power = tf.raw_ops.AudioSpectrogram(input=tf.transpose(x), window_size=64, stride=32)
        return [
            tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(mels + 1e-3)),
            tf.signal.inverse_stft(spectra, 50, 20),
            tf.signal.ifft2d(tf.signal.fft(spectra)),
            tf.raw_ops.Mfcc(spectrogram=power, sample_rate=16000),
        ]

    x = normal(2, 200)
    function, variables = tfgrads.from_tf(tf.function(features), x)
    assert_close(jax.jit(lambda x: function(variables, x)[0])(x), features(x))


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: raw_ops.Mfcc(POWER, 4000), "Mfcc: sample_rate must be at least twice"),
        (lambda: raw_ops.Mfcc(POWER, [16000]), "Mfcc: sample_rate must have rank 0"),
        (lambda: raw_ops.Mfcc(POWER[0], 16000), "Mfcc: spectrogram must have rank 3"),
        (lambda: raw_ops.Mfcc(POWER, 8000, dct_coefficient_count=41), "Mfcc: filterbank_channel"),
        (lambda: raw_ops.Mfcc(POWER, 8000, upper_frequency_limit=9), "Mfcc: upper_frequency_limit"),
        (lambda: raw_ops.AudioSpectrogram(SOUND, window_size=1, stride=1), "gram: window_size"),
        (lambda: raw_ops.AudioSpectrogram(SOUND, window_size=2, stride=0), "gram: stride"),
        (lambda: signal.linear_to_mel_weight_matrix(0), "matrix: num_mel_bins must be at least 1"),
        (lambda: signal.linear_to_mel_weight_matrix(sample_rate=7000), "matrix: .*sample_rate / 2"),
        (lambda: signal.mfccs_from_log_mel_spectrograms(POWER[..., :0]), "must have a mel bin"),
    ],
)
def test_is_refused(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
