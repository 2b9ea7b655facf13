import numpy as np

from tests.cases.case import Case, sample

CASES = [
    Case(op, {"tensor": sample(2, 3), "message": "x"}, empty={"tensor": np.zeros((0, 3))})
    for op in ("CheckNumerics", "CheckNumericsV2")
]
