"""The named tuples that ops return, which can be pickled and exported."""

import collections
import functools
from typing import Any

import jax


@functools.cache
def output_tuple(*fields: str) -> Any:
    """One type for all ops whose outputs have these names."""
    make: Any = collections.namedtuple
    kind = make("Outputs", fields)
    kind.__reduce__ = lambda self: (_restored, (fields, tuple(self)))
    name = f"tfgrads.Outputs({', '.join(fields)})"
    return jax.export.register_namedtuple_serialization(kind, serialized_name=name)


def _restored(fields: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    """Pickles name this function, so it must stay here."""
    return output_tuple(*fields)(*values)
