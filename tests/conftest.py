import importlib.util
import os

import hypothesis
import jax
import pytest

from tfgrads import _native
from tfgrads._native import dispatch, library

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_default_matmul_precision", "highest")  # Accelerators default to less.
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=15,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--kernels", help="a folder with another build of the kernels")


def pytest_configure(config):
    if folder := config.getoption("--kernels"):
        assert os.path.exists(os.path.join(folder, "kernels-baseline.so"))
        _native.__path__ = [os.path.abspath(folder), *_native.__path__]


def pytest_generate_tests(metafunc):
    if "path" in metafunc.fixturenames:
        metafunc.parametrize("path", ["xla", *library.instruction_sets()], indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "tf" in item.fixturenames:
            item.add_marker(pytest.mark.tensorflow)


@pytest.fixture(scope="session")
def tf():
    """Live TensorFlow. It may be missing on an accelerator host, but never in CI."""
    if not importlib.util.find_spec("tensorflow") and not os.environ.get("CI"):
        pytest.skip("TensorFlow is not installed")
    import tensorflow

    tensorflow.config.set_visible_devices([], "GPU")
    return tensorflow


@pytest.fixture
def path(request):
    """Runs a test on the XLA path and on each instruction set that the machine has."""
    with dispatch.selected(None if request.param == "xla" else request.param):
        yield request.param


@pytest.fixture
def x64():
    with jax.enable_x64():
        yield


@pytest.fixture(scope="module", autouse=True)
def _drop_compiled_programs():
    """Thousands of live executables would exhaust the process's memory mappings."""
    yield
    jax.clear_caches()
