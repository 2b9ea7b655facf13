import json
import os
import pathlib
import socket
import subprocess
import sys

import numpy as np
import pytest

from tests.devices import training
from tests.support import assert_close


@pytest.mark.slow
def test_two_processes_train_as_one_does():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    direct = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", training.__name__, str(port), str(index)],
            cwd=pathlib.Path(__file__).parents[2],
            env=direct | {"JAX_PLATFORMS": "cpu"},
            stdout=subprocess.PIPE,
            text=True,
        )
        for index in range(2)
    ]
    try:
        want = training.train(*training.batch())
        printed = [process.communicate(timeout=300)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert want[0][-1] < want[0][0]
    for text in printed:
        got = json.loads(text.splitlines()[-1])
        assert_close([*map(np.array, got)], [*map(np.array, want)], 1e-4)
