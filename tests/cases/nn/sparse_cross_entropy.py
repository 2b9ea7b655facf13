import numpy as np

from tests.cases.case import Case, sample

CASES = [
    Case(
        "SparseSoftmaxCrossEntropyWithLogits",
        {"features": sample(4, 37), "labels": np.int32([0, 36, 5, 16])},
        empty={"features": np.zeros((0, 37)), "labels": np.int32([])},
    )
]
