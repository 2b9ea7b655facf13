"""TensorFlow 1's optimizers, as optax transformations with TensorFlow's arithmetic."""

from __future__ import annotations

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
    """Plain gradient descent, as in `tf.compat.v1.train.GradientDescentOptimizer`.

        update = -learning_rate * g

    Args:
        learning_rate: A number, or a schedule: a function of the step count, which starts at 0.
        use_locking: It has no effect.

    Returns:
        An optax transformation, whose state is an `OptimizerState`.

    Example:
        >>> optimizer, x = tfgrads.optimizers.GradientDescent(0.1), jnp.zeros(2)
        >>> update, state = optimizer.update(jnp.array([1.0, -2.0]), optimizer.init(x))
        >>> print(x + update)
        [-0.1  0.2]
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
    """Gradient descent with momentum, as in `tf.compat.v1.train.MomentumOptimizer`.

        a = momentum * a + g
        update = -learning_rate * a

    The slot "momentum" holds a. A sparse gradient moves only its own rows: the others neither coast
    nor decay.

    Args:
        learning_rate: A number, or a schedule: a function of the step count, which starts at 0.
        momentum: The share of a that is kept at each step. It may be a schedule.
        use_locking: It has no effect.
        use_nesterov: Makes the update -learning_rate * (g + momentum * a).

    Returns:
        An optax transformation, whose state is an `OptimizerState`.

    Example:
        >>> optimizer, g = tfgrads.optimizers.Momentum(0.1, 0.9), jnp.ones(1)
        >>> first, state = optimizer.update(g, optimizer.init(g))
        >>> second, state = optimizer.update(g, state)
        >>> print(first, second)
        [-0.1] [-0.19]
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
    """Adam, as in `tf.compat.v1.train.AdamOptimizer`. At step t, counted from 1:

        m = beta1 * m + (1 - beta1) * g
        v = beta2 * v + (1 - beta2) * g²
        update = -learning_rate * sqrt(1 - beta2^t) / (1 - beta1^t) * m / (sqrt(v) + epsilon)

    The slots are "m" and "v". As in TensorFlow, a sparse gradient still moves every row.

    Args:
        learning_rate: A number, or a schedule: a function of the step count, which starts at 0.
        beta1, beta2: The shares of m and v that are kept at each step. They may be schedules.
        epsilon: Unlike optax's, it meets v before its bias is corrected, so it weighs more in the
            early steps. It may be a schedule.
        use_locking, use_own_namescope_for_non_slot_vars: They have no effect.

    Returns:
        An optax transformation, whose state is an `OptimizerState`.

    Example:
        >>> optimizer, g = tfgrads.optimizers.Adam(0.01), jnp.array([100.0, -0.1])
        >>> update, state = optimizer.update(g, optimizer.init(g))
        >>> print(update, sorted(state.slots))
        [-0.01  0.01] ['m', 'v']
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
    """RMSProp, as in `tf.compat.v1.train.RMSPropOptimizer`.

        rms = decay * rms + (1 - decay) * g²
        a = momentum * a + learning_rate * g / sqrt(rms + epsilon)
        update = -a

    The slot "rms" starts at 1, not at 0 as in optax. The slot "momentum" holds a. A sparse gradient
    moves only its own rows.

    Args:
        learning_rate: A number, or a schedule: a function of the step count, which starts at 0.
        decay, momentum, epsilon: As in the formulas. They may be schedules.
        use_locking: It has no effect.
        centered: Also keeps a moving average of g in the slot "mg", and takes its square from rms
            under the root.

    Returns:
        An optax transformation, whose state is an `OptimizerState`.

    Example:
        >>> optimizer, g = tfgrads.optimizers.RMSProp(0.1), jnp.array([2.0])
        >>> update, state = optimizer.update(g, optimizer.init(g))
        >>> print(update, state.slots["rms"])
        [-0.175] [1.3]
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
    """Adagrad, as in `tf.compat.v1.train.AdagradOptimizer`.

        a = a + g²
        update = -learning_rate * g / sqrt(a)

    The slot "accumulator" holds a. A sparse gradient moves only its own rows.

    Args:
        learning_rate: A number, or a schedule: a function of the step count, which starts at 0.
        initial_accumulator_value: The first value of a. There is no epsilon, so it must be
            positive.
        use_locking: It has no effect.

    Returns:
        An optax transformation, whose state is an `OptimizerState`.

    Example:
        >>> optimizer, g = tfgrads.optimizers.Adagrad(1.0, 9.0), jnp.array([4.0])
        >>> print(optimizer.update(g, optimizer.init(g))[0])
        [-0.8]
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
    """Adadelta, as in `tf.compat.v1.train.AdadeltaOptimizer`.

        accum = rho * accum + (1 - rho) * g²
        d = g * sqrt((accum_update + epsilon) / (accum + epsilon))
        accum_update = rho * accum_update + (1 - rho) * d²
        update = -learning_rate * d

    The slots are "accum" and "accum_update". A sparse gradient moves only its own rows.

    Args:
        learning_rate: A number, or a schedule: a function of the step count, which starts at 0.
        rho, epsilon: As in the formulas. They may be schedules.
        use_locking: It has no effect.

    Returns:
        An optax transformation, whose state is an `OptimizerState`.

    Example:
        >>> optimizer, g = tfgrads.optimizers.Adadelta(1.0, epsilon=0.05), jnp.ones(1)
        >>> print(optimizer.update(g, optimizer.init(g))[0])
        [-0.707]
    """

    def rule(
        g: jax.Array, *slots: jax.Array, count: Any, learning_rate: Any, rho: Any, epsilon: Any
    ) -> Step:
        accum, accum_update = _moved(slots[0], _square(g), rho), slots[1]
        # XLA stores a quotient that is read twice, and so needs no other array.
        spread = jnp.where(accum + epsilon == 0, jnp.inf, _root(accum + epsilon))
        d = g * _root(accum_update + epsilon) / spread
        return -learning_rate * d, accum, _moved(accum_update, _square(d), rho)

    slots = {"accum": 0, "accum_update": 0}
    return transformation(
        "Adadelta", name, rule, slots, learning_rate=learning_rate, rho=rho, epsilon=epsilon
    )
