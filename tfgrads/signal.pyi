# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._ops.signal.cosine import dct as dct
from tfgrads._ops.signal.fourier_functions import fft as fft
from tfgrads._ops.signal.fourier_functions import fft2d as fft2d
from tfgrads._ops.signal.fourier_functions import fft3d as fft3d
from tfgrads._ops.signal.fourier_functions import fftnd as fftnd
from tfgrads._ops.signal.fourier_functions import fftshift as fftshift
from tfgrads._ops.signal.frames import frame as frame
from tfgrads._ops.signal.windows import hamming_window as hamming_window
from tfgrads._ops.signal.windows import hann_window as hann_window
from tfgrads._ops.signal.cosine import idct as idct
from tfgrads._ops.signal.fourier_functions import ifft as ifft
from tfgrads._ops.signal.fourier_functions import ifft2d as ifft2d
from tfgrads._ops.signal.fourier_functions import ifft3d as ifft3d
from tfgrads._ops.signal.fourier_functions import ifftnd as ifftnd
from tfgrads._ops.signal.fourier_functions import ifftshift as ifftshift
from tfgrads._ops.signal.short_time import inverse_mdct as inverse_mdct
from tfgrads._ops.signal.short_time import inverse_stft as inverse_stft
from tfgrads._ops.signal.short_time import inverse_stft_window_fn as inverse_stft_window_fn
from tfgrads._ops.signal.fourier_functions import irfft as irfft
from tfgrads._ops.signal.fourier_functions import irfft2d as irfft2d
from tfgrads._ops.signal.fourier_functions import irfft3d as irfft3d
from tfgrads._ops.signal.fourier_functions import irfftnd as irfftnd
from tfgrads._ops.signal.windows import kaiser_bessel_derived_window as kaiser_bessel_derived_window
from tfgrads._ops.signal.windows import kaiser_window as kaiser_window
from tfgrads._ops.signal.mel import linear_to_mel_weight_matrix as linear_to_mel_weight_matrix
from tfgrads._ops.signal.short_time import mdct as mdct
from tfgrads._ops.signal.mel import mfccs_from_log_mel_spectrograms as mfccs_from_log_mel_spectrograms
from tfgrads._ops.signal.frames import overlap_and_add as overlap_and_add
from tfgrads._ops.signal.fourier_functions import rfft as rfft
from tfgrads._ops.signal.fourier_functions import rfft2d as rfft2d
from tfgrads._ops.signal.fourier_functions import rfft3d as rfft3d
from tfgrads._ops.signal.fourier_functions import rfftnd as rfftnd
from tfgrads._ops.signal.short_time import stft as stft
from tfgrads._ops.signal.windows import vorbis_window as vorbis_window

__all__ = ['dct', 'fft', 'fft2d', 'fft3d', 'fftnd', 'fftshift', 'frame', 'hamming_window',
    'hann_window', 'idct', 'ifft', 'ifft2d', 'ifft3d', 'ifftnd', 'ifftshift', 'inverse_mdct',
    'inverse_stft', 'inverse_stft_window_fn', 'irfft', 'irfft2d', 'irfft3d', 'irfftnd',
    'kaiser_bessel_derived_window', 'kaiser_window', 'linear_to_mel_weight_matrix', 'mdct',
    'mfccs_from_log_mel_spectrograms', 'overlap_and_add', 'rfft', 'rfft2d', 'rfft3d', 'rfftnd',
    'stft', 'vorbis_window']
