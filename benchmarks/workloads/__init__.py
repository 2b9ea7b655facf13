"""What is raced: each module yields the workloads of some op families."""

from benchmarks.workload import Workload
from benchmarks.workloads import convolution, losses, networks, normalisation, pooling, variants


def all_workloads() -> list[Workload]:
    return [
        work
        for module in (normalisation, losses, pooling, convolution, variants, networks)
        for work in module.workloads()
    ]
