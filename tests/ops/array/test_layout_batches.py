"""The layout functions on a batch that is sharded, or whose size is symbolic."""

import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P

import tfgrads
from tests.support import assert_close, cpu_mesh, normal
from tfgrads import raw_ops

X = normal(2, 3, 4)
MARGINS = [[1, 1], [0, 2]]


def batchwise(x):
    """Calls that treat each example alone."""
    image = tfgrads.tile(x[:, :2, :2, None], [1, 1, 1, 4])
    lengths = (x[:, 0, 0] > 0).astype(np.int32) + 2
    step = jnp.argmax(X[0, :, 0])
    whole = {"begin_mask": 1, "end_mask": 1, "shrink_axis_mask": 2}
    return [
        tfgrads.reshape(x, tfgrads.concat([tfgrads.shape(x)[:1], [-1]], 0)),
        tfgrads.reshape(x, [tfgrads.size(x) // 12, 12]),
        tfgrads.squeeze(tfgrads.expand_dims(x, 1), 1),
        tfgrads.linalg.matrix_transpose(tfgrads.ensure_shape(x, [None, 3, 4])),
        tfgrads.concat(tfgrads.split(x, [1, -1], 1)[::-1], 1),
        tfgrads.stack(tfgrads.unstack(x, axis=2), 1),
        tfgrads.pad(x, [[0, 0], *MARGINS], constant_values=2),
        tfgrads.pad(x, [[0, 0], *MARGINS], "REFLECT"),
        tfgrads.slice(x, [0, step, 1], [-1, 1, 2]),
        tfgrads.strided_slice(x, [0, 0, 3], [0, 0, 0], [1, 1, -2], **whole),
        tfgrads.strided_slice(x, [0, step], [0, 0], **whole),
        raw_ops.TensorStridedSliceUpdate(x, [0, step], [0, 0], [1, 1], x[:, 0] * 2, **whole),
        raw_ops.TensorStridedSliceUpdate(x, [0, 1], [0, 0], [1, 1], 2.0, **whole),
        raw_ops.TensorStridedSliceUpdate(x, [0, 0], [0, 3], [1, 2], 2.0, end_mask=1),
        tfgrads.reverse_sequence(tfgrads.reverse(x, [2]), lengths, 1),
        tfgrads.roll(x, [step, 1], [1, 2]),
        tfgrads.broadcast_to(x[:, :1], tfgrads.shape(x)),
        tfgrads.repeat(x, 2, 1),
        tfgrads.repeat(x, [2, 0, 1], 1),
        tfgrads.one_hot(lengths, 4) + tfgrads.ones_like(x[:, 0]),
        tfgrads.linspace(x, 1.0, 3, axis=1),
        tfgrads.nn.space_to_depth(image, 2),
        tfgrads.nn.depth_to_space(image, 2),
    ]


def batchwise_and_gradient(x):
    outputs, pullback = jax.vjp(batchwise, x)
    return outputs, pullback(outputs)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["explicit", "shard_map", "symbolic"])
def test_sharded_or_symbolic_batch(how):
    x, function = normal(8, 3, 4), batchwise_and_gradient
    want = jax.jit(function)(x)
    mesh = cpu_mesh((4,), ("batch",), (AxisType.Explicit,))
    with contextlib.nullcontext() if how == "symbolic" else jax.set_mesh(mesh):
        if how == "symbolic":
            spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3, 4"), x.dtype)
            function = jax.export.export(jax.jit(function))(spec).call
        else:
            x = jax.device_put(x, NamedSharding(mesh, P("batch")))
        if how == "shard_map":
            function = jax.shard_map(function, out_specs=P("batch"))
        assert_close(jax.jit(function)(x), want)
