"""Compiles every op with its gradient, and a sharded training step, for a TPU v5e. Nothing runs.

Start it with `make tpu-check`, which isolates the compiler. `ARGS=Conv` picks ops by a pattern.
"""

import re
import sys

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec, SingleDeviceSharding

import tfgrads
from benchmarks import tpu
from tests.cases import all_cases
from tests.devices import training


def placed(tree, sharding):
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), tree)


def compile_case(case, device):
    function = case.outputs_and_gradients if case.differentiable else case.outputs
    sharding = SingleDeviceSharding(device)
    jax.jit(function, out_shardings=sharding).lower(placed(case.inputs(), sharding)).compile()


def compile_training_step(devices):
    mesh = Mesh(np.array(devices), ("batch",))
    state = placed(training.initial_state(), NamedSharding(mesh, PartitionSpec()))
    batch = placed(training.batch(64), NamedSharding(mesh, PartitionSpec("batch")))
    text = training.step.lower(state, *batch).compile().as_text()
    assert "all-reduce" in text and "all-gather" not in text


def main(pattern=""):
    devices, failed = tpu.devices(), []
    cases = {case.op: case for case in reversed(all_cases())}
    ops = [op for op in tfgrads.list_ops() if re.search(pattern, op)]
    for op in ops:
        try:
            compile_case(cases[op], devices[0])
        except Exception as error:
            failed.append(op)
            print(f"{op}: {error!r:.500}", flush=True)
    compile_training_step(devices)
    print(f"Compiled {len(ops) - len(failed)} of {len(ops)} ops, and a sharded step, for a v5e.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main(*sys.argv[1:])
