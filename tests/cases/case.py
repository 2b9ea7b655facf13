import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

import tfgrads


@dataclasses.dataclass(eq=False)
class Case:
    """One call of an op. Each op's first case gets all generic tests, the others the main ones.

    Attributes:
        op: The name in `raw_ops`.
        args: Arguments by name. Float NumPy arrays are traced and differentiated, and cast to the
            dtype under test. Keep them small, away from kinks, and distinct even in bfloat16.
        label: Tells an op's cases apart.
        call: Replaces the plain call, as `call(raw_ops, **args)`, for both libraries. A Grad op
            whose inputs must be consistent runs its forward op here.
        oracle: Replaces the call in TensorFlow, as `oracle(tf, **args)`, where TensorFlow lacks the
            kernel or its gradient, or docs/differences.md departs from it.
        smooth: The positions of the outputs to differentiate; by default all float ones.
        compared: How many outputs to compare with TensorFlow; by default all.
        fixed: Float arrays that are cast but get no gradient.
        empty: The arguments to change for a call with no elements. Needed in an op's first case.
        true_derivative: False if the gradient is a convention that finite differences do not give.
        differentiable: False for an op without a gradient, such as a comparison. Only its
            signature and values are tested, and it needs no float input and no `empty`.
        wide_output: Half precision gives a float32 result.
        slow_forms: Its forms take seconds to compile, so here they are only compared with the
            reference and lowered. The op's own tests must do the rest.
    """

    op: str
    args: dict
    label: str = ""
    call: Callable | None = None
    oracle: Callable | None = None
    smooth: tuple | None = None
    compared: int | None = None
    fixed: tuple = ()
    empty: dict | None = None
    true_derivative: bool = True
    differentiable: bool = True
    wide_output: bool = False
    slow_forms: bool = False

    @property
    def id(self):
        return f"{self.op}-{self.label}" if self.label else self.op

    @property
    def floats(self):
        arrays = {name: x for name, x in self.args.items() if isinstance(x, np.ndarray)}
        return [name for name, x in arrays.items() if x.dtype.kind == "f"]

    def inputs(self, dtype=np.float32):
        return {
            name: self.args[name].astype(dtype) for name in self.floats if name not in self.fixed
        }

    def outputs(self, inputs, raw_ops=tfgrads.raw_ops, dtype=None):
        """All outputs, as a list."""
        args = self.arguments(inputs, dtype or next((x.dtype for x in inputs.values()), np.float32))
        result = self.call(raw_ops, **args) if self.call else getattr(raw_ops, self.op)(**args)
        return as_list(result)

    def arguments(self, inputs, dtype):
        # JAX remembers the dtype that it gave an array, so x64 mode must not share one.
        copied = lambda x: x.copy() if isinstance(x, np.ndarray) else x
        args = {name: jax.tree.map(copied, value) for name, value in self.args.items()}
        return args | {name: args[name].astype(dtype) for name in self.fixed} | inputs

    def smooth_positions(self, outputs):
        floats = [i for i, y in enumerate(outputs) if jnp.issubdtype(y.dtype, jnp.floating)]
        return floats if self.smooth is None else self.smooth

    def function(self, inputs):
        """The outputs to differentiate."""
        outputs = self.outputs(inputs)
        return [outputs[i] for i in self.smooth_positions(outputs)]

    def outputs_and_gradients(self, inputs):
        smooth, pullback = jax.vjp(self.function, inputs)
        return self.outputs(inputs), pullback(noise_like(smooth))[0]


def as_list(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def noise_like(tree, seed=1):
    """Random values that every float dtype holds exactly."""
    rng = np.random.default_rng(seed)
    return jax.tree.map(lambda x: np.asarray(rng.integers(-64, 65, x.shape) / 32, x.dtype), tree)


def sample(*shape, seed=0):
    """Up to 256 distinct values in (-2, 2), none zero, that every float dtype holds exactly."""
    size = int(np.prod(shape))
    assert size <= 256
    values = (np.random.default_rng([seed, *shape]).permutation(256)[:size] - 127.5) / 64
    return values.reshape(shape)
