import numpy as np

from tests.cases.case import Case, sample

_EMPTY = np.zeros((0, 1))
_REAL = sample(3, 4) * 4
_POSITIVE = np.abs(_REAL)
_UNIT = np.abs(sample(3, 4)) / 2
_SHAPES = np.array([0.375, 1.25, 4.5, 9.0])


def _unary(x, *ops):
    return [Case(op, {"x": x}, empty={"x": _EMPTY}) for op in ops]


def _digamma(tf, x):
    """In float32, TensorFlow's gradient is wrong round x = -8."""
    return tf.cast(tf.math.digamma(tf.cast(x, tf.float64)), tf.float32)


def _igamma_grad_a(tf, a, x):
    """TensorFlow has no gradient for this op, so differences in float64 stand in for the op."""
    a, x = tf.cast(a, tf.float64), tf.cast(x, tf.float64)
    return tf.cast((tf.math.igamma(a + 1e-5, x) - tf.math.igamma(a - 1e-5, x)) / 2e-5, tf.float32)


CASES = [
    *_unary(_REAL, "BesselI0e", "BesselI1e", "BesselJ0", "BesselJ1", "Dawsn", "Lgamma"),
    Case("Digamma", {"x": _REAL}, oracle=_digamma, empty={"x": _EMPTY}),
    *_unary(_REAL / 2, "BesselI0", "BesselI1", "Erf", "Erfc", "FresnelCos", "FresnelSin"),
    *_unary(_POSITIVE, "BesselK0", "BesselK0e", "BesselK1", "BesselK1e", "BesselY0", "BesselY1"),
    *_unary(_POSITIVE, "Expint", "Spence"),
    *_unary(sample(3, 4) / 2, "Erfinv"),
    *_unary(_UNIT, "Ndtri"),
    *(
        Case(op, {"a": _SHAPES, "x": _POSITIVE[:, :1]}, oracle=oracle, empty={"x": _EMPTY})
        for op, oracle in [("Igamma", None), ("Igammac", None), ("IgammaGradA", _igamma_grad_a)]
    ),
    Case(
        "Betainc",
        {"a": _POSITIVE, "b": _POSITIVE[::-1, ::-1], "x": _UNIT},
        fixed=("a", "b"),
        empty=dict.fromkeys("abx", _EMPTY),
    ),
    Case("Zeta", {"x": _SHAPES + 1, "q": 1 + _UNIT[:, :1]}, fixed=("x",), empty={"q": _EMPTY}),
    Case(
        "Polygamma",
        {"a": np.arange(4.0), "x": 1 + _POSITIVE[:, :1]},
        fixed=("a",),
        empty={"x": _EMPTY},
    ),
]
