"""Each release's programs still run, and its checkpoints still load."""

import json
import pathlib
import pickle
import pkgutil

import jax
import numpy as np
import pytest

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
