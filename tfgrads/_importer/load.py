"""Imports a stored model without TensorFlow."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from typing import Any

from tfgrads import _extras
from tfgrads._core.arguments import checks
from tfgrads._importer import Variables
from tfgrads._importer.imported import ImportedFunction


def require_readers(user: str) -> None:
    for package in ("cramjam", "google_crc32c", "google.protobuf"):
        _extras.require(package, user, "load")


@checks.public
def load(
    path: str | os.PathLike[str],
    *,
    signature: str | None = None,
    input_names: Any = None,
    output_names: Any = None,
    trainable: bool | str | Collection[str] | Callable[[str], bool] | None = None,
    training: bool | None = None,
    with_losses: bool | None = None,
) -> tuple[ImportedFunction, Variables]:
    """Reads a stored TensorFlow model as a pure JAX function. It never imports TensorFlow.

    Args:
        path: A SavedModel's folder or its `saved_model.pb`, a frozen `.pb` or `.pbtxt`, or a
            checkpoint's `.meta`, prefix or folder.
        signature: Of a SavedModel. By default `serving_default`, or the only one.
        input_names: The tensors that become the positional arguments. Any may be cut at, also
            within a function, as in "StatefulPartitionedCall/ids". A Keras layer's name stands for
            its output. By default they are the signature's.
        output_names: The name of the result, or a list or other structure of names. An op without
            outputs, such as an update, is run and gives None.
        trainable: Replaces TensorFlow's trainable set: names, patterns such as "head/*", or a test
            of a name. Float constants can be chosen too. True is TensorFlow's set, or for a frozen
            graph all float constants but scalars. False is none.
        training: True runs what TensorFlow's training step did, with dropout and moving averages.
            False is inference. If the model differs between the two and this is left out, it runs,
            but differentiating its variables raises.
        with_losses: True makes the outputs a pair: the model's own, and the sum of the stored
            penalties. False leaves them out. A model with penalties or constraints needs one of the
            two before its variables are differentiated.

    Returns:
        `apply` and `variables`, as from `from_tf`. A signature is called by its keywords, and
        returns its dict.

    Raises:
        NotImplementedError: Lists every op and attribute that cannot be imported.

    Example:
        >>> names = {"input_names": "images", "output_names": "logits", "training": False}
        >>> apply, variables = tfgrads.load("notebooks/digits_tf1", **names)
        >>> logits, variables = apply(variables, jnp.zeros((2, 28, 28, 1)))
        >>> logits.shape, variables["trainable"]["head/bias"].shape
        ((2, 10), (10,))
    """
    require_readers("load")
    from tfgrads._importer import stored_model

    checks.flags(training=training or False, with_losses=with_losses or False)
    return stored_model.imported(
        path, signature, input_names, output_names, trainable, training, with_losses
    )
