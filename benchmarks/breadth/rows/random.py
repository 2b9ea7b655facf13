"""Draws from a seed that is an input, so that nothing is computed while compiling."""

from typing import Any

import jax

from benchmarks.breadth.inputs import Input, fixed, ids, many, normal, uniform
from benchmarks.breadth.row import Function, Row, keyed

_SEED = ids(1000, 2)
_NOISY, _RATES = fixed(normal(many(1024), 1000)), fixed(uniform(many(128), 1000, low=0.5, high=20))


def _row(name: str, x: Input, function: Function, plain: Function) -> Row:
    return Row(
        name,
        [x, _SEED],
        function,
        lambda x, seed: plain(jax.random.key(seed[0]), x),
        "TensorFlow's numbers for the seed" if name == "stateless_truncated_normal" else "",
        is_random=True,
    )


def _noise(name: str, plain: Function) -> list[Row]:
    def stateless(m: Any, x: Any, seed: Any) -> Any:
        return x + getattr(m.random, f"stateless_{name}")(x.shape, seed)

    def from_key(m: Any, x: Any, seed: Any) -> Any:
        return x + getattr(m.random, name)(x.shape, **keyed(m, seed[0]))

    return [
        _row(title, _NOISY, function, lambda key, x: x + plain(key, shape=x.shape))
        for title, function in [(f"stateless_{name}", stateless), (name, from_key)]
    ]


def _of_rates(name: str) -> list[Row]:
    def stateless(m: Any, x: Any, seed: Any) -> Any:
        return getattr(m.random, f"stateless_{name}")(x.shape, seed, x)

    def from_key(m: Any, x: Any, seed: Any) -> Any:
        return getattr(m.random, name)([], x, **keyed(m, seed[0]))

    plain = getattr(jax.random, name)
    return [
        _row(f"stateless_{name}", _RATES, stateless, plain),
        _row(name, _RATES, from_key, plain),
    ]


def _truncated(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    return jax.random.truncated_normal(key, -2, 2, shape)


ROWS = [
    *_noise("uniform", jax.random.uniform),
    *_noise("normal", jax.random.normal),
    *_noise("truncated_normal", _truncated),
    _row(
        "stateless_uniform, integers",
        _NOISY,
        lambda m, x, seed: m.random.stateless_uniform(x.shape, seed, 0, 100, "int32"),
        lambda key, x: jax.random.randint(key, x.shape, 0, 100),
    ),
    _row(
        "stateless_parameterized_truncated_normal",
        _RATES,
        lambda m, x, seed: m.random.stateless_parameterized_truncated_normal(
            x.shape, seed, 0.0, 1.0, -1.0, x
        ),
        lambda key, x: jax.random.truncated_normal(key, -1, x),
    ),
    *_of_rates("gamma"),
    *_of_rates("poisson"),
    _row(
        "stateless_categorical",
        _NOISY,
        lambda m, x, seed: m.random.stateless_categorical(x, 1, seed),
        jax.random.categorical,
    ),
    _row(
        "categorical",
        _NOISY,
        lambda m, x, seed: m.random.categorical(x, 1, **keyed(m, seed[0])),
        jax.random.categorical,
    ),
    _row(
        "shuffle",
        fixed(normal(many(64_000), 8)),
        lambda m, x, seed: m.random.shuffle(x, **keyed(m, seed[0])),
        jax.random.permutation,
    ),
]
