"""Compiles every op with its gradient, and a sharded training step, for a chip. Nothing runs.

Start it with `make tpu-check` or `make gpu-check`. `ARGS=Conv` picks ops by a pattern.
"""

import re
import sys

import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from benchmarks.compiled import chips
from benchmarks.compiled.program import Program
from tests.cases import all_cases
from tests.devices import training
from tfgrads import nn
from tfgrads._forms import GPU, TPU
from tfgrads._forms.settings import forced

POOLS = [
    lambda x: nn.max_pool2d(x, 3, 2, "SAME"),
    lambda x: nn.max_pool2d(x, 2, 2, "VALID"),
    lambda x: nn.fractional_max_pool(x, 1.44, overlapping=True, seed=1)[0],
    lambda x: nn.fractional_max_pool(x, 4.5, seed=1)[0],
    lambda x: nn.fractional_avg_pool(x, 1.44, overlapping=True, seed=1)[0],
]


def compile_case(case, chip):
    function = case.outputs_and_gradients if case.differentiable else case.outputs
    Program(lambda x, _: function(x), (case.inputs(), np.int32(0)), (None, None)).lowered(
        chip
    ).compile()


def compile_training_step(chip):
    step = Program(training.step, (training.initial_state(), *training.batch(64)), (None, 0, 0))
    text = step.lowered(chip, 4).compile().as_text()
    assert "all-reduce" in text and "all-gather" not in text


def every_pool(x):
    return [jax.value_and_grad(lambda x, f=f: jnp.sum(f(x) ** 2))(x) for f in POOLS]


def compile_pallas(chip):
    def uses_it(function, shape, dtype=np.float32, count=1):
        x = jax.ShapeDtypeStruct(shape, dtype)
        lowered = Program(function, [x], [0]).lowered(chip, count)
        text = lowered.compile().as_text()
        return text.count('custom_call_target="tpu_custom_call"')

    def by_hand(x):
        mesh = jax.sharding.Mesh(np.array(chips.devices(chip)), ("batch",))
        spec = jax.P("batch")
        pools = jax.shard_map(
            lambda x: [f(x) for f in POOLS], mesh=mesh, in_specs=spec, out_specs=spec
        )
        return jax.value_and_grad(lambda x: sum(jnp.sum(y**2) for y in pools(x)))(x)

    with tfgrads.pallas_kernels(True):
        for dtype in (np.float32, jnp.bfloat16):
            for shape in [(8, 9, 10, 128), (100, 9, 10, 200), (128, 9, 10, 24), (64, 6, 256, 128)]:
                assert uses_it(every_pool, shape, dtype) == 2 * len(POOLS), (shape, dtype)
        assert uses_it(by_hand, (32, 9, 10, 128), count=4) == 2 * len(POOLS)
        assert not uses_it(every_pool, (32, 9, 10, 128), count=4)
        assert not uses_it(every_pool, (8, 9, 10, 3))


def main(chip, pattern=""):
    cases, failed = {case.op: case for case in reversed(all_cases())}, []
    ops = [op for op in tfgrads.list_ops() if re.search(pattern, op)]
    # The samples are small, so they need forcing to take the forms that large arrays do.
    with forced(GPU if chip == "h100" else TPU):
        for op in ops:
            try:
                compile_case(cases[op], chip)
            except Exception as error:
                failed.append(op)
                print(f"{op}: {error!r:.500}", flush=True)
        compile_training_step(chip)
    print(f"Compiled {len(ops) - len(failed)} of {len(ops)} ops, and a sharded step, for {chip}.")
    for tpu in ("v5e", "v6e") if chip != "h100" else ():
        compile_pallas(tpu)
        print(f"Compiled the Pallas kernels for {tpu}.")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main(*sys.argv[1:])
