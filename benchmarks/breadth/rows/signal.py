"""Fourier transforms and audio features."""

from typing import Any

import jax.numpy as jnp
import jax.scipy.fft as scipy_fft

from benchmarks.breadth.inputs import Input, Sized, complex_normal, fixed, many, normal
from benchmarks.breadth.row import Function, Row, call

_SHAPES: dict[int, Any] = {
    1: (many(1024), 1024),
    2: (many(64), 128, 128),
    3: (many(32), 32, 32, 32),
}
_AUDIO = normal(many(16), Sized(8000, 32000))


def _transform(name: str, rank: int, x: Input, plain: Function) -> Row:
    axes = [*range(-rank, 0)]
    function = call(f"signal.{name}{rank}d" if rank > 1 else f"signal.{name}")
    return Row(f"{name}, {rank}-D", [x], function, lambda x: plain(x, axes=axes))


def _spectrum(rank: int) -> Input:
    return normal(*_SHAPES[rank]).then(lambda x: jnp.fft.rfftn(x, axes=range(-rank, 0)))


def _any_axes(name: str, x: Input, plain: Function) -> Row:
    function = call(f"signal.{name}nd", [128, 128], [1, 2])
    return Row(f"{name}nd", [fixed(x)], function, lambda x: plain(x, axes=[1, 2]))


def _mfcc(m: Any, x: Any) -> Any:
    to_mel = m.signal.linear_to_mel_weight_matrix(40, 257, 16000, 20, 7600)
    mel = m.abs(m.signal.stft(x, 400, 160)) @ to_mel
    return m.signal.mfccs_from_log_mel_spectrograms(m.math.log(mel + 1e-6))[..., :13]


ROWS = [
    *(
        row
        for rank, shape in _SHAPES.items()
        for row in (
            _transform("fft", rank, complex_normal(*shape), jnp.fft.fftn),
            _transform("ifft", rank, complex_normal(*shape), jnp.fft.ifftn),
            # TensorFlow has no gradient for the real transforms of three axes.
            _transform("rfft", rank, normal(*shape)._replace(has_gradient=rank < 3), jnp.fft.rfftn),
            _transform(
                "irfft", rank, _spectrum(rank)._replace(has_gradient=rank < 3), jnp.fft.irfftn
            ),
        )
    ),
    _any_axes("fft", complex_normal(*_SHAPES[2]), jnp.fft.fftn),
    _any_axes("ifft", complex_normal(*_SHAPES[2]), jnp.fft.ifftn),
    _any_axes("rfft", normal(*_SHAPES[2]), jnp.fft.rfftn),
    _any_axes("irfft", _spectrum(2), jnp.fft.irfftn),
    Row("fftshift", [normal(*_SHAPES[2])], call("signal.fftshift"), jnp.fft.fftshift),
    Row("ifftshift", [normal(*_SHAPES[2])], call("signal.ifftshift"), jnp.fft.ifftshift),
    Row("dct", [normal(*_SHAPES[1])], call("signal.dct"), scipy_fft.dct),
    Row(
        "idct",
        [normal(*_SHAPES[1])],
        call("signal.idct", norm="ortho"),
        lambda x: scipy_fft.idct(x, norm="ortho"),
    ),
    Row("frame", [_AUDIO], call("signal.frame", 400, 160)),
    Row("overlap_and_add", [normal(many(16), 200, 400)], call("signal.overlap_and_add", 160)),
    Row("stft", [_AUDIO], call("signal.stft", 512, 128)),
    Row(
        "inverse_stft",
        [complex_normal(many(16), Sized(60, 250), 257)],
        call("signal.inverse_stft", 512, 128),
    ),
    Row("mdct", [_AUDIO], call("signal.mdct", 512)),
    Row("inverse_mdct", [normal(many(16), Sized(30, 125), 256)], call("signal.inverse_mdct")),
    Row("mfcc", [_AUDIO], _mfcc),
]
