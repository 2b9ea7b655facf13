import gc
import importlib.util
import os
import sys

import hypothesis
import jax
import pytest

from tests import compiling
from tests.cases.case import Case
from tfgrads import _native
from tfgrads._forms import GPU, TPU
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.settings import forced
from tfgrads._native import library

# Or the first process takes most of a GPU, and leaves none for workers and subprocesses.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# TensorFlow turns oneDNN on for some processors only, and then gives other answers.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
jax.config.update("jax_num_cpu_devices", 4)
if jax.default_backend() != "cpu":  # A CPU's products are exact at any precision.
    jax.config.update("jax_default_matmul_precision", "highest")
compiling.make_cheap()
gc.set_threshold(50_000)  # Tracing makes many small objects.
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
        library._prefix = "tfgrads_other"
        library._load.cache_clear(), library.target.cache_clear()


def pytest_generate_tests(metafunc):
    own = [mark.args[0] for mark in metafunc.definition.iter_markers("parametrize")]
    if "path" in metafunc.fixturenames and "path" not in own:
        widest, narrower = library.instruction_sets()[:1], library.instruction_sets()[1:]
        others = [pytest.param(p, marks=pytest.mark.slow) for p in (*narrower, GPU, TPU)]
        paths = [REFERENCE, *widest, *others]
        metafunc.parametrize("path", paths, indirect=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "tf" in item.fixturenames:
            item.add_marker(pytest.mark.tensorflow)
    # Side by side, a case's generic tests go to one worker, which makes what they share once.
    places = [i for i, item in enumerate(items) if _case_of(item)]
    for place, item in zip(places, sorted((items[i] for i in places), key=_case_of)):
        items[place] = item


def pytest_collection_finish():
    gc.freeze()  # Or every full collection scans all the modules and items.


def _case_of(item):
    case = getattr(item, "callspec", None) and item.callspec.params.get("case")
    return case.id if isinstance(case, Case) else None


def pytest_runtest_teardown(item, nextitem):
    """Thousands of live executables would exhaust the process's memory mappings."""
    if nextitem and item.path != nextitem.path and not (_case_of(item) and _case_of(nextitem)):
        jax.clear_caches()


@pytest.fixture(scope="session")
def tf():
    """Live TensorFlow. It may be missing on an accelerator host, but never in CI."""
    if not importlib.util.find_spec("tensorflow") and not os.environ.get("CI"):
        pytest.skip("TensorFlow is not installed")
    import tensorflow

    gc.freeze()
    tensorflow.config.set_visible_devices([], "GPU")
    return tensorflow


@pytest.fixture
def path(request):
    """Runs a test on the references, on each instruction set, and in each accelerator's forms."""
    with forced(request.param):
        yield request.param


@pytest.fixture
def x64():
    with jax.enable_x64():
        yield


@pytest.fixture(autouse=True)
def _compile_as_marked(request):
    with compiling.optimised(bool(request.node.get_closest_marker("optimised"))):
        yield


@pytest.fixture(autouse=True)
def _forget_tensorflows_seed():
    """Keras sets it, and it would decide the regions of a later test's seeded fractional pools."""
    yield
    if (tf := sys.modules.get("tensorflow")) and tf.compat.v1.get_seed(None) != (None, None):
        tf.random.set_seed(None)
