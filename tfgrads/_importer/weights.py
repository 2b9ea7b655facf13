"""`tf.train`'s functions that read a checkpoint without its graph."""

from __future__ import annotations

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

    Returns:
        A reader, which reads a tensor only when you ask for it. It has TensorFlow's methods
        `get_tensor(name)`, `has_tensor(name)`, `get_variable_to_shape_map()` and
        `get_variable_to_dtype_map()`.

    Example:
        >>> reader = tfgrads.train.load_checkpoint("notebooks/digits_tf1")
        >>> reader.get_tensor("head/weights").shape
        (256, 10)
    """
    return _opened("load_checkpoint", ckpt_dir_or_file)


def list_variables(ckpt_dir_or_file: _Path) -> list[tuple[str, list[int]]]:
    """Lists the tensors in a checkpoint, without reading their values.

    Args:
        ckpt_dir_or_file: As for `load_checkpoint`.

    Returns:
        A list of pairs of a name and a shape, sorted by name.

    Example:
        >>> dict(tfgrads.train.list_variables("notebooks/digits_tf1"))["head/weights"]
        [256, 10]
    """
    return sorted(_opened("list_variables", ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: _Path, name: str) -> Any:
    """Reads one tensor of a checkpoint. For many, `load_checkpoint` is quicker.

    Args:
        ckpt_dir_or_file: As for `load_checkpoint`.
        name: The tensor's name, as `list_variables` gives it.

    Returns:
        A NumPy array. A partitioned variable comes whole, and a string as bytes.

    Example:
        >>> tfgrads.train.load_variable("notebooks/digits_tf1", "head/bias").shape
        (10,)
    """
    reader = _opened("load_variable", ckpt_dir_or_file)
    return reader.get_tensor(name.removesuffix(":0") if isinstance(name, str) else name)


def latest_checkpoint(checkpoint_dir: _Path, latest_filename: str | None = None) -> str | None:
    """Finds the checkpoint that a folder's `checkpoint` file names as the latest.

    Args:
        checkpoint_dir: The folder.
        latest_filename: The name of that file, by default "checkpoint".

    Returns:
        The checkpoint's prefix, or None if the folder has no such file.

    Example:
        >>> tfgrads.train.latest_checkpoint("notebooks") is None
        True
    """
    with _named("latest_checkpoint"):
        state = _path("latest_checkpoint", "checkpoint_dir", checkpoint_dir)
        state /= latest_filename or "checkpoint"
        from tfgrads._importer.read import files

        return str(files.latest(state)) if state.is_file() else None
