import jax
import numpy as np

from tests.cases.case import noise_like
from tests.support import normal


def complex_normal(*shape, seed=0):
    return normal(*shape, seed=seed, dtype=float) + 1j * normal(*shape, seed=seed + 1, dtype=float)


def with_singular_values(rows, columns, values):
    u, v = (
        np.linalg.qr(normal(n, len(values), seed=i, dtype=float))[0]
        for i, n in enumerate((rows, columns))
    )
    return (u * values) @ v.T


def assert_true_slopes(functions, *inputs, order=1):
    """Reverse mode agrees with finite differences, for each function, in one compiled call."""
    turn = lambda x: (1 + 0.5j * np.sign(x.real) if np.iscomplexobj(x) else 1) * x
    directions = [turn(d) for d in noise_like(list(inputs), 2)]

    def measured(function):
        def along(step):
            ys = jax.tree.leaves(function(*(x + step * d for x, d in zip(inputs, directions))))
            return sum((y * turn(w)).real.sum() for y, w in zip(ys, noise_like(ys)))

        for _ in range(order - 1):
            along = jax.grad(along)
        return jax.value_and_grad(along)

    run = jax.jit(lambda step: [measured(function)(step) for function in functions])
    down, at, up = (np.array(run(step)) for step in (-1e-6, 0.0, 1e-6))
    assert np.isfinite(at).all()
    np.testing.assert_allclose(at[:, 1], (up - down)[:, 0] / 2e-6, rtol=1e-6, atol=1e-7)
