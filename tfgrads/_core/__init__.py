"""Defines an op and its derivatives. These are the names that an op's file needs."""

from tfgrads._core.debugging import default_modes as default_modes, one_step as one_step
from tfgrads._core.eager import dispatched as dispatched
from tfgrads._core.op import as_function as as_function, builtin_op as builtin_op
from tfgrads._core.operation import (
    Operation as Operation,
    conjugate as conjugate,
    saved_by as saved_by,
)
from tfgrads._core.registry import gradient_of as gradient_of
from tfgrads._core.signatures import (
    OpFunction as OpFunction,
    output_tuple as output_tuple,
    taking as taking,
)
from tfgrads._core.specialised import WithSaved as WithSaved
