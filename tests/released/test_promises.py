"""Each release's programs still run, and its checkpoints still load."""

import json
import pathlib
import pickle
import pickletools
import pkgutil
import subprocess
import sys

import jax
import numpy as np
import pytest

import tfgrads
from tests.released import objects, surface, trainers
from tests.support import assert_close

RELEASES = sorted(path.parent for path in pathlib.Path(__file__).parent.glob("*/surface.json"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def each_stored(names, ending):
    """An earlier release lacks what came later."""
    pairs = [(r, name) for r in RELEASES for name in names if (r / f"{name}{ending}").exists()]
    return pytest.mark.parametrize("release, name", pairs, ids=lambda x: getattr(x, "name", x))


def test_every_stored_file_is_tried_and_every_trial_has_a_file():
    stored = {file.name for release in RELEASES for file in release.iterdir()}
    runs = {**trainers.NATIVE, **trainers.IMPORTED}
    checkpoints = {f"{name}{end}.npz" for name in runs for end in ("", ".next")}
    pickles = {f"{name}.pickle" for name in objects.USES}
    assert stored == {"surface.json", "pickles.json", *checkpoints, *pickles}


@each_release
def test_released_calls_still_fit(release):
    released, current = json.loads((release / "surface.json").read_text()), surface.public_surface()
    assert released.keys() - current.keys() == set()
    faults = {path: surface.breaks(old, current[path]) for path, old in released.items()}
    assert {path: found for path, found in faults.items() if found} == {}


@each_release
def test_released_pickles_find_their_functions(release):
    for name, path in json.loads((release / "pickles.json").read_text()).items():
        stored = "c{}\n{}\n.".format(*name.split(":")).encode()
        assert pickle.loads(stored) is pkgutil.resolve_name(path)


@pytest.mark.parametrize(
    "new, faults",
    [
        (lambda x, y=1, *, z=2: 0, []),
        (lambda x=0, y=1, w=3, z=2, **more: 0, []),
        (lambda x, y=1: 0, ["lost z"]),
        (lambda x, w=0, y=1, *, z=2: 0, ["y moved"]),
        (lambda x, *, y=1, z=2: 0, ["y became KEYWORD_ONLY"]),
        (lambda x, /, y=1, *, z=2: 0, ["x became POSITIONAL_ONLY"]),
        (lambda x, y=1, *, z=3: 0, ["z defaults to 3"]),
        (lambda x, y=1, *, w, z=2: 0, ["needs w"]),
        (0, ["cannot be called"]),
    ],
)
def test_a_signature_may_only_gain_optional_arguments(new, faults):
    old = surface.parameters(lambda x, y=1, *, z=2: 0)
    assert surface.breaks(old, surface.parameters(new)) == faults


def assert_resumes(release, name, trainer):
    def layout(arrays):
        return {path: (x.shape, x.dtype) for path, x in arrays.items()}

    fresh, step = trainer()
    stored, want = (dict(np.load(release / f"{name}{end}.npz")) for end in ("", ".next"))
    assert layout(trainers.to_arrays(fresh)) == layout(stored)
    got = trainers.to_arrays(jax.jit(step)(trainers.from_arrays(stored, fresh)))
    assert layout(got) == layout(want)
    assert_close(got, want)


@each_stored(trainers.NATIVE, ".npz")
def test_a_checkpoint_gives_the_same_next_step(release, name):
    assert_resumes(release, name, trainers.NATIVE[name])


@pytest.mark.slow
@each_stored(trainers.IMPORTED, ".npz")
def test_imported_variables_give_the_same_next_step(tf, release, name):
    assert_resumes(release, name, trainers.IMPORTED[name])


@each_stored(objects.USES, ".pickle")
def test_a_pickled_object_works_as_it_did(release, name):
    make, use = objects.USES[name]
    restored, want = pickle.loads((release / f"{name}.pickle").read_bytes())
    assert type(restored) is type(make())
    got = trainers.to_arrays(use(restored))
    assert got.keys() == want.keys() != set()
    assert_close(got, want)


def test_an_old_pickle_may_be_the_first_to_import_the_package():
    program = "import pickle, sys; pickle.load(sys.stdin.buffer)"
    for stored in (b"_extras.slots\nOptimizerState", b"_acceleration.explain\nexplain"):
        subprocess.run(
            [sys.executable, "-c", program], input=b"ctfgrads.%b\n." % stored, check=True
        )


def test_no_old_path_hides_a_file():
    package = pathlib.Path(tfgrads.__file__).parent
    for name, module in list(sys.modules.items()):
        if name.startswith("tfgrads._") and not hasattr(module, "__file__"):
            path = package.joinpath(*name.split(".")[1:])
            assert not path.with_suffix(".py").exists() and not (path / "__init__.py").exists()


def private_paths_in(value):
    texts = [x for _, x, _ in pickletools.genops(pickle.dumps(value)) if isinstance(x, str)]
    return {x for x in texts if x.startswith("tfgrads._")} - {"tfgrads._stored"}


def test_a_public_name_has_a_public_module():
    for path in surface.public_surface():
        value = pkgutil.resolve_name(path)
        if "." not in getattr(value, "__qualname__", ".") and not path.endswith("__"):
            is_ours = value.__module__.startswith("tfgrads")
            assert not is_ours or private_paths_in(value) == set(), path


@pytest.mark.parametrize("name", objects.USES)
def test_a_new_pickle_names_no_private_file(name):
    assert private_paths_in(objects.USES[name][0]()) == set()


def test_the_pickle_of_a_wrapped_layer_names_no_private_file():
    layer, rules = objects.USES["flax-Conv"][0](), {"Relu": tfgrads.rules.guided_relu}
    wrappers = tfgrads.accelerate, tfgrads.recompute_grad, tfgrads.custom_gradient
    wrapped = [wrap(layer) for wrap in (*wrappers, tfgrads.grad_pass_through)]
    assert private_paths_in([*wrapped, tfgrads.override_gradients(layer, rules)]) == set()
