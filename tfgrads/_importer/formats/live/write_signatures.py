"""Writes the table of op signatures from TensorFlow's registry."""

import gzip
import pathlib
from typing import Any

from tensorflow.python.client import pywrap_tf_session as session

from tfgrads._importer.formats import signatures
from tfgrads._importer.formats.messages import message


def registered() -> Any:
    table = message("OpList").FromString(session.TF_GetBuffer(session.TF_GetAllOpList()))
    table.DiscardUnknownFields()
    table.op.sort(key=lambda signature: signature.name)
    return table


if __name__ == "__main__":
    data = gzip.compress(registered().SerializeToString(deterministic=True), mtime=0)
    pathlib.Path(str(signatures.TABLE)).write_bytes(data)
