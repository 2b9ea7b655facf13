"""TensorFlow's dtype objects, in a form that JAX and NumPy accept."""

from __future__ import annotations

import dataclasses
from typing import Any

import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._ops._common.dtypes import host_dtype
from tfgrads._stored import lasting


@lasting
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class DType:
    """A dtype with TensorFlow's attributes. It equals NumPy's, and serves wherever that does."""

    dtype: np.dtype  # NumPy looks for this name.

    name = property(lambda self: self.dtype.name)
    size = property(lambda self: self.dtype.itemsize)
    as_numpy_dtype = property(lambda self: self.dtype.type)
    base_dtype = property(lambda self: self)
    real_dtype = property(lambda self: DType(np.empty(0, self.dtype).real.dtype))
    is_bool = property(lambda self: self.dtype.kind == "b")
    is_complex = property(lambda self: self.dtype.kind == "c")
    is_floating = property(lambda self: jnp.issubdtype(self.dtype, jnp.floating))
    is_integer = property(lambda self: self.dtype.kind in "iu")
    is_unsigned = property(lambda self: self.dtype.kind == "u")
    min = property(lambda self: self._limits().min)
    max = property(lambda self: self._limits().max)

    def _limits(self) -> Any:
        if not (self.is_floating or self.is_integer):
            raise TypeError(f"{self} has no least or greatest value.")
        return (jnp.finfo if self.is_floating else jnp.iinfo)(self.dtype)

    def __eq__(self, other: object) -> Any:
        try:
            return self.dtype == host_dtype("other", other)
        except TypeError:
            return False

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __repr__(self) -> str:
        return f"tfgrads.{self.name}"


@checks.public
def as_dtype(type_value: Any) -> DType:
    """The dtype of tfgrads for a name, or for a dtype of NumPy, JAX or TensorFlow.

    Args:
        type_value: A name such as "float32", or a dtype.

    Returns:
        A dtype that JAX accepts, with TensorFlow's attributes, such as `max` and `is_floating`.
    """
    return DType(host_dtype("type_value", type_value))
