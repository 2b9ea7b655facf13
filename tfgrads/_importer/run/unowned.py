"""Variables of which it is not known which ones train."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import jax

from tfgrads._importer import Variables


@dataclasses.dataclass(frozen=True, eq=False)
class Unowned(Mapping[str, dict[str, jax.Array]]):
    """Serves to run a model, but raises for its "trainable" group rather than guess.

    Only its Keras model knows that a variable is frozen. `example` is one whose model is unknown.
    """

    groups: Variables
    example: str

    @property
    def refusal(self) -> str:
        return (
            f"from_tf: the function does not lead to the model that owns {self.example!r}, so "
            "nothing tells whether its layer is frozen. Pass that model, or what "
            "tf.saved_model.load returned, as owner=. For a file, tfgrads.load also knows."
        )

    def __getitem__(self, group: str) -> dict[str, jax.Array]:
        if group == "trainable":
            raise ValueError(self.refusal)
        return self.groups[group]

    def __iter__(self) -> Iterator[str]:
        return iter(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    def __or__(self, other: Mapping[str, Any]) -> Any:
        """Whoever gives a trainable group has decided."""
        groups = {**self.groups, **other}
        return groups if "trainable" in other else self.with_groups(groups)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.groups,)

    def with_groups(self, groups: Variables) -> Any:
        return Unowned(groups, self.example)


jax.tree_util.register_pytree_with_keys(
    Unowned,
    lambda x: ([(jax.tree_util.DictKey(g), x.groups[g]) for g in sorted(x.groups)], x.example),
    lambda example, groups: Unowned(dict(zip(("non_trainable", "trainable"), groups)), example),
)
