"""Products of float32 matrices, by the kernels of a convolution whose filter has one tap.

They read either factor transposed in place, and share a batch of small products between threads.
XLA does neither.
"""

import functools

import jax
import jax.numpy as jnp

from tfgrads import _native
from tfgrads._forms import in_best_form
from tfgrads._ops.nn.convolution.kernels import FILTER_GRADIENT, FORWARD, INPUT_GRADIENT, Axis, Pass

# As `einsum` writes them. A convolution reads r channels of each pixel p, and writes w.
PLAIN, FIRST_TURNED, SECOND_TURNED = "pr,rw->pw", "pr,pw->rw", "pw,rw->pr"
_PASSES = {PLAIN: FORWARD, FIRST_TURNED: FILTER_GRADIENT, SECOND_TURNED: INPUT_GRADIENT}


def by_kernel(kind: str, instruction_set: str, a: jax.Array, b: jax.Array) -> jax.Array:
    sizes = dict(zip(kind[:2] + kind[3:5], (*a.shape, *b.shape)))
    axes = Axis(sizes["p"], sizes["p"]), Axis()
    run = Pass(_PASSES[kind], 1, sizes["r"], sizes["w"], 1, axes).run
    y = run(instruction_set, b, a) if kind == SECOND_TURNED else run(instruction_set, a, b)
    return y.reshape([sizes[label] for label in kind[-2:]])


def product_of_each(kind: str, a: jax.Array, b: jax.Array) -> jax.Array:
    def each(instruction_set: str, a: jax.Array, b: jax.Array) -> jax.Array:
        return jax.vmap(functools.partial(by_kernel, kind, instruction_set))(a, b)

    reference = jax.vmap(functools.partial(jnp.einsum, kind))
    return in_best_form(reference, a, b, forms=_native.forms_around_kernels(each), op="")
