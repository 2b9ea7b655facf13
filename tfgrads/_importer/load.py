"""Imports a stored model without TensorFlow."""

import os
from collections.abc import Callable, Collection
from typing import Any

from tfgrads import _extras
from tfgrads._core import checks
from tfgrads._importer import Apply, Variables


@checks.public
def load(
    path: str | os.PathLike[str],
    *,
    signature: str | None = None,
    input_names: Any = None,
    output_names: Any = None,
    trainable: bool | str | Collection[str] | Callable[[str], bool] | None = None,
) -> tuple[Apply, Variables]:
    """Reads a stored TensorFlow model as a pure JAX function. It never imports TensorFlow.

    Args:
        path: A SavedModel's folder or its `saved_model.pb`, a frozen `.pb` or `.pbtxt`, or a
            checkpoint's `.meta`, prefix or folder.
        signature: Of a SavedModel. By default `serving_default`, or the only one.
        input_names: The tensors that become the positional arguments. Any may be cut at.
        output_names: The name of the result, or a list or other structure of names. An op
            without outputs, such as an update, is run and gives None.
        trainable: Replaces TensorFlow's trainable set: names, patterns such as "head/*", or a test
            of a name. Float constants can be chosen too. True is TensorFlow's set, or for a frozen
            graph all float constants but scalars. False is none.

    Returns:
        `apply` and `variables`, as from `from_tf`. A signature is called by its keywords, and
        returns its dict.

    Raises:
        NotImplementedError: Lists every op and attribute that cannot be imported.
    """
    for package in ("cramjam", "google_crc32c", "google.protobuf"):
        _extras.require(package, "load", "load")
    from tfgrads._importer import stored_model

    return stored_model.imported(path, signature, input_names, output_names, trainable)
