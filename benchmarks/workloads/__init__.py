"""What is raced: each module yields the workloads of some op families."""

import jax

from benchmarks.workload import Workload
from benchmarks.workloads import (
    convolution,
    large,
    losses,
    networks,
    normalisation,
    pooling,
    sequences,
    variants,
)


def all_workloads() -> list[Workload]:
    if jax.default_backend() != "cpu":
        return list(large.workloads())
    return [
        work
        for module in (normalisation, losses, sequences, pooling, convolution, variants, networks)
        for work in module.workloads()
    ]
