"""Devices to compile for, on a host that has none. Nothing can run on them."""

import functools
import os
import pathlib
import sys
from typing import Any

from jax.experimental import topologies

# From NVIDIA's data sheet for the H100 SXM, and CUDA's limits for compute capability 9.0.
_H100 = f"""
    platform_name: "CUDA"
    device_description_str: "NVIDIA H100 80GB HBM3"
    dnn_version_info {{ major: 9 minor: 12 }}
    runtime_version {{ major: 13 }}
    gpu_device_info {{
        cuda_compute_capability {{ major: 9 minor: 0 }}
        core_count: 132
        fpus_per_core: 128
        clock_rate_ghz: 1.98
        memory_bandwidth: {3350 * 10**9}
        l2_cache_size: {50 << 20}
        device_memory_size: {79 << 30}
        shared_memory_per_core: {228 << 10}
        shared_memory_per_block: {48 << 10}
        shared_memory_per_block_optin: {227 << 10}
        threads_per_warp: 32
        threads_per_block_limit: 1024
        threads_per_core_limit: 2048
        registers_per_core_limit: 65536
        registers_per_block_limit: 65536
        block_dim_limit_x: {2**31 - 1}
        block_dim_limit_y: 65535
        block_dim_limit_z: 65535
    }}
"""


@functools.cache
def devices(chip: str) -> list[Any]:
    """Four such chips. `.ci/tpu` or `.ci/gpu` supplies the compiler."""
    if chip == "h100":
        topology = topologies.get_topology_desc("", "cuda", target_config=_H100, topology="1x1x4")
        return list(topology.devices)
    routes = pathlib.Path("/proc/net/route").read_text().splitlines()[1:]
    if routes or os.environ.get("TPU_SKIP_MDS_QUERY") != "1":
        sys.exit("Refusing to load libtpu: this process is not isolated. Use the `make` target.")
    return list(topologies.get_topology_desc(f"{chip}:2x2", "tpu").devices)
