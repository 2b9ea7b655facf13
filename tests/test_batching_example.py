import jax
import jax.numpy as jnp
import numpy as np
import pytest

from examples import batching
from tests.support import assert_close, normal

WEIGHTS = normal(3, 2)


def directions(weights, rows):
    """NaN for a row of zeros, and so is its gradient."""
    y = rows @ weights
    return y / jnp.linalg.norm(y, axis=1, keepdims=True)


def mixture(*sizes):
    return [[normal(n, width, seed=i) for i, n in enumerate(sizes)] for width in (3, 2)]


def test_each_request_gets_what_it_would_alone():
    model, (requests, grads) = batching.Batched(directions, (4, 8)), mixture(0, 2, 3)

    def through(function):
        results, pullback = jax.vjp(function, WEIGHTS, requests)
        return results, *pullback(grads)[::-1]

    want = jax.jit(lambda: through(lambda w, xs: [directions(w, x) for x in xs]))()
    assert np.isfinite(want[2]).all()
    assert_close(model.serve(WEIGHTS, requests, grads), want)
    assert_close(jax.jit(lambda: through(model))(), want)


def test_new_mixtures_compile_nothing():
    model, compiles = batching.Batched(directions, (4, 8)), []

    def listen(event, duration, **_):
        compiles.append(event.endswith("backend_compile_duration"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        for sizes in [(1,), (2, 2), (3, 2), (1, 1, 1), (8,), (1, 4, 2)]:
            results, _, _ = model.serve(WEIGHTS, *mixture(*sizes))
            assert tuple(map(len, results)) == sizes
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert sum(compiles) == 2


def test_what_does_not_fit_is_refused():
    model = batching.Batched(directions, (4, 8))
    with pytest.raises(ValueError, match="1 to 8 rows, got 9"):
        model(WEIGHTS, mixture(4, 5)[0])
    with pytest.raises(ValueError, match="as many rows as requests"):
        model.serve(WEIGHTS, mixture(1, 2)[0], mixture(2, 1)[1])


def test_main(capsys):
    batching.main()
    assert "programs for [8, 32] rows" in capsys.readouterr().out
