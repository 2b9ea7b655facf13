import jax.numpy as jnp
import numpy as np

from tests.cases.case import Case, sample


def _sums(total, raw_ops, grad, s0, s1):
    """Uses the results as a gradient function would: as axes, also under jit."""
    return [total(grad, axes) for axes in raw_ops.BroadcastGradientArgs(s0=s0, s1=s1)]


CASES = [
    Case(
        "SquaredDifference",
        {"x": sample(2, 1, 4), "y": sample(3, 1)},
        empty={"x": np.zeros((0, 1, 4))},
    ),
    Case(
        "BroadcastGradientArgs",
        {"grad": sample(2, 3, 4), "s0": [2, 1, 4], "s1": [3, 1]},
        call=lambda raw_ops, **args: _sums(jnp.sum, raw_ops, **args),
        oracle=lambda tf, **args: _sums(tf.reduce_sum, tf.raw_ops, **args),
        empty={"grad": np.zeros((0, 3, 4)), "s0": [0, 1, 4]},
    ),
]
