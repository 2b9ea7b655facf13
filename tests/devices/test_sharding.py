"""Several devices give the results of one, without gathering what is sharded."""

import collections
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P

from tests.support import assert_close, cpu_mesh, normal
from tfgrads import flax as layers, image, nn
from tfgrads._forms import CPU, GPU, TPU
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.inspection import distinct
from tfgrads._forms.settings import forced

DEVICES = 4
IMAGES, LOGITS, VECTOR, KEY = normal(8, 9, 9, 4), normal(8, 12), normal(4), jax.random.key(0)
LABELS = np.int32([0, 11, 5, 3, 7, 7, 2, 9])
MODES = ["automatic", "explicit", "shard_map"]

# Each takes a sharded batch, then shared weights, then the name of a `shard_map` axis or None.
WORK = {
    "batch norm": (
        IMAGES * 3 + np.arange(8, dtype=np.float32)[:, None, None, None],
        VECTOR,
        lambda x, w, axis: nn.fused_batch_norm(x, w, w, axis_name=axis)[0],
    ),
    "frozen batch norm": (
        IMAGES,
        VECTOR,
        lambda x, w, _: nn.fused_batch_norm(x, w, w, VECTOR, VECTOR**2, is_training=False)[0],
    ),
    "bias": (IMAGES, VECTOR, lambda x, w, _: nn.bias_add(x, w)),
    "sparse cross-entropy": (
        LOGITS,
        LOGITS[0],
        lambda x, w, _: nn.sparse_softmax_cross_entropy_with_logits(x.argmin(-1), x * w),
    ),
    "dense cross-entropy": (
        LOGITS,
        LOGITS[0],
        lambda x, w, _: nn.softmax_cross_entropy_with_logits(nn.softmax(x), x * w),
    ),
    "fractional max": (
        IMAGES,
        VECTOR,
        lambda x, w, _: nn.fractional_max_pool(x * w, 1.4, overlapping=True, key=KEY)[0],
    ),
    "fractional average": (
        IMAGES,
        VECTOR,
        lambda x, w, _: nn.fractional_avg_pool(x * w, 1.4, key=KEY)[0],
    ),
    "convolution": (IMAGES, normal(3, 3, 4, 8), lambda x, w, _: nn.conv2d(x, w, 2, "SAME")),
    "transposed convolution": (
        IMAGES,
        normal(3, 3, 2, 4),
        lambda x, w, _: nn.conv2d_transpose(x, w, (len(x), 18, 18, 2), 2),
    ),
    "depthwise": (
        IMAGES,
        normal(3, 3, 4, 2),
        lambda x, w, _: nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "SAME"),
    ),
    "max pool": (IMAGES, VECTOR, lambda x, w, _: nn.max_pool2d(x * w, 3, 2, "SAME")),
    "average pool": (IMAGES, VECTOR, lambda x, w, _: nn.avg_pool2d(x * w, 3, 2, "SAME")),
    "tiled max pool": (IMAGES, VECTOR, lambda x, w, _: nn.max_pool2d(x * w, 3, 3, "VALID")),
    "LRN": (IMAGES, VECTOR, lambda x, w, _: nn.lrn(x * w, 1)),
    "resize": (IMAGES, VECTOR, lambda x, w, _: image.resize(x * w, (12, 5))),
    "log-softmax": (LOGITS, LOGITS[0], lambda x, w, _: nn.log_softmax(nn.gelu(x * w))),
    "pool with argmax": (
        IMAGES,
        VECTOR,
        lambda x, w, _: nn.max_pool_with_argmax(x * w, 2, 2, "VALID")[0],
    ),
}


def mesh_for(mode):
    kind = AxisType.Explicit if mode == "explicit" else AxisType.Auto
    return cpu_mesh((DEVICES,), ("devices",), (kind,))


def with_gradients(f):
    def loss(x, w):
        y = f(x, w)
        return jnp.sin(y).sum(), y

    return jax.jit(jax.grad(loss, (0, 1), has_aux=True))


def run_sharded(mode, f, x, w, spec):
    """The results, and how often each collective appears in the compiled program."""
    mesh = mesh_for(mode)
    with jax.set_mesh(mesh):
        arrays = jax.device_put((x, w), (NamedSharding(mesh, spec), NamedSharding(mesh, P())))
        call = lambda x, w: f(x, w, "devices" if mode == "shard_map" else None)
        if mode == "shard_map":
            call = jax.shard_map(call, in_specs=(spec, P()), out_specs=spec)
        compiled = with_gradients(call).lower(*arrays).compile()
        pattern = r" (all-gather|all-reduce|all-to-all|collective-permute|reduce-scatter)[a-z-]*\("
        return compiled(*arrays), collections.Counter(re.findall(pattern, compiled.as_text()))


@pytest.mark.optimised
@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("work", WORK)
def test_a_sharded_batch_is_never_gathered(work, mode):
    x, w, f = WORK[work]
    whole = with_gradients(lambda x, w: f(x, w, None))
    want = whole(x, w)
    for _, name, _ in distinct([CPU, GPU, TPU, "pallas"], whole, x, w):
        with forced(name):
            got, collectives = run_sharded(mode, f, x, w, P("devices"))
        assert_close(got, want)
        assert set(collectives) == {"all-reduce"}, name


@pytest.mark.optimised
@pytest.mark.parametrize("mode", MODES)
def test_batch_norm_needs_no_more_all_reduces_than_flax(mode):
    def all_reduces(module):
        def f(x, w, axis):
            layer = module.BatchNorm(4, axis_name=axis, rngs=nnx.Rngs(0))
            layer.scale[...], layer.bias[...] = w, w * w
            return layer(x)

        return run_sharded(mode, f, IMAGES, VECTOR, P("devices"))[1]["all-reduce"]

    assert 0 < all_reduces(layers) <= all_reduces(nnx)


@pytest.mark.optimised
@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("offset, scale", [(1e4, 1), (0, 1e25)])
@pytest.mark.parametrize("path", [REFERENCE, TPU], indirect=True)
def test_sharded_batch_norm_keeps_its_digits(mode, offset, scale, path):
    x, w, f = WORK["batch norm"]
    x = x * np.float32(scale) + np.float32(offset)
    wide = x.astype(np.float64)
    want = (wide - wide.mean((0, 1, 2))) / np.sqrt(wide.var((0, 1, 2)) + 1e-3) * w + w
    assert_close(run_sharded(mode, f, x, w, P("devices"))[0][1], want, 1e-6)


@pytest.mark.optimised
@pytest.mark.slow
@pytest.mark.parametrize("mode", ["automatic", "explicit"])
@pytest.mark.parametrize(
    "loss",
    [
        lambda x: nn.sparse_softmax_cross_entropy_with_logits(LABELS, x),
        lambda x: nn.softmax_cross_entropy_with_logits(np.eye(12, dtype=np.float32)[LABELS], x),
    ],
    ids=["sparse", "dense"],
)
@pytest.mark.parametrize("path", [REFERENCE, GPU], indirect=True)
def test_sharded_classes_are_never_gathered(mode, loss, path):
    f, w = lambda x, w, _=None: loss(x * w), np.float32(2)
    got, collectives = run_sharded(mode, f, LOGITS, w, P(None, "devices"))
    assert_close(got, with_gradients(f)(LOGITS, w))
    assert set(collectives) == {"all-reduce"}
