"""TensorFlow 1's optimizers, as optax transformations with TensorFlow's arithmetic."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import optax

from tfgrads._core.arguments import checks, freeze
from tfgrads._jax.tracing import Tracer
from tfgrads._optimizers.slots import Hyperparameter, transformation

Step = Sequence[jax.Array]  # The update, then the new slots.


def _square(g: jax.Array) -> jax.Array:
    return (g * g.conj()).real


def _moved(average: jax.Array, value: jax.Array, decay: jax.Array) -> jax.Array:
    return decay * average + (1 - decay) * value


def _root(square: jax.Array) -> jax.Array:
    """With a slope of 0 at 0, so that a step can be differentiated where a gradient is 0."""
    return jnp.where(square == 0, 0, jnp.sqrt(jnp.where(square == 0, 1, square.real)))


def _ratio(a: jax.Array, b: jax.Array) -> jax.Array:
    """a / b, or no step at all where b is 0."""
    return jnp.where(b == 0, 0, a / jnp.where(b == 0, 1, b))


@checks.public
def GradientDescent(
    learning_rate: Hyperparameter, use_locking: bool = False, name: str = "GradientDescent"
) -> optax.GradientTransformation:
    """update = -learning_rate * g.

    Here and in the other optimizers, each number may be a schedule: a function of the step count,
    which starts at 0. `use_locking` has no effect, and `name` is a named scope. A gradient may be
    `IndexedSlices`, or None to skip its variable.
    """

    def rule(g: jax.Array, *, count: jax.Array, learning_rate: Any) -> Step:
        return (-learning_rate * g,)

    return transformation("GradientDescent", name, rule, {}, learning_rate=learning_rate)


@checks.public
def Momentum(
    learning_rate: Hyperparameter,
    momentum: Hyperparameter,
    use_locking: bool = False,
    name: str = "Momentum",
    use_nesterov: bool = False,
) -> optax.GradientTransformation:
    """a = momentum * a + g, and update = -learning_rate * a. The slot is "momentum".

    With `use_nesterov`, update = -learning_rate * (g + momentum * a). A sparse gradient moves only
    its own rows: the others neither coast nor decay.
    """
    checks.flags(use_nesterov=use_nesterov)

    def rule(g: jax.Array, a: jax.Array, *, count: Any, learning_rate: Any, momentum: Any) -> Step:
        direction, state = optax.trace(momentum, use_nesterov).update(g, optax.TraceState(a))
        return -learning_rate * direction, state.trace

    return transformation(
        "Momentum", name, rule, {"momentum": 0}, learning_rate=learning_rate, momentum=momentum
    )


@checks.public
def Adam(
    learning_rate: Hyperparameter = 0.001,
    beta1: Hyperparameter = 0.9,
    beta2: Hyperparameter = 0.999,
    epsilon: Hyperparameter = 1e-8,
    use_locking: bool = False,
    name: str = "Adam",
    use_own_namescope_for_non_slot_vars: bool = False,
) -> optax.GradientTransformation:
    """update = -learning_rate * sqrt(1 - beta2^t) / (1 - beta1^t) * m / (sqrt(v) + epsilon).

    The slots "m" and "v" are moving averages of g and g². Unlike optax's, `epsilon` meets v before
    its bias is corrected, so it weighs more in the early steps. As in TensorFlow, a sparse
    gradient still moves every row. The last argument has no effect.
    """

    def rule(g: jax.Array, m: jax.Array, v: jax.Array, *, count: Any, **numbers: Any) -> Step:
        beta1, beta2, t = numbers["beta1"], numbers["beta2"], optax.safe_increment(count)
        m, v = _moved(m, g, beta1), _moved(v, _square(g), beta2)
        t = t.astype(beta1.dtype)
        rate = numbers["learning_rate"] * _ratio(_root(1 - beta2**t), 1 - beta1**t)
        return -rate * _ratio(m, _root(v) + numbers["epsilon"]), m, v

    numbers = dict(learning_rate=learning_rate, beta1=beta1, beta2=beta2, epsilon=epsilon)
    return transformation("Adam", name, rule, {"m": 0, "v": 0}, lazy=False, **numbers)


@checks.public
def RMSProp(
    learning_rate: Hyperparameter,
    decay: Hyperparameter = 0.9,
    momentum: Hyperparameter = 0.0,
    epsilon: Hyperparameter = 1e-10,
    use_locking: bool = False,
    centered: bool = False,
    name: str = "RMSProp",
) -> optax.GradientTransformation:
    """a = momentum * a + learning_rate * g / sqrt(rms + epsilon), and update = -a.

    The slot "rms" is a moving average of g² that starts at 1, not at 0 as in optax; a is
    "momentum". With `centered`, the square of "mg", a moving average of g, is taken from rms. A
    sparse gradient moves only its own rows.
    """
    checks.flags(centered=centered)

    def rule(g: jax.Array, a: jax.Array, *averages: jax.Array, count: Any, **numbers: Any) -> Step:
        spread = rms = _moved(averages[-1], _square(g), numbers["decay"])
        mg = [_moved(mean, g, numbers["decay"]) for mean in averages[:-1]]
        if centered:  # Rounding can take the difference below zero.
            spread = jnp.maximum(rms.real - _square(*mg), 0)
        direction = _ratio(g, _root(spread + numbers["epsilon"]))
        a = numbers["momentum"] * a + numbers["learning_rate"] * direction
        return -a, a, *mg, rms

    slots = {"momentum": 0, "mg": 0, "rms": 1} if centered else {"momentum": 0, "rms": 1}
    numbers = dict(learning_rate=learning_rate, decay=decay, momentum=momentum, epsilon=epsilon)
    return transformation("RMSProp", name, rule, slots, lazy=True, **numbers)


@checks.public
def Adagrad(
    learning_rate: Hyperparameter,
    initial_accumulator_value: float = 0.1,
    use_locking: bool = False,
    name: str = "Adagrad",
) -> optax.GradientTransformation:
    """a += g², and update = -learning_rate * g / sqrt(a). The slot is "accumulator".

    There is no epsilon, so `initial_accumulator_value` must be positive.
    """
    if not isinstance(initial := initial_accumulator_value, Tracer):
        checks.number("initial_accumulator_value", freeze("initial_accumulator_value", initial))
        if initial <= 0:
            raise checks.BadValue(f"initial_accumulator_value must be positive, got {initial}.")

    def rule(g: jax.Array, a: jax.Array, *, count: jax.Array, learning_rate: Any) -> Step:
        a = a + _square(g)
        return -learning_rate * _ratio(g, _root(a)), a

    slots = {"accumulator": initial}
    return transformation("Adagrad", name, rule, slots, learning_rate=learning_rate)


@checks.public
def Adadelta(
    learning_rate: Hyperparameter = 0.001,
    rho: Hyperparameter = 0.95,
    epsilon: Hyperparameter = 1e-8,
    use_locking: bool = False,
    name: str = "Adadelta",
) -> optax.GradientTransformation:
    """d = g * sqrt((accum_update + epsilon) / (accum + epsilon)), and update = -learning_rate * d.

    The slots "accum" and "accum_update" are moving averages of g² and d². A sparse gradient moves
    only its own rows.
    """

    def rule(
        g: jax.Array, *slots: jax.Array, count: Any, learning_rate: Any, rho: Any, epsilon: Any
    ) -> Step:
        accum, accum_update = _moved(slots[0], _square(g), rho), slots[1]
        d = g * _ratio(_root(accum_update + epsilon), _root(accum + epsilon))
        return -learning_rate * d, accum, _moved(accum_update, _square(d), rho)

    slots = {"accum": 0, "accum_update": 0}
    return transformation(
        "Adadelta", name, rule, slots, learning_rate=learning_rate, rho=rho, epsilon=epsilon
    )
