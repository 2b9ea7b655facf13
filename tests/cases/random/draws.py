import types

import numpy as np

import tfgrads
from tests.cases.case import Case

_ALPHA, _NO_ALPHA = np.array([0.75, 1.0, 2.5]), {"alpha": np.zeros(0), "shape": [2, 0]}
_SEED, _KEY = np.int32([3, -8]), np.uint32([1, 2])


def _keyed(op):
    return lambda ops, **args: getattr(ops, op)(**args, key=_KEY)


def _our_draw(op, **extra):
    """Our numbers, with the gradient that TensorFlow's rule gives them."""

    def oracle(tf, **args):
        floats = [name for name, x in args.items() if tf.is_tensor(x)]
        plain = args | {name: args[name].numpy() for name in floats}
        drawn = tf.constant(np.asarray(getattr(tfgrads.raw_ops, op)(**plain, **extra)))
        inputs = [*map(tf.constant, plain.values())]
        call = types.SimpleNamespace(inputs=inputs, outputs=[drawn])
        from tensorflow.python.framework.ops import _gradient_registry

        def gradient(grad):
            return _gradient_registry.lookup(op)(call, grad)[-len(floats) :]

        return tf.custom_gradient(lambda *_: (drawn, gradient))(*(args[n] for n in floats))

    return oracle


def _gamma(op, args, **options):
    """The gradient is that of the quantile function, which a rejection sampler does not follow."""
    return Case(op, args | {"alpha": _ALPHA}, empty=_NO_ALPHA, true_derivative=False, **options)


def _poisson(op, dtype):
    """A rate this small draws 0 from any generator. test_draws.py tests the distribution."""
    args = {"shape": [2], "rate": np.array([0, 1e-30, 0])}
    oracle = lambda tf, **args: tf.random.poisson(args["shape"], args["rate"], dtype)
    return Case(op, args, call=_keyed(op), oracle=oracle, differentiable=False)


CASES = [
    _poisson("RandomPoisson", np.float32),
    _poisson("RandomPoissonV2", np.int32),
    _gamma(
        "RandomGamma",
        {"shape": [2]},
        call=_keyed("RandomGamma"),
        oracle=_our_draw("RandomGamma", key=_KEY),
    ),
    _gamma("StatelessRandomGammaV2", {"shape": [2, 3], "seed": _SEED}),
    _gamma(
        "StatelessRandomGammaV3",
        {"shape": [2, 3], "key": np.uint64([5]), "counter": np.uint64([2**32 - 300, 7]), "alg": 1},
    ),
    # TensorFlow has no gradient for it. test_draws.py checks ours.
    Case(
        "RandomGammaGrad",
        {"alpha": _ALPHA, "sample": np.array([[0], [0.25], [6]])},
        differentiable=False,
    ),
    Case(
        "StatelessParameterizedTruncatedNormal",
        {
            "shape": [4, 2],
            "seed": _SEED,
            "means": np.array([0.25, -0.5]),
            "stddevs": np.array(1.5),
            "minvals": np.array([-1.0, 0.5]),
            "maxvals": np.array([2.0]),
        },
        oracle=_our_draw("StatelessParameterizedTruncatedNormal"),
        empty={"shape": [0, 2], "maxvals": np.zeros((0, 1))},
        true_derivative=False,
    ),
]
