"""Convolution problems, and their answers in NumPy float64, one output pixel at a time."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np

from tests.support import normal
from tfgrads import raw_ops


def reference(x, w, dy, strides, dilations, pads):
    """Returns y, (dx, dw) for channels-last x, with one entry per spatial axis in each list."""
    x, w, dy = (np.asarray(a).astype(np.result_type(a, np.float64)) for a in (x, w, dy))
    groups = x.shape[-1] // w.shape[-2]
    y, dx, dw = np.zeros_like(dy), np.zeros_like(x), np.zeros_like(w)

    def by_group(a):
        return a.reshape(len(a), groups, -1)

    for out in np.ndindex(dy.shape[1:-1]):
        for tap in np.ndindex(w.shape[:-2]):
            pixel = np.multiply(out, strides) + np.multiply(tap, dilations) - np.array(pads)[:, 0]
            if np.all((pixel >= 0) & (pixel < x.shape[1:-1])):
                at, to = (slice(None), *pixel), (slice(None), *out)
                a, b, g = by_group(x[at]), by_group(w[tap]), by_group(dy[to])
                y[to] += np.einsum("ngi,igo->ngo", a, b).reshape(len(x), -1)
                dx[at] += np.einsum("ngo,igo->ngi", g, b).reshape(len(x), -1)
                dw[tap] += np.einsum("ngi,ngo->igo", a, g).reshape(len(b), -1)
    return y, (dx, dw)


@dataclasses.dataclass
class Problem:
    """A convolution in channels-last terms, which `run` may pose to the op in either layout."""

    op: str
    x: np.ndarray
    w: np.ndarray
    strides: list
    dilations: list
    padding: str
    pads: list
    channels_first: bool = False

    def run(self, x, w, ops=raw_ops):
        def full(spatial, other):
            return [other, other, *spatial] if self.channels_first else [other, *spatial, other]

        spatial = "DHW"[-len(self.strides) :]
        attrs = {"strides": full(self.strides, 1), "dilations": full(self.dilations, 1)}
        if self.padding == "EXPLICIT":
            attrs["explicit_paddings"] = np.ravel(full(self.pads, (0, 0))).tolist()
        op = functools.partial(getattr(ops, self.op), filter=w, padding=self.padding, **attrs)
        if not self.channels_first:
            return op(input=x)
        return jnp.moveaxis(op(input=jnp.moveaxis(x, -1, 1), data_format=f"NC{spatial}"), 1, -1)

    def grad(self):
        return normal(*jax.eval_shape(self.run, self.x, self.w).shape, seed=1)

    def expected(self):
        depthwise = self.op.startswith("Depthwise")
        w = self.w.reshape(*self.w.shape[:2], 1, -1) if depthwise else self.w
        y, (dx, dw) = reference(self.x, w, self.grad(), self.strides, self.dilations, self.pads)
        return y, (dx, dw.reshape(self.w.shape))


def grouped(op="Conv2D", filter_shape=(3, 2, 2, 6), channels_first=False):
    x, pads = normal(4, 6, 7, 4), [[3, 0], [1, 2]]
    return Problem(op, x, normal(*filter_shape), [2, 1], [1, 2], "EXPLICIT", pads, channels_first)
