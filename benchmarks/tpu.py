"""TPU devices to compile for, on a host that has none. Only `.ci/tpu` may start a user of this."""

import os
import pathlib
import sys
from typing import Any

from jax.experimental import topologies


def devices() -> list[Any]:
    """The four chips of a v5e. It exits, before the compiler loads, unless it is isolated."""
    routes = pathlib.Path("/proc/net/route").read_text().splitlines()[1:]
    if routes or os.environ.get("TPU_SKIP_MDS_QUERY") != "1":
        sys.exit("Refusing to load libtpu: this process is not isolated. Use the `make` target.")
    return list(topologies.get_topology_desc("v5e:2x2", "tpu").devices)
