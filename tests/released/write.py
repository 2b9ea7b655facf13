"""Records the tfgrads that is installed: `python -m tests.released.write FOLDER`."""

import json
import pathlib
import sys

import jax
import numpy as np

from tests.released import surface, trainers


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


if __name__ == "__main__":
    write(pathlib.Path(sys.argv[1]))
