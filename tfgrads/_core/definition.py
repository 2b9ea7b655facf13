"""What is known of an op: its forward function, and the facts that decide how it is treated."""

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal

from tfgrads._core.arguments import checks
from tfgrads._core.signatures import output_tuple

KEY = "key"  # The one keyword-only argument that is an array and not an attribute.
_NAME = inspect.Parameter("name", inspect.Parameter.KEYWORD_ONLY, default=None)


@dataclasses.dataclass(eq=False)
class Definition:
    """An op, but for its gradient rule.

    Attributes:
        type, forward, outputs, static_inputs, own_dtype: As for `define_op`.
        constants: Float inputs that never get a gradient, so that `shard_map` can leave them, and
            outputs made from them, replicated.
        traced_attrs: Numbers that change from step to step. `forward` may get them as arrays.
        list_inputs: Inputs that are lists of arrays. As in TensorFlow, the gradient function sees
            their items as inputs of their own, and returns a gradient for each.
        list_output: The op returns a list, even of one array.
        prepare: Sees, and may change, the arguments of every call before they are traced. It is
            the place to check concrete indices.
        random: It draws random numbers, from `key=`.
        on_host: `forward` is the op as it stands, so that its results stay concrete under jit.
        sized_by: The argument that gives the result's size if the data that decide it are traced.
        gradient: Where that comes from. "rule" is a function marked with `gradient_of`, and
            "derived" is JAX's own derivative of `forward`. "transpose" is for an op that is linear
            in its float inputs together, like a reshape. "none" says that it has none.
        multilinear: It is linear in each input, like a convolution; see `with_forward_mode`.
        linear_in: Inputs that it is linear in, each alone. Its gradient then transposes it, where
            JAX would fail, misread a test for 0, or take saved arrays for constants.
        before_gradient: Gives the results of `forward`, and runs in its place when the op is
            differentiated. So it may do work for the gradient that XLA could not drop.
        around_rule: Wraps its gradient rule in the steps that a whole family shares.
        around_call: Gets each call as `(op, *args, **kwargs)`, for steps before or after the op.
        listed: False keeps a helper op out of `raw_ops`.
        is_users: `forward` runs under the caller's strict and debugging modes.
    """

    type: str
    forward: Callable[..., Any]
    outputs: Sequence[str] | None = None
    static_inputs: Sequence[str] = ()
    own_dtype: Sequence[str] = ()
    constants: Sequence[str] = ()
    traced_attrs: Sequence[str] = ()
    list_inputs: Sequence[str] = ()
    list_output: bool = False
    prepare: Callable[[dict[str, Any]], None] | None = None
    random: bool = False
    on_host: bool = False
    sized_by: str | None = None
    gradient: Literal["rule", "derived", "transpose", "none"] = "rule"
    multilinear: bool = False
    linear_in: Sequence[str] = ()
    before_gradient: Callable[..., Any] | None = None
    around_rule: Callable[[Callable[..., Any]], Callable[..., Any]] | None = None
    around_call: Callable[..., Any] | None = None
    listed: bool = True
    is_users: bool = False

    def __post_init__(self) -> None:
        if not callable(self.forward):
            raise TypeError(f"define_op: forward must be a function, got {self.forward!r}.")
        declared = inspect.signature(self.forward)
        parameters = dict(declared.parameters)
        if self.on_host:
            del parameters["name"]
        for p in parameters.values():
            if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) or p.name == "name":
                raise TypeError(
                    f"define_op: the forward function of {self.type} cannot take `{p}`."
                )
        self.inputs = tuple(n for n, p in parameters.items() if p.kind != p.KEYWORD_ONLY)
        for argument in (*self.static_inputs, *self.own_dtype):
            if argument not in self.inputs:
                raise ValueError(
                    f"define_op: {self.type} has no input {argument!r}: {self.inputs}."
                )
        self.own_dtype = (*self.own_dtype, *self.traced_attrs, KEY)
        self.constants = (*self.constants, *self.traced_attrs)
        self.output_tuple: Any = self.outputs and output_tuple(*self.outputs)
        self.attrs = tuple(n for n in parameters if n not in (*self.inputs, KEY))
        self.dynamic = tuple(n for n in self.inputs if n not in self.static_inputs)
        self.static = (*self.static_inputs, *self.attrs)
        self.defaults = {n: p.default for n, p in parameters.items() if p.default is not p.empty}
        result = "jax.Array" if declared.return_annotation == "jax.Array" else declared.empty
        self.signature = inspect.Signature([*parameters.values(), _NAME], return_annotation=result)
        self._parameter_names = frozenset(parameters)

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """A call's arguments by name. `Signature.bind` is slow, so it only words the error."""
        given = dict(zip(self.inputs, args, strict=False)) | kwargs
        values = self.defaults | given
        if len(given) != len(args) + len(kwargs) or values.keys() != self._parameter_names:
            try:
                self.signature.bind(*args, **kwargs)
            except TypeError as error:
                expected = ", ".join(self.signature.parameters)
                raise checks.BadType(f"{error}. The arguments are {expected}.") from None
        return values
