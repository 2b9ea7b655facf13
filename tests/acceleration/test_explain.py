import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from jax.sharding import AxisType

import tfgrads
from tests.acceleration.support import conv, needs_kernels
from tests.support import cpu_mesh, normal
from tfgrads import accelerate, explain, nn
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.settings import forced
from tfgrads._native import library

pytestmark = needs_kernels
X, W = normal(4, 8, 8, 16), normal(3, 3, 16, 16)


def network(x, w):
    x = nn.fused_batch_norm(nn.conv2d(x, w, 1, "SAME"), w[0, 0, 0], w[0, 0, 1])[0]
    return nn.max_pool2d(nn.relu(x), 2, 1, "SAME").sum()


def test_it_lists_both_passes():
    report, best = explain(jax.value_and_grad(network, 1), X, W), library.instruction_sets()[0]
    assert [row.op for row in report] == [
        *("Conv2D", "FusedBatchNormV3", "MaxPool"),
        *("MaxPool gradient", "FusedBatchNormV3 gradient", "Conv2DBackpropFilter"),
    ]
    assert {(row.form, row.reason) for row in report} == {(best, "")}
    lines = str(report).splitlines()
    assert lines[1].split() == ["Conv2D", "float32", "4x8x8x16,", "3x3x16x16", best]
    assert lines[-1] == "In their fastest form: 6 of 6."
    assert str(explain(jnp.sin, X)) == "No op here has several forms."


def reasons(*call):
    return " ".join(row.reason for row in explain(*call))


@pytest.mark.parametrize(
    "call, reason",
    [
        ((nn.softmax, X.astype(np.float16)), "it needs float32 or bfloat16"),
        ((nn.softmax, X[0, 0]), "only from 2,048 elements"),
        ((nn.lrn, X, 2, 1.0, 1.0, 0.6), "a beta of 0.5 or 0.75"),
        ((nn.conv2d, X.astype(np.float16), W.astype(np.float16), 1, "SAME"), "it needs float32"),
        ((conv, X, W), "outside tfgrads.accelerate"),
        ((accelerate(conv), X[:1, :2, :2], W), "at least 6 output pixels"),
        (
            (jax.vmap(nn.linear_cross_entropy), np.zeros((2, 64), int), *[normal(2, 64, 16)] * 2),
            "under vmap",
        ),
    ],
)
def test_it_says_why_not(call, reason):
    assert reason in reasons(*call)


def test_settings_and_devices_count():
    jitted = jax.jit(network)
    assert not reasons(jitted, X, W).strip()
    with tfgrads.native_kernels(False):
        assert reasons(jitted, X, W).count("turned the kernels off") == 3
    with forced(REFERENCE):
        assert reasons(jitted, X, W).count("TFGRADS_FORMS") == 3
    mesh = cpu_mesh((4,), ("d",), (AxisType.Auto,))
    x = jax.ShapeDtypeStruct(X.shape, X.dtype, sharding=jax.NamedSharding(mesh, jax.P("d")))
    assert reasons(jitted, x, W).count("use a shard_map") == 3
    by_hand = jax.shard_map(
        accelerate(conv), mesh=mesh, in_specs=(jax.P("d"), jax.P()), out_specs=jax.P("d")
    )
    assert [row.reason for row in explain(by_hand, x, W)] == [""]


def test_a_step_that_only_changes_its_model_is_explained_and_not_run():
    @nnx.jit
    def step(model, optimizer, x):
        optimizer.update(model, nnx.grad(accelerate(lambda model: (model(x) ** 2).sum()))(model))

    model = nnx.Conv(16, 16, (3, 3), rngs=nnx.Rngs(0))
    optimizer = nnx.Optimizer(model, optax.sgd(0.1), wrt=nnx.Param)
    assert [row.op for row in explain(step, model, optimizer, x=X)] == [
        "Conv2D",
        "Conv2DBackpropFilter",
    ]
    assert optimizer.step[...] == 0
    with pytest.raises(TypeError, match="explain: function must be callable"):
        explain(None)
