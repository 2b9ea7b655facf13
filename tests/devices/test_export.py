import jax

from tests.devices import training
from tests.support import assert_close


def test_a_training_step_exports_with_a_symbolic_batch_and_no_kernel():
    state = training.initial_state()
    batch = jax.export.symbolic_args_specs(training.batch(), "batch, ...")
    exported = jax.export.export(training.step, platforms=["cpu", "cuda", "tpu"])(state, *batch)
    assert "custom_call @tfgrads" not in exported.mlir_module()
    for size in (1, 6):
        inputs = state, *training.batch(size)
        assert_close(
            jax.export.deserialize(exported.serialize()).call(*inputs), training.step(*inputs)
        )
