"""`accelerate`."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import jax

from tfgrads import _native
from tfgrads._acceleration import calls
from tfgrads._core import checks
from tfgrads._core.stand_ins import with_stand_ins

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


@checks.public
def accelerate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Returns the same function, with its convolutions and pools run by tfgrads' CPU kernels.

    Results and gradients stay JAX's, to rounding. It also runs tfgrads' batch norm, a residual sum
    and a ReLU after them as one op, if it is applied before `grad`. On a GPU or TPU it just calls
    `function`. `explain` says what it has done.

    Args:
        function: Any function that jit could trace, at any depth of jit, checkpoint, control flow,
            shard_map and custom derivatives. Arguments and results need not be arrays, and Flax NNX
            modules among the arguments may change. It is traced on each call, so put jit outside.

    Example:
        >>> def blur(x):
        ...     return jax.lax.conv(x, jnp.ones((1, 1, 2, 2)) / 4, (1, 1), "VALID")
        >>> print(jax.jit(tfgrads.accelerate(blur))(jnp.arange(12.0).reshape(1, 1, 3, 4)).ravel())
        [2.5 3.5 4.5 6.5 7.5 8.5]
    """
    calls.check_function(function)

    @functools.wraps(function, updated=())
    def accelerated(*args: Any, **kwargs: Any) -> Any:
        if jax.default_backend() != "cpu" or not _native.are_on_offer():
            return function(*args, **kwargs)
        return calls.through(with_stand_ins, calls.as_tree(function, args, kwargs))

    return accelerated
