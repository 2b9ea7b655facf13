import numpy as np

from tests.cases.case import Case, sample

_ARGS, _EMPTY = {"input": sample(2, 3)}, {"input": np.zeros((0, 3))}

CASES = [
    Case("Identity", _ARGS, empty=_EMPTY),
    Case(
        "StopGradient",
        _ARGS,
        call=lambda ops, input: input * ops.StopGradient(input=input),
        empty=_EMPTY,
        true_derivative=False,
    ),
    Case(
        "PreventGradient",
        _ARGS | {"other": sample(3)},
        call=lambda ops, input, other: (ops.PreventGradient(input=other), input * input * input),
        smooth=(1,),
        empty=_EMPTY,
        fixed=("other",),
    ),
]
