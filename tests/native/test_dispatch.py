import concurrent.futures
import os
import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest

import tfgrads
from tests.native.programs import PROGRAMS, forward_and_backward
from tests.support import normal
from tfgrads._native import library

pytestmark = pytest.mark.skipif(
    jax.default_backend() != "cpu" or not shutil.which("c++"), reason="needs a CPU and a compiler"
)


def calls_a_kernel(name, x):
    return "@tfgrads_" in jax.jit(forward_and_backward(name)).lower(x).as_text()


def run_python(program, **environment):
    command = [sys.executable, "-c", program]
    done = subprocess.run(
        command,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", PROGRAMS)
def test_kernels_are_used_unless_turned_off(name):
    x = normal(4, 16, 16, 32)
    with tfgrads.native_kernels(True):
        assert calls_a_kernel(name, x), library.why_unavailable()
        with tfgrads.native_kernels(False):
            assert not calls_a_kernel(name, x)


@pytest.mark.optimised
def test_tiny_inputs_go_to_xla_unless_vmap_gathers_enough():
    step = forward_and_backward("softmax")
    with tfgrads.native_kernels(True):
        assert not calls_a_kernel("softmax", normal(10))
        assert "@tfgrads_" in jax.jit(jax.vmap(step)).lower(normal(1000, 10)).as_text()


def test_a_refused_handler_leaves_the_xla_path(monkeypatch):
    def refuse(*args, **kwargs):
        raise jax.errors.JaxRuntimeError("incompatible API version")

    monkeypatch.setattr(jax.ffi, "register_ffi_target", refuse)
    monkeypatch.setattr(library, "target", library.target.__wrapped__)
    monkeypatch.setattr(library, "_probe", library._probe.__wrapped__)
    assert not calls_a_kernel("cross_entropy", normal(5, 16, 16, 33))
    assert "incompatible API version" in library.why_unavailable()


@pytest.mark.slow
def test_many_python_threads_get_the_same_bits():
    x = normal(4, 32, 32, 48)
    step = jax.jit(lambda x: [forward_and_backward(name)(x) for name in PROGRAMS])
    bits = lambda _: b"".join(np.asarray(y).tobytes() for y in jax.tree.leaves(step(x)))
    want = bits(None)
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert all(got == want for got in pool.map(bits, range(32), timeout=300))


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_any_number_of_threads_gives_the_same_bits():
    program = """
import hashlib, os
if os.environ["PJRT_NPROC"] == "1":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import jax, numpy as np
from tests.native.programs import PROGRAMS, forward_and_backward
from tests.support import normal
x = normal(5, 40, 40, 67)
for y in jax.tree.leaves(jax.jit(lambda x: [forward_and_backward(n)(x) for n in PROGRAMS])(x)):
    print(hashlib.sha256(np.asarray(y)).hexdigest())
"""
    assert run_python(program, PJRT_NPROC="1") == run_python(program, PJRT_NPROC="7") != ""


@pytest.mark.optimised
def test_a_stored_executable_runs_in_a_new_process(tmp_path):
    store = """
import os, pickle, jax, numpy as np, tfgrads
from jax.experimental.serialize_executable import serialize
compiled = jax.jit(tfgrads.nn.softmax).lower(np.ones((64, 64), np.float32)).compile()
assert "tfgrads_softmax" in compiled.as_text()
pickle.dump(serialize(compiled), open(os.environ["STORED"], "wb"))
"""
    load = """
import os, pickle, numpy as np, tfgrads
from jax.experimental.serialize_executable import deserialize_and_load
compiled = deserialize_and_load(*pickle.load(open(os.environ["STORED"], "rb")))
print(compiled(np.ones((64, 64), np.float32))[0, 0])
"""
    environment = dict(STORED=str(tmp_path / "softmax"), TFGRADS_NATIVE="1")
    run_python(store, **environment)
    assert float(run_python(load, **environment)) == 1 / 64
