"""The functions of `tf.train` that read checkpoints. They need the `[load]` extra."""

from tfgrads import _exports
from tfgrads._importer.weights import (
    latest_checkpoint as latest_checkpoint,
    list_variables as list_variables,
    load_checkpoint as load_checkpoint,
    load_variable as load_variable,
)


def __getattr__(name: str) -> object:
    raise _exports.no_such_name(__name__, name)


_exports.publish(__name__)
