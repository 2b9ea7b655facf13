"""XlaCallModule, in which jax2tf stores a JAX function."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import checks
from tfgrads._core.reverse_mode import Results, differentiable
from tfgrads._importer.run.interpreter import Frame, handles
from tfgrads._jax import stablehlo


@handles("XlaCallModule")
def _call(
    frame: Frame,
    args: Sequence[Any],
    *,
    version: int,
    module: bytes,
    Sout: Any,
    Tout: Sequence[Any],
    dim_args_spec: Sequence[Any],
    platforms: Sequence[bytes],
    function_list: Sequence[Any],
    has_token_input_output: bool,
    disabled_checks: Any,
    use_shardy_partitioner: bool = False,
) -> Any:
    if dim_args_spec or function_list or has_token_input_output:
        raise checks.BadValue(
            "its module calls TensorFlow, has effects, or is too old. Use the JAX original."
        )
    here = {"gpu": b"CUDA"}.get(jax.default_backend(), jax.default_backend().upper().encode())
    index = None if len(platforms) < 2 else platforms.index(here) if here in platforms else 0

    def forward(*arrays: jax.Array) -> Results:
        try:
            return (*stablehlo.called(module, arrays, Tout, index),), ()
        except stablehlo.Refusal as refusal:
            raise checks.BadValue(f"{refusal}.") from None

    def backward(*_: Any) -> Any:
        raise LookupError("XlaCallModule has no gradient but the one that jax2tf stores beside it.")

    arrays = (jnp.asarray(frame.array("args", x)) for x in args)
    return differentiable("XlaCallModule", forward, backward)(*arrays)[0]
