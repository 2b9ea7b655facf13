"""Finishes a public module, so that it need name each export only once, in its import."""

import sys
import types
from collections.abc import Callable
from typing import Any

_LOOPS = "Use jax.lax.while_loop, jax.lax.scan or jax.lax.map."
_VARIABLES = "Pass arrays to a pure function, or use the layers of tfgrads.flax."
_FOR_TRAINING = ". Optimizers are in tfgrads.optimizers, and apply.save writes a model back."
_LEFT_TO_JAX = {
    "GradientTape": "Use jax.grad or jax.vjp, or tfgrads.gradients for sparse gradients.",
    "Module": _VARIABLES,
    "Session": "Call the function, under jax.jit. tfgrads.load reads a stored graph.",
    "Tensor": "Use jax.Array.",
    "Variable": _VARIABLES,
    "cond": "Use jax.lax.cond.",
    "data": "Feed NumPy arrays from any loader, such as a tf.data.Dataset's as_numpy_iterator().",
    "function": "Use jax.jit. tfgrads.from_tf imports a tf.function.",
    "get_variable": _VARIABLES,
    "keras": "Import a Keras model with tfgrads.from_tf, or build one of tfgrads.flax's layers.",
    "map_fn": _LOOPS,
    "placeholder": "Use an argument of a function.",
    "scan": _LOOPS,
    "string": "Its arrays hold only numbers and booleans.",
    "variable_scope": _VARIABLES,
    "vectorized_map": "Use jax.vmap.",
    "while_loop": _LOOPS,
}


def publish(module_name: str) -> None:
    """Lists the names without a leading underscore, and becomes the home of those that have none.

    `help` and pickles then give a function's public path, so its file can move freely.
    """
    names = vars(sys.modules[module_name])
    names["__all__"] = sorted(name for name in names if not name.startswith("_"))
    exports = {
        n: names[n] for n in names["__all__"] if isinstance(names[n], types.FunctionType | type)
    }
    for name in sorted(exports, key=lambda name: name != exports[name].__name__):  # Aliases last.
        if exports[name].__module__.startswith("tfgrads._"):
            exports[name].__module__, exports[name].__qualname__ = module_name, name


def inherit(module_name: str) -> Callable[[str], Any]:
    """Gives a module of `compat.v1` every name of its v2 twin that it has not got itself.

    Returns its `__getattr__`, which also tells type checkers that it has more than they can see.
    """
    names, twin = vars(sys.modules[module_name]), sys.modules[module_name.replace(".compat.v1", "")]
    for name in twin.__all__:
        if isinstance(value := names.setdefault(name, getattr(twin, name)), types.ModuleType):
            sys.modules.setdefault(f"{module_name}.{name}", value)  # For import statements.
    publish(module_name)

    def missing(name: str) -> Any:
        raise no_such_name(module_name, name)

    return missing


def no_such_name(module_name: str, name: str) -> AttributeError:
    if module_name in ("tfgrads", "tfgrads.compat.v1") and name in _LEFT_TO_JAX:
        return AttributeError(f"{module_name} leaves tf.{name} to JAX. {_LEFT_TO_JAX[name]}")
    hint = _FOR_TRAINING * (module_name == "tfgrads.train")
    return AttributeError(f"module {module_name!r} has no attribute {name!r}{hint}")
