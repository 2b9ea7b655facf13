"""A function with the types of its arguments, and its compiled text."""

import multiprocessing
import pathlib
import tempfile
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

import tfgrads
from benchmarks.compiled import chips

OURS, PALLAS, PLAIN = ("ours", "pallas", "plain")


class Program(NamedTuple):
    """`batch_axes` says, for each argument, along which axis several chips would split it."""

    function: Callable[..., Any]
    arguments: Sequence[Any]
    batch_axes: Sequence[int | None]

    def lowered(self, chip: str, count: int = 1) -> jax.stages.Lowered:
        mesh = jax.sharding.Mesh(np.array(chips.devices(chip)[:count]), ("batch",))

        def placed(tree: Any, axis: int | None) -> Any:
            spec = jax.P() if axis is None else jax.P(*[None] * axis, "batch")
            sharding = jax.NamedSharding(mesh, spec)
            return jax.tree.map(
                lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), tree
            )

        arguments = map(placed, self.arguments, self.batch_axes)
        return jax.jit(self.function, keep_unused=True).lower(*arguments)


class Job(NamedTuple):
    """One compile of an op or a step, in one spelling, for so many `chips`."""

    work: Any
    spelling: str
    dtype: str
    chip: str
    chips: int = 1

    def text(self, **options: str) -> str:
        with tfgrads.pallas_kernels(self.spelling == PALLAS):
            program = self.work.program(self.spelling != PLAIN, self.dtype, self.chip != "h100")
            return program.lowered(self.chip, self.chips).compile(options).as_text()

    def early_text(self) -> str:
        """The same text, without the wait for code generation, which is most of a large compile."""
        with tempfile.TemporaryDirectory() as folder:
            context = multiprocessing.get_context("spawn")
            compiler = context.Process(target=self.text, kwargs={"xla_dump_to": folder})
            compiler.start()
            try:
                while True:
                    compiler.join(0.5)
                    has_ended = not compiler.is_alive()
                    for path in pathlib.Path(folder).glob("*jit_step*after_optimizations.txt"):
                        if "\n}\n" in (text := path.read_text()).partition("\nENTRY")[2]:
                            return text
                    if has_ended:
                        raise RuntimeError(f"{self.work.name} did not compile.")
            finally:
                compiler.kill()
                compiler.join()
