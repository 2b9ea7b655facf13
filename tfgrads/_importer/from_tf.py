"""Imports a TensorFlow model as a pure JAX function."""

from typing import Any

from tfgrads import _extras
from tfgrads._core import checks
from tfgrads._importer import Apply, Variables


@checks.public
def from_tf(
    function: Any,
    /,
    *example_args: Any,
    input_names: Any = None,
    output_names: Any = None,
    with_losses: bool | None = None,
    **example_kwargs: Any,
) -> tuple[Apply, Variables]:
    """Turns a TensorFlow function into a JAX one that keeps its gradients, overrides included.

    Args:
        function: A `tf.function`, a Keras model, a function of a loaded SavedModel, or a frozen
            `GraphDef`.
        *example_args: Arrays or `tf.TensorSpec`s, in any structure. As in `tf.function`, other
            values are fixed in the graph. A function that declares its inputs needs none.
        input_names: For a `GraphDef`, the tensors that become the arguments, in order.
        output_names: For a `GraphDef`, the name of the result, or a structure of names.
        with_losses: For a Keras model, True makes the outputs a pair: the model's own, and the sum
            of its regularizers and added losses. False leaves that out without a warning.
        **example_kwargs: More examples, such as `training=True`.

    Returns:
        `apply` and `variables`, which is `{"trainable": {name: array}, "non_trainable": {...}}`.
        `apply(variables, *args, key=None)` returns the outputs and the variables as the call left
        them. It is pure, and needs `key` if the graph draws random numbers.
        `apply.constrain(variables)` applies the variables' constraints, as is due after a step.

    Raises:
        NotImplementedError: Lists every op and attribute that cannot be imported.
    """
    _extras.require("tensorflow", "from_tf", "tensorflow")
    from tfgrads._importer import live_model

    return live_model.imported(
        function, example_args, example_kwargs, input_names, output_names, with_losses
    )
