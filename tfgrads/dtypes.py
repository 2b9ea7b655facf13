"""The dtypes and functions of `tf.dtypes`."""

from tfgrads import _exports
from tfgrads._ops.array.dtype_names import as_dtype as as_dtype
from tfgrads._ops.math.casts import cast as cast, saturate_cast as saturate_cast
from tfgrads._ops.math.complex_numbers import complex as complex

bfloat16 = as_dtype("bfloat16")
bool = as_dtype("bool")
complex64 = as_dtype("complex64")
complex128 = as_dtype("complex128")
half = float16 = as_dtype("float16")
float32 = as_dtype("float32")
double = float64 = as_dtype("float64")
int8 = as_dtype("int8")
int16 = as_dtype("int16")
int32 = as_dtype("int32")
int64 = as_dtype("int64")
uint8 = as_dtype("uint8")
uint16 = as_dtype("uint16")
uint32 = as_dtype("uint32")
uint64 = as_dtype("uint64")

_exports.publish(__name__)
