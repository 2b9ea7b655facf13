"""TensorFlow has no gradient for these: its kernels give the values, and `tf.signal` the slopes."""

import numpy as np

from tests.cases.case import Case, sample


def with_slope_of(tf, formula, kernel):
    np.testing.assert_allclose(formula, kernel, atol=1e-4)
    return formula + tf.stop_gradient(kernel - formula)


def spectrogram(tf, input, **attrs):
    magnitude = tf.abs(tf.signal.stft(tf.transpose(input), attrs["window_size"], attrs["stride"]))
    formula = magnitude**2 if attrs.get("magnitude_squared") else magnitude
    return with_slope_of(tf, formula, tf.raw_ops.AudioSpectrogram(input=input, **attrs))


def mfcc(tf, spectrogram, **args):
    weights = tf.signal.linear_to_mel_weight_matrix(4, 17, 8000, 20, 4000)
    formula = tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(spectrogram**0.5 @ weights))
    return with_slope_of(tf, formula[..., :3], tf.raw_ops.Mfcc(spectrogram=spectrogram, **args))


FRAMES = {"input": sample(13, 2), "window_size": 6, "stride": 3}
CASES = [
    Case("AudioSpectrogram", FRAMES, oracle=spectrogram, empty={"input": np.zeros((0, 2))}),
    Case("AudioSpectrogram", FRAMES | {"magnitude_squared": True}, "squared", oracle=spectrogram),
    Case(
        "Mfcc",
        {
            "spectrogram": np.abs(sample(1, 2, 17)),
            "sample_rate": 8000,
            "filterbank_channel_count": 4,
            "dct_coefficient_count": 3,
        },
        oracle=mfcc,
        empty={"spectrogram": np.zeros((1, 0, 17))},
    ),
]
