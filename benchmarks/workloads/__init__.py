"""What is raced: each module yields the workloads of some op families."""

from benchmarks.workload import Workload
from benchmarks.workloads import convolution, losses, normalisation, pooling


def all_workloads() -> list[Workload]:
    return [
        work
        for module in (normalisation, losses, pooling, convolution)
        for work in module.workloads()
    ]
