"""Protobuf classes for TensorFlow's files, with every field that it knows."""

import functools
import gzip
import importlib.resources
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

TABLE = importlib.resources.files(__package__) / "messages.pb.gz"  # `make docs` writes it.
_OF_KERAS = {"SavedMetadata": "third_party.py.tf_keras.protobuf.SavedMetadata"}


@functools.cache
def message(name: str) -> Any:
    described = pool().FindMessageTypeByName(_OF_KERAS.get(name, f"tensorflow.{name}"))
    return message_factory.GetMessageClass(described)


@functools.cache
def pool() -> Any:
    """A pool of our own, so that nothing clashes with a TensorFlow in the same process."""
    ours = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(
        gzip.decompress(TABLE.read_bytes())
    ).file:
        ours.Add(file)
    return ours
