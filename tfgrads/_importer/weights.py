"""`tf.train`'s functions that read a checkpoint without its graph."""

import contextlib
import os
import pathlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer.load import require_readers

_Path = str | os.PathLike[str]


def _path(function: str, argument: str, path: Any) -> pathlib.Path:
    require_readers(function)
    if not isinstance(path, str | os.PathLike):
        raise checks.BadType(f"{argument} must be a path, got {path!r:.80}.")
    return pathlib.Path(path).expanduser()


@contextlib.contextmanager
def _named(function: str) -> Iterator[None]:
    """The readers of files name `load` in these errors."""
    try:
        with checks.errors_named(function):
            yield
    except (FileNotFoundError, NotImplementedError) as error:
        raise type(error)(f"{function}: {str(error).removeprefix('load: ')}") from None


class CheckpointReader:
    """What `load_checkpoint` returns. It reads a tensor only when that is asked for."""

    def __init__(self, checkpoint: Any) -> None:
        self._checkpoint = checkpoint

    def has_tensor(self, tensor_str: str) -> bool:
        """Whether the checkpoint holds a tensor of this name."""
        return tensor_str in self._checkpoint.names

    def get_tensor(self, tensor_str: str) -> Any:
        """A NumPy array, or a scalar. A partitioned variable comes whole, and a string as bytes."""
        from tfgrads._importer.passes.cuts import similar

        with _named("get_tensor"):
            if not isinstance(tensor_str, str) or not self.has_tensor(tensor_str):
                hint = similar(str(tensor_str), [*self._checkpoint.names])
                raise checks.BadValue(f"the checkpoint has no tensor {tensor_str!r}.{hint}")
            return np.array(self._checkpoint.whole(tensor_str))[()]

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        """The shape of each tensor, by its name."""
        return {name: [*self._checkpoint.outline(name).shape] for name in self._checkpoint.names}

    def get_variable_to_dtype_map(self) -> dict[str, np.dtype]:
        """The NumPy dtype of each tensor, by its name. That of a string is `object`."""
        return {name: self._checkpoint.outline(name).dtype for name in self._checkpoint.names}


def _opened(function: str, path: Any) -> CheckpointReader:
    with _named(function):
        path = _path(function, "ckpt_dir_or_file", path)
        from tfgrads._importer.read import checkpoint, files

        return CheckpointReader(checkpoint.Checkpoint(files.values_at(path)))


def load_checkpoint(ckpt_dir_or_file: _Path) -> CheckpointReader:
    """Opens a checkpoint of TensorFlow 1 or 2, which needs no graph.

    Args:
        ckpt_dir_or_file: Its prefix, one of its files, a folder for the latest checkpoint there, or
            a SavedModel's folder.
    """
    return _opened("load_checkpoint", ckpt_dir_or_file)


def list_variables(ckpt_dir_or_file: _Path) -> list[tuple[str, list[int]]]:
    """The name and the shape of each tensor in a checkpoint, sorted by name."""
    return sorted(_opened("list_variables", ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: _Path, name: str) -> Any:
    """One tensor of a checkpoint, as a NumPy array. For many, `load_checkpoint` is quicker."""
    reader = _opened("load_variable", ckpt_dir_or_file)
    return reader.get_tensor(name.removesuffix(":0") if isinstance(name, str) else name)


def latest_checkpoint(checkpoint_dir: _Path, latest_filename: str | None = None) -> str | None:
    """The prefix that a folder's `checkpoint` file names, or None if it has no such file.

    Unlike TensorFlow's, this finds the checkpoint in a folder that has been moved, and raises if
    the file names one that is not there. A program would take None as a reason to start afresh.
    """
    with _named("latest_checkpoint"):
        state = _path("latest_checkpoint", "checkpoint_dir", checkpoint_dir)
        state /= latest_filename or "checkpoint"
        from tfgrads._importer.read import files

        return str(files.latest(state)) if state.is_file() else None
