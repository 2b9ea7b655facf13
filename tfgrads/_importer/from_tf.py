"""Imports a TensorFlow model as a pure JAX function."""

from __future__ import annotations

from typing import Any

from tfgrads import _extras
from tfgrads._core.arguments import checks
from tfgrads._importer import Variables
from tfgrads._importer.imported import ImportedFunction


@checks.public
def from_tf(
    function: Any,
    /,
    *example_args: Any,
    input_names: Any = None,
    output_names: Any = None,
    with_losses: bool | None = None,
    owner: Any = None,
    **example_kwargs: Any,
) -> tuple[ImportedFunction, Variables]:
    """Turns a TensorFlow function into a JAX one that keeps its gradients, overrides included.

    Args:
        function: A `tf.function`, a Keras model, a function of a loaded SavedModel, or a frozen
            `GraphDef`.
        *example_args: Arrays or `tf.TensorSpec`s, in any structure. As in `tf.function`, other
            values are fixed in the graph. A function that declares its inputs needs none.
        input_names: For a `GraphDef`, the tensors that become the arguments, in order.
        output_names: For a `GraphDef`, the name of the result, or a structure of names.
        with_losses: For a Keras model, True makes the outputs a pair: the model's own, and the sum
            of its regularizers and added losses. False leaves that out. A model with penalties or
            constraints needs one of the two before its variables are differentiated.
        owner: The model that holds the variables, or what `tf.saved_model.load` returned, if the
            function does not lead to it. It tells which layers are frozen.
        **example_kwargs: More examples, such as `training=True`. A model that differs in training
            needs `training=True` or `training=False` before its variables are differentiated.

    Returns:
        `apply` and `variables`, which is `{"trainable": {name: array}, "non_trainable": {...}}`.
        `apply(variables, *args, key=None)` returns the outputs and the variables as the call left
        them. It is pure, and needs `key` if the graph draws random numbers.
        `apply.constrain(variables)` applies the variables' constraints, as is due after a step.

    Raises:
        NotImplementedError: Lists every op and attribute that cannot be imported.

    Example:
        >>> import tensorflow as tf
        >>> scale = tf.Variable(3.0, name="scale")
        >>> apply, variables = tfgrads.from_tf(lambda x: scale * x, np.float32(0))
        >>> grads = jax.grad(lambda variables: apply(variables, 2.0)[0])(variables)
        >>> print(grads["trainable"]["scale"])
        2.0
    """
    _extras.require("tensorflow", "from_tf", "tensorflow")
    from tfgrads._importer import live_model

    checks.flags(with_losses=with_losses or False)
    if type(function).__name__ == "GraphDef":
        training = example_kwargs.get("training")
        return live_model.graph_imported(function, input_names, output_names, training, with_losses)
    if input_names is not None or output_names is not None:
        raise checks.BadValue("input_names and output_names are only for a GraphDef.")
    return live_model.imported(function, example_args, example_kwargs, with_losses, owner)
