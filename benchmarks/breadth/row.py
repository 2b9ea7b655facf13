"""One use of a function, and how each library runs it."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from benchmarks.breadth.inputs import Input, ids, normal
from benchmarks.contestants import OURS, PLAIN, TENSORFLOW, TORCH

Run = Callable[[], Sequence[Any]]
Function = Callable[..., Any]


@dataclasses.dataclass(frozen=True)
class Row:
    """A race of the results and the dense gradient of each input that has one.

    Attributes:
        function: It takes the library first, which is tfgrads or TensorFlow.
        plain: The obvious spelling in JAX, if there is one.
        price: The accuracy that ours pays for, if it is knowingly slower than that spelling.
        is_random: The libraries draw different numbers, so their results are not compared.
        tensorflow: TensorFlow's spelling, where `function` does not serve.
        pytorch: PyTorch's, which takes that module first.
    """

    name: str
    inputs: Sequence[Input]
    function: Function
    plain: Function | None = None
    price: str = ""
    is_random: bool = False
    tensorflow: Function | None = None
    pytorch: Function | None = None

    def arrays(self, size: str) -> list[np.ndarray]:
        rng = np.random.default_rng(0)
        return [x.make(rng, size) for x in self.inputs]

    def runs(self, tf: Any, size: str) -> dict[str, Run]:
        arrays, rng = self.arrays(size), np.random.default_rng(1)
        moving = [i for i, x in enumerate(self.inputs) if x.has_gradient]
        ours = functools.partial(self.function, tfgrads)
        results = jax.tree.leaves(jax.eval_shape(ours, *arrays)) if moving else []
        grads = [np.asarray(rng.standard_normal(y.shape, np.float32), y.dtype) for y in results]
        theirs = functools.partial(self.tensorflow or self.function, tf)
        return {
            OURS: _in_jax(ours, arrays, moving, grads),
            TENSORFLOW: _in_tensorflow(tf, theirs, arrays, moving, grads),
            **({PLAIN: _in_jax(self.plain, arrays, moving, grads)} if self.plain else {}),
            **({TORCH: _in_pytorch(self.pytorch, arrays, grads)} if self.pytorch else {}),
        }


def call(path: str, *args: Any, **kwargs: Any) -> Function:
    """Calls the library's function at `path` with a row's inputs, and then these arguments."""

    def function(library: Any, *inputs: Any) -> Any:
        return functools.reduce(getattr, path.split("."), library)(*inputs, *args, **kwargs)

    return function


def only_ours(library: Any, **kwargs: Any) -> dict[str, Any]:
    """Keywords that TensorFlow does not take, such as the size of a result under jit."""
    return {} if library.__name__ == "tensorflow" else kwargs


def keyed(library: Any, seed: Any) -> dict[str, Any]:
    """The key that ours needs under jit, where TensorFlow draws from its own state."""
    return {} if library.__name__ == "tensorflow" else {"key": jax.random.key(seed)}


def _in_jax(function: Function, arrays: list[Any], moving: list[int], grads: list[Any]) -> Run:
    @jax.jit
    def step(arrays: list[Any], grads: list[Any]) -> list[Any]:
        def of_moving(*values: Any) -> list[Any]:
            given = dict(zip(moving, values))
            return jax.tree.leaves(function(*(given.get(i, x) for i, x in enumerate(arrays))))

        if not moving:
            return of_moving()
        results, pullback = jax.vjp(of_moving, *(arrays[i] for i in moving))
        # JAX's complex gradients are the conjugates of TensorFlow's.
        return [*results, *map(jnp.conj, pullback([jnp.conj(grad) for grad in grads]))]

    arguments = jax.tree.map(jnp.asarray, (arrays, grads))
    return lambda: jax.block_until_ready(step(*arguments))


def _in_tensorflow(
    tf: Any, function: Function, arrays: list[Any], moving: list[int], grads: list[Any]
) -> Run:
    @tf.function(autograph=False)
    def step(arrays: list[Any], grads: list[Any]) -> list[Any]:
        sources = [arrays[i] for i in moving]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            results = tf.nest.flatten(function(*arrays))
        found = tape.gradient(results, sources, grads, "zero") if moving else []
        return [*results, *map(tf.convert_to_tensor, found)]

    arguments = tf.nest.map_structure(tf.constant, (arrays, grads))
    concrete = functools.cache(lambda: step.get_concrete_function(*arguments))
    return lambda: concrete()(*arguments)


def _in_pytorch(function: Function, arrays: list[Any], grads: list[Any]) -> Run:
    import torch

    tensors, given = [torch.tensor(x, requires_grad=True) for x in arrays], torch.tensor(grads[0])

    def run() -> list[Any]:
        result = function(torch, *tensors)
        return [result.detach(), *torch.autograd.grad(result, tensors, given)]

    return run


@dataclasses.dataclass(frozen=True)
class Update:
    """A race of an optimizer's step in place, from a dense gradient or from one of some `rows`."""

    name: str
    optimizer: str
    options: tuple[float, ...]
    table: Input
    rows: Any = None
    plain: Callable[[Any], Any] | None = None  # It takes optax.
    is_random: bool = False
    price: str = ""

    def runs(self, tf: Any, size: str) -> dict[str, Run]:
        import optax

        from tfgrads import optimizers

        rng = np.random.default_rng(0)
        table = self.table.make(rng, size)
        parts = [normal(self.rows or len(table), table.shape[1])]
        parts += [ids(len(table), self.rows)] if self.rows else []
        arrays = [x.make(rng, size) for x in parts]

        def gradient(library: Any, *arrays: Any) -> Any:
            return library.IndexedSlices(*arrays, table.shape) if self.rows else arrays[0]

        def in_jax(optimizer: Any) -> Run:
            @functools.partial(jax.jit, donate_argnums=(0, 1))
            def step(table: Any, state: Any, *arrays: Any) -> Any:
                updates, state = optimizer.update(gradient(tfgrads, *arrays), state, table)
                return optax.apply_updates(table, updates), state

            carry, given = [jnp.array(table), optimizer.init(table)], [*map(jnp.asarray, arrays)]

            def run() -> list[Any]:
                carry[:] = jax.block_until_ready(step(*carry, *given))
                return carry[:1]

            return run

        variable, tensors = tf.Variable(table), [*map(tf.constant, arrays)]
        theirs = getattr(tf.compat.v1.train, f"{self.optimizer}Optimizer")(*self.options)

        @tf.function(autograph=False)
        def apply(*tensors: Any) -> None:
            theirs.apply_gradients([(gradient(tf, *tensors), variable)])

        return {
            OURS: in_jax(getattr(optimizers, self.optimizer)(*self.options)),
            TENSORFLOW: lambda: apply(*tensors) or [variable],
            **({PLAIN: in_jax(self.plain(optax))} if self.plain else {}),
        }
