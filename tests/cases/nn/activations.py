import numpy as np

from tests.cases.case import Case, sample

_X = sample(3, 7) * 4  # On both sides of 0 and of 6.
_NONE = np.zeros((0, 7))


def _pair(op, given="features"):
    return [
        Case(op, {"features": _X}, empty={"features": _NONE}),
        Case(
            f"{op}Grad",
            {"gradients": sample(3, 7, seed=1), given: _X},
            empty={"gradients": _NONE, given: _NONE},
        ),
    ]


CASES = [
    *_pair("Relu"),
    *_pair("Relu6"),
    *_pair("LeakyRelu"),
    *_pair("Elu", "outputs"),
    *_pair("Selu", "outputs"),
    *_pair("Softplus"),
    *_pair("Softsign"),
]
