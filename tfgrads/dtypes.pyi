# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads import as_dtype as as_dtype
bfloat16: typing.Any
bool: typing.Any
from tfgrads import cast as cast
from tfgrads import complex as complex
complex128: typing.Any
complex64: typing.Any
double: typing.Any
float16: typing.Any
float32: typing.Any
float64: typing.Any
half: typing.Any
int16: typing.Any
int32: typing.Any
int64: typing.Any
int8: typing.Any
from tfgrads import saturate_cast as saturate_cast
uint16: typing.Any
uint32: typing.Any
uint64: typing.Any
uint8: typing.Any

__all__ = ['as_dtype', 'bfloat16', 'bool', 'cast', 'complex', 'complex128', 'complex64', 'double',
    'float16', 'float32', 'float64', 'half', 'int16', 'int32', 'int64', 'int8', 'saturate_cast',
    'uint16', 'uint32', 'uint64', 'uint8']
