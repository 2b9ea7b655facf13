"""Writes the tables of op signatures and of protobuf fields from a running TensorFlow.

They hold the names, numbers and types that reading a file takes, and none of TensorFlow's prose.
"""

import gzip
import pathlib
from typing import Any

from google.protobuf import descriptor_pb2
from tensorflow.core.protobuf import saved_model_pb2, tensor_bundle_pb2
from tensorflow.python.client import pywrap_tf_session as session
from tensorflow.python.training import checkpoint_state_pb2
from tf_keras.protobuf import saved_metadata_pb2

from tfgrads._importer.read import messages, signatures


def described() -> Any:
    """Each file of messages comes after those that it imports."""
    table = descriptor_pb2.FileDescriptorSet()

    def add(file: Any) -> None:
        if all(file.name != earlier.name for earlier in table.file):
            for imported in file.dependencies:
                add(imported)
            table.file.add().ParseFromString(file.serialized_pb)
            table.file[-1].ClearField("options")

    for module in (saved_model_pb2, tensor_bundle_pb2, checkpoint_state_pb2, saved_metadata_pb2):
        add(module.DESCRIPTOR)
    return table


def registered() -> Any:
    table = messages.message("OpList").FromString(session.TF_GetBuffer(session.TF_GetAllOpList()))
    for signature in table.op:
        for part in (signature, *signature.input_arg, *signature.output_arg, *signature.attr):
            part.ClearField("description")
        signature.ClearField("summary")
        signature.ClearField("deprecation")
    table.op.sort(key=lambda signature: signature.name)
    return table


def _write(path: Any, table: Any) -> None:
    data = gzip.compress(table.SerializeToString(deterministic=True), mtime=0)
    pathlib.Path(str(path)).write_bytes(data)


if __name__ == "__main__":
    _write(messages.TABLE, described())
    _write(signatures.TABLE, registered())
