"""A small network's training step. As a script, it is one of several processes that share it."""

import functools
import json
import sys

import jax
import numpy as np
import optax
from jax.sharding import AxisType, NamedSharding, PartitionSpec
from jaxlib import _jax

from tests.support import normal
from tfgrads import nn, optimizers

OPTIMIZER = optimizers.Momentum(0.05, 0.9)


def initial_state():
    params = {
        "filter": normal(3, 3, 3, 8) / 5,
        "depthwise": normal(3, 3, 8, 1) / 3,
        "scale": np.ones(8, np.float32),
        "offset": np.zeros(8, np.float32),
        "bias": np.zeros(8, np.float32),
    }
    return params, OPTIMIZER.init(params), (np.zeros(8, np.float32), np.ones(8, np.float32))


def batch(size=8):
    return normal(size, 16, 16, 3), np.arange(size, dtype=np.int32) % 8


def loss(params, moving, images, labels, key):
    x = nn.conv2d(images, params["filter"], 1, "SAME")
    x, *moving = nn.fused_batch_norm(
        x, params["scale"], params["offset"], *moving, exponential_avg_factor=0.1
    )
    x = nn.fractional_max_pool(nn.relu(x), 1.3, overlapping=True, key=key)[0]
    x = nn.max_pool2d(nn.depthwise_conv2d(x, params["depthwise"], [1] * 4, "SAME"), 3, 2, "SAME")
    x = nn.avg_pool2d(nn.fractional_avg_pool(x, 1.4, key=key)[0], 2, 2, "VALID")
    logits = nn.bias_add(x.mean((1, 2)), params["bias"])
    return nn.sparse_softmax_cross_entropy_with_logits(labels, logits).mean(), tuple(moving)


@jax.jit
def step(state, images, labels):
    params, slots, moving = state
    key = jax.random.key(slots.count)
    (value, moving), grads = jax.value_and_grad(loss, has_aux=True)(
        params, moving, images, labels, key
    )
    updates, slots = OPTIMIZER.update(grads, slots)
    return (optax.apply_updates(params, updates), slots, moving), value


def train(images, labels):
    state, losses = initial_state(), []
    for _ in range(10):
        state, value = step(state, images, labels)
        losses.append(float(value))
    return [losses, *(np.asarray(x).tolist() for x in jax.tree.leaves(state))]


if __name__ == "__main__":
    address, process = f"127.0.0.1:{sys.argv[1]}", int(sys.argv[2])
    # Left alone, Gloo would listen at whatever address the host's name has.
    _jax.make_gloo_tcp_collectives = functools.partial(
        _jax.make_gloo_tcp_collectives, hostname="127.0.0.1"
    )
    jax.distributed.initialize(
        address,
        num_processes=2,
        process_id=process,
        coordinator_bind_address=address,
        cluster_detection_method="deactivate",
    )
    mesh = jax.make_mesh((2,), ("batch",), (AxisType.Auto,))
    sharding = NamedSharding(mesh, PartitionSpec("batch"))
    shares = [np.split(x, 2)[process] for x in batch()]
    print(json.dumps(train(*(jax.make_array_from_process_local_data(sharding, x) for x in shares))))
