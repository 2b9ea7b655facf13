"""Convolutions on several devices, and with a symbolic batch size."""

import jax
import jax.numpy as jnp
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec

from tests.ops.nn.convolution_reference import Problem, grouped
from tests.support import assert_close, cpu_mesh, normal, value_and_vjp

DENSE = grouped(filter_shape=(3, 2, 4, 2))
DEPTHWISE = grouped("DepthwiseConv2dNative", (3, 2, 4, 1))


@pytest.mark.optimised
@pytest.mark.parametrize("axis_type", [AxisType.Auto, AxisType.Explicit], ids=str)
@pytest.mark.parametrize(
    "problem, mesh_shape",
    [
        (DENSE, (2, 2)),
        (grouped(channels_first=True), (2, 2)),
        (grouped(), (4, 1)),
        (DEPTHWISE, (2, 2)),
    ],
    ids=["dense", "grouped", "grouped-one-axis", "depthwise"],
)
def test_a_split_batch_is_not_gathered(problem, mesh_shape, axis_type):
    mesh = cpu_mesh(mesh_shape, ("data", "model"), (axis_type, axis_type))
    x, dy = jax.device_put((problem.x, problem.grad()), NamedSharding(mesh, PartitionSpec("data")))
    step = jax.jit(lambda x, w, dy: value_and_vjp(problem.run, x, w, grad=dy))
    compiled = step.lower(x, problem.w, dy).compile()
    assert "all-gather" not in compiled.as_text()
    assert_close(compiled(x, problem.w, dy), problem.expected())


@pytest.mark.parametrize(
    "problem, filter_spec",
    [
        (DENSE, (None, None, None, "model")),
        (DENSE, (None, None, None, "data")),
        (DEPTHWISE, (None, None, "model")),
    ],
)
def test_an_explicitly_split_filter(problem, filter_spec):
    with jax.set_mesh(cpu_mesh((2, 2), ("data", "model"), (AxisType.Explicit,) * 2)):
        x = jax.device_put(problem.x, PartitionSpec("data"))
        w = jax.device_put(problem.w, PartitionSpec(*filter_spec))
        loss = jax.grad(lambda x, w: jnp.sum(problem.run(x, w) * problem.grad()), (0, 1))
        assert_close(jax.jit(loss)(x, w), problem.expected()[1])


@pytest.mark.parametrize("axis_type", [AxisType.Auto, AxisType.Explicit], ids=str)
def test_images_split_by_rows_beside_an_unused_mesh_axis(axis_type):
    x, w = normal(2, 12, 12, 2), normal(3, 3, 2, 2)
    problem = Problem("Conv2D", x, w, [2, 2], [1, 1], "SAME", [[0, 1], [0, 1]])
    mesh = cpu_mesh((2, 2), ("rows", "model"), (axis_type, axis_type))
    x, dy = jax.device_put((x, problem.grad()), NamedSharding(mesh, PartitionSpec(None, "rows")))
    assert_close(value_and_vjp(problem.run, x, w, grad=dy), problem.expected())


def test_shard_map():
    problem, split = grouped(), PartitionSpec("data")
    mesh = cpu_mesh((4,), ("data",), (AxisType.Auto,))
    mapped = jax.shard_map(
        problem.run, mesh=mesh, in_specs=(split, PartitionSpec()), out_specs=split
    )
    got = value_and_vjp(mapped, problem.x, problem.w, grad=problem.grad())
    assert_close(got, problem.expected())


def test_a_symbolic_batch_size():
    problem = grouped()
    arrays = problem.x, problem.w, problem.grad()
    step = jax.jit(lambda x, w, dy: value_and_vjp(problem.run, x, w, grad=dy))
    types = jax.export.symbolic_args_specs(arrays, ("b, ...", "...", "b, ..."))
    assert_close(jax.export.export(step)(*types).call(*arrays), problem.expected())
