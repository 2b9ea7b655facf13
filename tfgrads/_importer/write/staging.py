"""Puts new files in place all at once, and copies only what belongs to a model."""

import contextlib
import os
import pathlib
import shutil
import tempfile
from collections.abc import Collection, Iterator

from tfgrads._core.arguments import checks


@contextlib.contextmanager
def replacing(folder: pathlib.Path, names: Collection[str]) -> Iterator[pathlib.Path]:
    """Gives an empty folder. What is written there then takes the place of these entries."""
    folder.mkdir(parents=True, exist_ok=True)
    work = pathlib.Path(tempfile.mkdtemp(prefix=".saving-", dir=folder))
    new, old, moves = work / "new", work / "old", []
    try:
        new.mkdir(), old.mkdir()  # type: ignore[func-returns-value]
        yield new
        planned = [(folder / name, old / name) for name in names if os.path.lexists(folder / name)]
        planned += [(path, folder / path.name) for path in sorted(new.iterdir(), reverse=True)]
        for source, target in planned:
            moves.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if not os.path.lexists(source):
                target.rename(source)
        shutil.rmtree(work)  # Not reached if the old files could not be put back.
        raise
    shutil.rmtree(work)


def files_within(folder: pathlib.Path, path: pathlib.Path) -> list[pathlib.Path]:
    """The path and all below it, folders first. Each must really lie in the model's folder."""
    real, home = path.resolve(), folder.resolve()
    # A model hub's cache keeps the files of `snapshots/NAME` in `blobs`, beside `snapshots`.
    blobs = [place.with_name("blobs") for place in home.parents if place.name == "snapshots"]
    if not real.is_relative_to(home) and not (real.parent in blobs and real.is_file()):
        raise checks.BadValue(
            f"{path} is a link to {real}, outside the model's folder. If it belongs to the model, "
            "put a copy in its place."
        )
    if real.is_file():
        return [path]
    if not real.is_dir() or path.is_symlink():
        raise checks.BadValue(f"{path} is neither a file nor a plain folder, so it is not copied.")
    return [path, *(x for inner in sorted(path.iterdir()) for x in files_within(folder, inner))]


def copy(source: pathlib.Path, target: pathlib.Path) -> None:
    if source.is_dir():
        target.mkdir()
    else:
        shutil.copyfile(source, target)
