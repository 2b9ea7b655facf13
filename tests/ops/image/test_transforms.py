"""The image ops on a sharded batch, and on a batch of unknown size."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.support import assert_close, cpu_mesh, normal
from tfgrads import image

X = normal(4, 6, 20, 3)
FUNCTIONS = {
    "bilinear": lambda x: image.resize(x, [4, 25]),
    "antialiased": lambda x: image.resize(x, [4, 9], antialias=True),
    "color": lambda x: image.hsv_to_rgb(image.rgb_to_hsv(image.adjust_contrast(x, 2) ** 2)),
    "patches": lambda x: image.extract_patches(x, [1, 2, 3, 1], [1, 2, 2, 1], [1] * 4, "SAME"),
    "crop": lambda x: image.crop_and_resize(
        x, jnp.full((x.shape[0], 4), 0.3).at[:, 2:].set(0.8), jnp.arange(x.shape[0]), [3, 2]
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FUNCTIONS)
def test_sharded_and_symbolic_batches(name):
    def step(x):
        y, pullback = jax.vjp(FUNCTIONS[name], x)
        return y, pullback(jnp.sin(y))[0]

    want = jax.jit(step)(X)
    spec = jax.P("batch")
    mesh = cpu_mesh((2,), ("batch",), (jax.sharding.AxisType.Explicit,))
    with jax.set_mesh(mesh):
        sharded = jax.device_put(X, spec)
        assert_close(jax.jit(step)(sharded), want)
        assert_close(jax.jit(jax.shard_map(step, in_specs=spec, out_specs=spec))(sharded), want)
    shape = jax.export.symbolic_shape("batch, 6, 20, 3")
    exported = jax.export.export(jax.jit(step))(jax.ShapeDtypeStruct(shape, np.float32))
    assert [str(y.shape[0]) for y in exported.out_avals] == ["batch", "batch"]
