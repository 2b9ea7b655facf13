"""Converts and checks what callers pass."""

from tfgrads._core.arguments.conversion import (
    TensorLike as TensorLike,
    as_array as as_array,
    as_arrays as as_arrays,
    check_fits as check_fits,
    either as either,
    freeze as freeze,
    is_typed as is_typed,
    shape_of as shape_of,
)
