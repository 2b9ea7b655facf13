"""Records the tfgrads that is installed: `python -m tests.released.write FOLDER`."""

import json
import pathlib
import pickle
import sys

import jax
import numpy as np

from tests.released import objects, surface, trainers


def write(folder):
    folder.mkdir()
    entries = sorted(surface.public_surface().items())
    lines = ",\n".join(f"{json.dumps(path)}: {json.dumps(value)}" for path, value in entries)
    (folder / "surface.json").write_text(f"{{\n{lines}\n}}\n")
    (folder / "pickles.json").write_text(json.dumps(surface.pickled_names(), indent=0) + "\n")
    for name, trainer in {**trainers.NATIVE, **trainers.IMPORTED}.items():
        state, step = trainer()
        step = jax.jit(step)
        state = step(step(state))
        np.savez(folder / f"{name}.npz", **trainers.to_arrays(state))
        np.savez(folder / f"{name}.next.npz", **trainers.to_arrays(step(state)))
    write_objects(folder, objects.USES)


def write_objects(folder, names):
    """Each pickle holds an object, and what using it gave."""
    jax.config.update("jax_traceback_in_locations_limit", 0)  # Or an export names local files.
    for name in names:
        make, use = objects.USES[name]
        results = trainers.to_arrays(use(make()))
        (folder / f"{name}.pickle").write_bytes(pickle.dumps((make(), results)))


if __name__ == "__main__":
    write(pathlib.Path(sys.argv[1]))
