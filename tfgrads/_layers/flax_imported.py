"""An imported TensorFlow model as an NNX module."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from tfgrads._core.arguments import checks
from tfgrads._jax import tracing


class Imported(nnx.Module):
    """Wraps what `load` or `from_tf` returns. Calling it gives the outputs, and updates the state.

    Args:
        apply, variables: The pair. Float variables that are trainable become `nnx.Param`s in
            `params`, and the others `nnx.BatchStat`s in `statistics`, under their own names.
        evaluate: Another import of the same model, which runs in place of `apply` after `eval()`.
            One with `training=True` brings its own, if the model has a form for inference.
        rngs: Until `eval()`, its "dropout" stream gives a key to each call that has no `key=`.

    Example:
        >>> names = {"input_names": "images", "output_names": "logits", "training": False}
        >>> module = tfgrads.flax.Imported(*tfgrads.load("notebooks/digits_tf1", **names))
        >>> module(jnp.zeros((2, 28, 28, 1))).shape, module.params["head/bias"].shape
        ((2, 10), (10,))
    """

    def __init__(
        self,
        apply: Callable[..., Any],
        variables: Mapping[str, Mapping[str, Any]],
        *,
        evaluate: Callable[..., Any] | None = None,
        rngs: nnx.Rngs | nnx.RngStream | None = None,
    ) -> None:
        with checks.errors_named("Imported"):
            if not callable(apply) or not callable(evaluate or apply):
                raise checks.BadType("apply and evaluate must be functions from load or from_tf.")
            if not isinstance(variables, Mapping) or {*variables} != {"trainable", "non_trainable"}:
                raise checks.BadValue("variables must be the dict from load or from_tf.")
            if not isinstance(rngs, nnx.Rngs | nnx.RngStream | None):
                raise checks.BadType(f"rngs must be an nnx.Rngs or one stream, got {rngs!r}.")
        values = jax.tree.map(jnp.asarray, {**variables["trainable"], **variables["non_trainable"]})
        evaluate = evaluate or getattr(apply, "_evaluation", None)
        if evaluate is None and getattr(apply, "_training", None) is False:
            evaluate = apply
        trained = [name for name in variables["trainable"] if tracing.has_gradient(values[name])]
        self.params = nnx.data({name: nnx.Param(values.pop(name)) for name in trained})
        self.statistics = nnx.data({name: nnx.BatchStat(x) for name, x in values.items()})
        self._apply, self._evaluate, self.deterministic = apply, evaluate, False
        stream = rngs["dropout"] if isinstance(rngs, nnx.Rngs) else rngs
        self.rngs = nnx.data(None if stream is None else stream.fork())

    def __call__(self, *args: Any, key: jax.Array | None = None, **kwargs: Any) -> Any:
        if key is None and self.rngs is not None and not self.deterministic:
            key = self.rngs()
        apply = (self._evaluate or self._unchanging) if self.deterministic else self._apply
        return self._updating(lambda variables: apply(variables, *args, key=key, **kwargs))

    @property
    def use_running_average(self) -> bool:
        """A graph has one switch, where Flax has this one and `deterministic`."""
        return self.deterministic

    @use_running_average.setter
    def use_running_average(self, value: bool) -> None:
        self.deterministic = value

    def set_view(
        self, deterministic: bool | None = None, use_running_average: bool | None = None
    ) -> None:
        """What `nnx.view` calls."""
        if len(modes := {deterministic, use_running_average} - {None}) > 1:
            raise ValueError(
                "Imported: deterministic and use_running_average must agree, since the graph has "
                "one form for training and one for inference."
            )
        self.deterministic = bool(modes.pop()) if modes else self.deterministic

    def constrain(self) -> None:
        """Applies the model's constraints, as is due after each step."""
        if constrain := getattr(self._apply, "constrain", None):
            self._updating(lambda variables: (None, constrain(variables)))

    def _unchanging(self, old: Any, /, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        """Without a form for inference, a graph that writes would go on training."""
        if not getattr(self._apply, "_training", None):
            outputs, new = self._apply(old, *args, **kwargs)
            if all(new[group][name] is x for group in old for name, x in old[group].items()):
                return outputs, new
        raise ValueError(
            "Imported: the module is set to evaluate, but its graph trains or changes variables. "
            "Pass evaluate=, an import of the model with training=False."
        )

    def _updating(self, function: Callable[[Any], tuple[Any, Any]]) -> Any:
        """Only what changed is written, so that a model without state works under any transform."""
        held = {"trainable": self.params, "non_trainable": self.statistics}
        old = {group: {name: x.get_value() for name, x in held[group].items()} for group in held}
        outputs, new = function(old)
        for group, variables in held.items():
            for name, variable in variables.items():
                if new[group][name] is not old[group][name]:
                    variable.set_value(new[group][name])
        return outputs
