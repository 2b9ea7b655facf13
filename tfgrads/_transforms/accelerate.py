"""`accelerate`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import jax

from tfgrads import _native
from tfgrads._core.arguments import checks
from tfgrads._forms.stand_ins import StandInEditor
from tfgrads._stored import lasting
from tfgrads._transforms.objects.in_place import call_in_place
from tfgrads._transforms.objects.wrappers import wrapped
from tfgrads._transforms.patterns import PATTERNS

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_EDITOR = StandInEditor(*PATTERNS)


@checks.public
def accelerate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Returns the same function, made quicker on a CPU.

    Its convolutions and pools run in tfgrads' kernels. If `accelerate` is applied before `grad`, it
    also finds attention, norms, cross-entropy, dense layers and recurrent layers. Results and
    gradients stay JAX's, to rounding. On a GPU or TPU it just calls `function`. `explain` says what
    it has done.

    Args:
        function: Any function that jit could trace, at any depth of jit, checkpoint, control flow,
            shard_map and custom derivatives. Its arguments and results may be any objects, and it
            may change them. It may be a layer, whose weights a model that holds the result still
            finds. It is traced on each call, so put jit outside.

    Returns:
        A function with the same arguments and results.

    Example:
        >>> def blur(x):
        ...     return jax.lax.conv(x, jnp.ones((1, 1, 2, 2)) / 4, (1, 1), "VALID")
        >>> print(jax.jit(tfgrads.accelerate(blur))(jnp.arange(12.0).reshape(1, 1, 3, 4)).ravel())
        [2.5 3.5 4.5 6.5 7.5 8.5]
    """
    if not callable(function):
        raise checks.BadType(f"function must be callable, got {function!r}.")
    return wrapped(function, _accelerated)


@lasting
def _accelerated(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    if jax.default_backend() != "cpu" or not _native.are_on_offer():
        return function(*args, **kwargs)
    return call_in_place("accelerate", _EDITOR.call, function, args, kwargs)
