"""Costs other than the races: each section prints one table."""

import argparse
import functools
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp

import tfgrads
from benchmarks import contestants, measure, report
from benchmarks.race import race
from benchmarks.report import figure
from benchmarks.workload import dimensions, random
from benchmarks.workloads import language_model, losses, normalisation, pooling
from tfgrads import nn

Rows = Iterator[Sequence[str]]


def _waiting(function: Callable[..., Any], *args: Any) -> Callable[[], Any]:
    return lambda: jax.block_until_ready(function(*args))


def _entered(function: Callable[..., Any], arguments: list[Any]) -> contestants.Contestant:
    grad = random(jax.eval_shape(function, *arguments).shape, seed=99)
    return contestants.in_jax("", function, True, arguments, grad)


def _temporary_megabytes(function: Callable[..., Any], *args: Any) -> str:
    memory: Any = jax.jit(function).lower(*args).compile().memory_analysis()
    return figure(memory.temp_size_in_bytes / 1e6)


def _dense_network(library: Any, layers: Sequence[Any], x: jax.Array) -> jax.Array:
    for weights, bias in layers:
        x = library.maximum(library.add(library.matmul(x, weights), bias), 0.0)
    return (x * x).mean()


def eager() -> Rows:
    yield "Eager call", "Microseconds", "With `jax.numpy`", "Ratio"
    x, w, v, ids = jnp.ones((8, 16)), jnp.ones((16, 16)), jnp.ones(16), jnp.arange(4)
    gradients = [jax.grad(functools.partial(_dense_network, library)) for library in (tfgrads, jnp)]
    calls: dict[str, Any] = {
        "exp": (tfgrads.exp, jnp.exp, x),
        "multiply, by a Python number": (tfgrads.multiply, jnp.multiply, x, 2.0),
        "bias_add": (nn.bias_add, jnp.add, x, v),
        "matmul": (tfgrads.matmul, jnp.matmul, x, w),
        "reduce_sum": (tfgrads.reduce_sum, jnp.sum, x, 1),
        "where": (tfgrads.where, jnp.where, x > 0, x, 0.0),
        "concat": (tfgrads.concat, jnp.concatenate, [x, x], 0),
        "softmax": (nn.softmax, jax.nn.softmax, x),
        "gather, which checks its indices": (tfgrads.gather, jnp.take, v, ids),
        "The gradient of three dense layers": (*gradients, [(w, v)] * 3, x),
    }
    for name, (ours, plain, *args) in calls.items():
        times = measure.best_seconds([_waiting(f, *args) for f in (ours, plain)])
        yield name, *(figure(seconds * 1e6) for seconds in times), figure(times[0] / times[1])


def compiling() -> Rows:
    yield "The gradient of 50 dense layers", "Seconds", "With `jax.numpy`", "Ratio"

    def seconds(library: Any, widths: Sequence[int]) -> float:
        jax.clear_caches()
        layers = [(random((m, n), 0), random((n,), 1)) for m, n in pairwise(widths)]
        gradient = jax.jit(jax.grad(functools.partial(_dense_network, library)))
        return measure.seconds(lambda: gradient.lower(layers, random((64, 128), 2)).compile())

    for name, widths in {"Of one width": [128] * 51, "Each of its own": range(128, 179)}.items():
        ours, plain = (min(seconds(m, widths) for _ in range(2)) for m in (tfgrads, jnp))
        yield name, figure(ours), figure(plain), figure(ours / plain)


def bias() -> Rows:
    import torch

    yield (
        "Bias gradient of",
        "Microseconds",
        "PyTorch",
        "One read at our best rate",
        "JAX's dispatch",
    )
    shapes = (32, 56, 56, 64), (24, 60, 60, 72), (32, 14, 14, 256), (32, 28, 28, 17)
    ours, nothing = jax.jit(tfgrads.raw_ops.BiasAddGrad), jax.jit(lambda x: x[0, 0, 0])
    timed = {}
    for shape in shapes:
        x, tensor = jnp.asarray(random(shape, 0)), torch.tensor(random(shape, 0))
        runs: Any = [
            _waiting(ours, x),
            functools.partial(tensor.sum, (0, 1, 2)),
            _waiting(nothing, x),
        ]
        timed[shape] = x.nbytes, *measure.best_seconds(runs)
    rate = max(size / (seconds - dispatch) for size, seconds, _, dispatch in timed.values())
    for shape, (size, seconds, theirs, dispatch) in timed.items():
        times = seconds, theirs, size / rate, dispatch
        yield dimensions(shape), *(figure(time * 1e6) for time in times)


