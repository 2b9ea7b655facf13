# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads.signal import dct as dct
from tfgrads.signal import fft as fft
from tfgrads.signal import fft2d as fft2d
from tfgrads.signal import fft3d as fft3d
from tfgrads.signal import idct as idct
from tfgrads.signal import ifft as ifft
from tfgrads.signal import ifft2d as ifft2d
from tfgrads.signal import ifft3d as ifft3d
from tfgrads.signal import irfft as irfft
from tfgrads.signal import irfft2d as irfft2d
from tfgrads.signal import irfft3d as irfft3d
from tfgrads.signal import rfft as rfft
from tfgrads.signal import rfft2d as rfft2d
from tfgrads.signal import rfft3d as rfft3d

__all__ = ['dct', 'fft', 'fft2d', 'fft3d', 'idct', 'ifft', 'ifft2d', 'ifft3d', 'irfft', 'irfft2d',
    'irfft3d', 'rfft', 'rfft2d', 'rfft3d']
