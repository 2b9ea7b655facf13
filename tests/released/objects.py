"""What users can pickle: how to make each object, and a use of it that gives arrays.

A release's pickles come from these, so add entries but do not change them.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

import tfgrads
from tests.released import trainers
from tests.support import normal
from tfgrads import flax as layers

X = normal(2, 6, 6, 2)


def nnx_layer(name, *args, **options):
    def make():
        rngs = {} if name == "GradientReversal" else {"rngs": nnx.Rngs(0)}
        return getattr(layers, name)(*args, **options, **rngs)

    @nnx.jit
    def use(layer):
        y, grad = nnx.value_and_grad(lambda layer, x: jnp.sin(layer(x)).sum(), argnums=1)(layer, X)
        return y, grad, nnx.to_pure_dict(nnx.state(layer))

    return make, use


def linen_layer(name, *args, **options):
    @functools.partial(jax.jit, static_argnums=0)
    def use(layer):
        def total(x):
            y, variables = layer.init_with_output(jax.random.key(0), x)
            return jnp.sin(y).sum(), variables

        return jax.value_and_grad(total, has_aux=True)(X)

    return lambda: getattr(tfgrads.linen, name)(*args, **options), use


def optimizer_state(trainer):
    def make():
        state, step = trainer()
        return jax.jit(step)(state)["optimizer"]

    def use(stored):
        state, step = trainer()
        return jax.jit(step)(state | {"optimizer": stored})

    return make, use


def kernel_init(key, shape, dtype):
    """Linen keeps its initializers, and pickle refuses the default one."""
    return normal(*shape).astype(dtype)


def exported():
    """A serialised program names the containers among its arguments and results."""
    arguments = [USES[name][0]() for name in ("IndexedSlices", "SparseTensor", "Outputs")]
    export = jax.export.export(jax.jit(lambda *xs: xs), platforms=["cpu", "cuda", "tpu"])
    return bytes(export(*arguments).serialize()), arguments


USES = {
    "flax-Conv": nnx_layer("Conv", 2, 3, (3, 3), 2),
    "flax-ConvTranspose": nnx_layer("ConvTranspose", 2, 3, (3, 3), 2),
    "flax-DepthwiseConv": nnx_layer("DepthwiseConv", 2, (3, 3), depth_multiplier=2),
    "flax-BatchNorm": nnx_layer("BatchNorm", 2, momentum=0.5, bessel_correction=False),
    "flax-FractionalMaxPool": nnx_layer("FractionalMaxPool", 1.44, overlapping=True),
    "flax-FractionalAvgPool": nnx_layer("FractionalAvgPool", 1.7, pseudo_random=True),
    "flax-GradientReversal": nnx_layer("GradientReversal", 0.5),
    "linen-Conv": linen_layer("Conv", 3, (3, 3), 2, kernel_init=kernel_init),
    "linen-ConvTranspose": linen_layer("ConvTranspose", 3, (3, 3), kernel_init=kernel_init),
    "linen-DepthwiseConv": linen_layer("DepthwiseConv", (3, 3), kernel_init=kernel_init),
    "linen-BatchNorm": linen_layer("BatchNorm", use_running_average=False, epsilon=0.5),
    "linen-FractionalMaxPool": linen_layer("FractionalMaxPool", 1.44, overlapping=True),
    "linen-FractionalAvgPool": linen_layer("FractionalAvgPool", 1.7, pseudo_random=True),
    "linen-GradientReversal": linen_layer("GradientReversal", 0.5),
    **{name: optimizer_state(trainer) for name, trainer in trainers.OPTIMIZERS.items()},
    "IndexedSlices": (
        lambda: tfgrads.IndexedSlices(normal(3, 2), [2, 0, 2], (4, 2)),
        lambda slices: tfgrads.convert_to_tensor(slices),
    ),
    "SparseTensor": (
        lambda: tfgrads.SparseTensor([[0, 1], [2, 0]], normal(2), (3, 2)),
        lambda x: tfgrads.sparse.to_dense(x),
    ),
    "Outputs": (lambda: tfgrads.nn.top_k(X, 1), lambda top: top._asdict()),
    "DType": (lambda: tfgrads.int16, lambda dtype: tfgrads.cast(X * 100, dtype)),
    "Explanation": (
        lambda: tfgrads.explain(tfgrads.nn.softmax, X),
        lambda rows: [np.frombuffer(f"{row.op} {row.inputs}".encode(), np.uint8) for row in rows],
    ),
    "export": (exported, lambda pair: jax.export.deserialize(bytearray(pair[0])).call(*pair[1])),
}