def scaling() -> Rows:
    yield "Work", "Size", "ms", "MB", "Compile ms"
    for make, rows, rest in (
        (normalisation.batch_norm, 32, (56, 56, 64)),
        (losses.sparse_cross_entropy, 8192, (1000,)),
        (functools.partial(pooling.fractional, "max"), 32, (56, 56, 64)),
        (functools.partial(pooling.fractional, "avg"), 32, (56, 56, 64)),
    ):
        for work in (make((rows, *rest)), make((10 * rows, *rest))):
            entered = _entered(work.ours, work.arguments())
            (seconds,) = measure.best_seconds([entered.run])
            costs = seconds * 1e3, entered.pooled_peak() / 1e6, entered.compile_seconds * 1e3
            yield work.family, work.size, *map(figure, costs)


def attributes() -> Rows:
    yield "Work, with its gradient", "Size", "ms", "MB"

    def row(name: str, size: int, function: Callable[..., Any], *shapes: Any) -> Sequence[str]:
        entered = _entered(function, [random(shape, seed) for seed, shape in enumerate(shapes)])
        (seconds,) = measure.best_seconds([entered.run])
        return name, f"{size:,}", figure(seconds * 1e3), figure(entered.pooled_peak() / 1e6)

    for width in (1_000, 10_000, 100_000):
        options: dict[str, Any] = dict(size=(16, width // 2), method="lanczos3", antialias=True)
        resize = functools.partial(tfgrads.image.resize, **options)
        yield row("Antialiased lanczos3 to half, by width", width, resize, (1, 32, width, 3))
    for name, convolve, outputs in (
        ("Depthwise", nn.depthwise_conv2d, 1),
        ("Dense", nn.conv2d, 64),
    ):
        for gap in (1, 36, 360):
            dilated = functools.partial(convolve, strides=[1] * 4, padding="SAME", dilations=gap)
            shapes = (8, 65, 65, 256), (3, 3, 256, outputs)
            yield row(f"{name} 3x3 on 8x65x65x256, by dilation", gap, dilated, *shapes)


def loops() -> Rows:
    import resource

    yield "2,000 eager steps of", "Growth of peak memory, MB"
    x, v = jnp.ones((2, 16, 16, 3)), jnp.ones(3)
    doubled = tfgrads.custom_gradient(lambda x: (2 * x, lambda grad: 3 * grad))
    guided = tfgrads.override_gradients(jax.nn.relu, {"Relu": tfgrads.rules.guided_relu})
    steps: dict[str, Callable[[int], Any]] = {
        "`fractional_max_pool(seed=step)`": lambda i: nn.fractional_max_pool(x, 1.4, seed=i),
        "`fused_batch_norm(exponential_avg_factor=1 / step)`": lambda i: nn.fused_batch_norm(
            x, v, v, v, v, exponential_avg_factor=1 / i
        ),
        "The gradient of a `custom_gradient`": lambda _: jax.grad(doubled)(1.0),
        "The gradient of an override": lambda _: jax.grad(guided)(1.0),
    }

    def peak_after(step: Callable[[int], Any], numbers: range) -> int:
        for i in numbers:
            jax.block_until_ready(step(i))
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    for name, step in steps.items():
        warm = peak_after(step, range(1, 101))
        yield name, f"{(peak_after(step, range(101, 2101)) - warm) / 1e3:.1f}"


def sparse() -> Rows:
    import optax

    from tfgrads import optimizers

    yield "Table", "Gradient of 1,024 rows, µs", "Temporary MB", "With an Adagrad step, µs"
    adagrad = optimizers.Adagrad(0.1)

    def gradient(table: jax.Array, ids: jax.Array) -> Any:
        return tfgrads.gradients(lambda t: nn.embedding_lookup(t, ids) ** 2, [table])[0]

    @functools.partial(jax.jit, donate_argnums=0)
    def step(carry: Any, ids: jax.Array) -> Any:
        updates, state = adagrad.update(gradient(carry[0], ids), carry[1])
        return optax.apply_updates(carry[0], updates), state

    def train(carry: list[Any], ids: jax.Array) -> None:
        carry[:] = jax.block_until_ready(step(tuple(carry), ids))

    for rows in (10**4, 10**7):
        table, ids = jnp.ones((rows, 64)), jax.random.randint(jax.random.key(0), (1024,), 0, rows)
        (alone,) = measure.best_seconds([_waiting(jax.jit(gradient), table, ids)])
        memory = _temporary_megabytes(gradient, table, ids) or "0"
        (whole,) = measure.best_seconds(
            [functools.partial(train, [table, adagrad.init(table)], ids)]
        )
        yield dimensions((rows, 64)), figure(alone * 1e6), memory, figure(whole * 1e6)


def imports() -> Rows:
    import tensorflow as tf

    yield "Keras 3 model", "from_tf, s", "Compiling, s", "Step, ms", "TensorFlow's step, ms"
    x = random((8, 128, 128, 3), 0)

    def row(name: str) -> Sequence[str]:
        model = getattr(tf.keras.applications, name)(weights=None, input_shape=x.shape[1:])
        start = time.perf_counter()
        apply, variables = tfgrads.from_tf(model, x, training=True)
        converting = time.perf_counter() - start

        def loss(trainable: Any, x: jax.Array) -> Any:
            y, new = apply(variables | {"trainable": trainable}, x)
            return (y**2).sum(), new["non_trainable"]

        @tf.function
        def theirs(x: Any) -> Any:
            with tf.GradientTape() as tape:
                total = tf.reduce_sum(model(x, training=True) ** 2)
            return tape.gradient(total, model.trainable_weights)

        ours = _waiting(jax.jit(jax.grad(loss, has_aux=True)), variables["trainable"], x)
        compiling = measure.seconds(ours)
        steps = measure.best_seconds([ours, functools.partial(theirs, x)])
        return name, figure(converting), figure(compiling), *(figure(s * 1e3) for s in steps)

    yield from map(row, ("ResNet50", "MobileNetV2"))


def startup() -> Rows:
    yield "Statement", "Seconds after importing jax"
    program = "import jax, time; t = time.time(); import tfgrads; print(time.time() - t)"
    times = [float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(5)]
    yield "`import tfgrads`", figure(min(times))


def reversible() -> Rows:
    yield "Layers", "Temporary MB, rev_block", "Temporary MB, plain"

    def residual(w: jax.Array, x: jax.Array) -> jax.Array:
        return jnp.tanh(x @ w)

    def loss(is_training: bool, x: jax.Array, w: jax.Array) -> jax.Array:
        y1, y2 = tfgrads.rev_block(
            x, x, residual, residual, is_training=is_training, f_params=w, g_params=w
        )
        return jnp.vdot(y1, y2)

    for layers in (4, 16, 64):
        args = jnp.ones((8192, 64)), jnp.ones((layers, 64, 64))
        grads = (jax.grad(functools.partial(loss, flag), (0, 1)) for flag in (True, False))
        yield str(layers), *(_temporary_megabytes(grad, *args) for grad in grads)


_LAYERS = [
    (random((m, n), 0) / m**0.5, random((n,), 1)) for m, n in pairwise([1000, 64, 64, 64, 1000])
]


def _perceptron(library: Any, layers: Sequence[Any], x: Any) -> Any:
    for weights, bias in layers:
        x = library.nn.relu(library.nn.bias_add(x @ weights, bias))
    return library.nn.softmax(x)


def checker() -> Rows:
    import tensorflow as tf

    yield "1,000 x 1,000 Jacobian of", "tfgrads ms, with compiling", "TensorFlow ms", "Speed-up"
    x, w = random((1, 1000), 0), random((1000, 1000), 1) / 32
    constant = tf.constant(w)
    functions = {
        "softmax(x)": (nn.softmax, tf.nn.softmax),
        "tanh(x)": (jnp.tanh, tf.tanh),
        "tanh(x @ w)": (lambda x: jnp.tanh(x @ w), lambda x: tf.tanh(x @ constant)),
        "Four dense layers with relu, then softmax": (
            functools.partial(_perceptron, tfgrads, _LAYERS),
            functools.partial(_perceptron, tf, jax.tree.map(tf.constant, _LAYERS)),
        ),
    }

    def check(library: Any, f: Any) -> Any:
        return library.test.compute_gradient(lambda x: f(x), [x])  # A new function compiles anew.

    for name, pair in functions.items():
        runs = [functools.partial(check, library, f) for library, f in zip((tfgrads, tf), pair)]
        ours, theirs = (min(measure.seconds(run) for _ in range(3)) for run in runs)
        yield name, figure(ours * 1e3), figure(theirs * 1e3), figure(theirs / ours, "x")


def language() -> Rows:
    libraries = contestants.OURS, contestants.PLAIN, contestants.TORCH
    yield "Work", "Size", "tfgrads ms", "optax ms", "PyTorch ms", "MB, in that order", "Speed-up"
    works = [language_model.head((4096, 768, 50257), reduction) for reduction in ("none", "mean")]
    for result in map(race, [*works, language_model.smoothed((512, 50257))]):
        times = [figure(result.times.get(library)) for library in libraries]
        memory = " / ".join(
            f"{megabytes:.0f}" for n in libraries if (megabytes := result.memory.get(n))
        )
        yield result.family, result.size, *times, memory, figure(result.speedup(), "x")


if __name__ == "__main__":
    tables = (
        startup,
        loops,
        eager,
        compiling,
        bias,
        scaling,
        attributes,
        sparse,
        reversible,
        checker,
        imports,
        language,
    )
    sections = {table.__name__: table for table in tables}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    chosen = parser.parse_args().only
    measure.restart_with_tuned_allocator()
    for section in chosen:
        try:
            header, *rows = sections[section]()
            print(report.markdown(header, rows), end="\n\n", flush=True)
        except ModuleNotFoundError as error:
            print(f"Left out: {section}, since {error.name} is not installed.\n")
