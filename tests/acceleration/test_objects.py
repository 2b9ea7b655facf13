"""A wrapped function treats Python's objects as the function itself does."""

import collections
import copy
import dataclasses
import functools
import gc
import pickle
import types
import weakref

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen, nnx

import tfgrads
from tests.acceleration.support import conv, kernels, needs_kernels
from tests.support import assert_close, normal
from tfgrads import accelerate, custom_gradient, explain, grad_pass_through, recompute_grad

X, W = normal(1, 6, 6, 4), normal(3, 3, 4, 4) / 6


def overridden(f):
    """Its rule is ReLU's own, so nothing should change."""
    return tfgrads.override_gradients(f, {"Relu": relu_rule})


def relu_rule(op, grad):
    return grad * (op.inputs[0] > 0)


def told(f):
    return recompute_grad(lambda *args, is_recomputing, **kwargs: f(*args, **kwargs))


every_wrapper = pytest.mark.parametrize("wrap", [accelerate, recompute_grad, overridden])


def loss(w):
    return jax.nn.relu(conv(X, w)).sum()


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    value: object


def in_a_cycle(value):
    node = types.SimpleNamespace(value=value)
    node.ring = [node]
    return node


def in_an_array(value):
    array = np.empty((1, 1), object)
    array[0, 0] = value
    return array


Pair = collections.namedtuple("Pair", ["first", "second"])
BOXES = [
    (Frozen, lambda box: box.value),
    (in_a_cycle, lambda box: box.ring[0].value),
    (in_an_array, lambda box: box[0, 0]),
    (lambda y: {1: Pair("a", (Frozen(y),)), "b": 2}, lambda box: box[1].second[0].value),
    (lambda y: collections.deque([Pair(0, y)]), lambda box: box[0].second),
    (lambda y: lambda: y, lambda box: box()),
    (lambda y: lambda value=y: value, lambda box: box()),
    (lambda y: functools.partial(jnp.add, y), lambda box: box(0)),
    (lambda y: jax.tree_util.Partial(jnp.add, y), lambda box: box(0)),
    (lambda y: types.MappingProxyType({"y": y}), lambda box: box["y"]),
    (lambda y: {"y": y}.values(), lambda box: [*box][0]),  # noqa: RUF015
    (lambda y: map(abs, [y]), next),
]


@every_wrapper
def test_a_result_in_any_object_has_its_gradient(wrap):
    def boxed(w):
        y = loss(w)
        return [pack(y * (i + 1)) for i, (pack, _) in enumerate(BOXES)]

    def unpacked(f, w):
        return jnp.stack([unpack(box) for box, (_, unpack) in zip(f(w), BOXES)])

    got, want = (jax.jit(jax.jacrev(functools.partial(unpacked, f))) for f in (wrap(boxed), boxed))
    assert_close(got(W), want(W))


@pytest.mark.parametrize("wrap", [accelerate, recompute_grad, overridden, told])
def test_jax_finds_no_leak(wrap):
    with jax.checking_leaks():
        assert jax.eval_shape(jax.grad(wrap(loss)), W).shape == W.shape


@needs_kernels
def test_an_array_that_cannot_be_reached_is_refused():
    def f(w):
        def generator(y):
            yield y

        return generator(loss(w))

    with pytest.raises(TypeError, match="accelerate: the function leaves an array in a generator"):
        accelerate(f)(W)


@every_wrapper
def test_order_identity_and_types_are_kept(wrap):
    def f(planes, scale, **more):
        y = loss(W) * scale
        constants = jnp.asarray(2.0), jax.random.key(0), jax.grad(loss, allow_int=True)
        return {"z": y, "a": y, "seen": [*planes, *more], "given": planes, "also": constants}

    planes = {"rgb": X, "depth": X}
    got = wrap(f)(planes, 2, second=1, first=2)
    assert [*got] == ["z", "a", "seen", "given", "also"]
    assert got["seen"] == ["rgb", "depth", "second", "first"]
    assert (
        got["given"] is planes and got["z"] is got["a"] and got["z"] == pytest.approx(2 * loss(W))
    )
    assert isinstance(got["also"][0], jax.Array) and got["also"][0].weak_type
    assert got["also"][1] == jax.random.key(0)


@every_wrapper
def test_a_change_to_an_argument_or_a_closure_is_kept(wrap):
    def total(wrap, w):
        penalties, last, log = [], None, types.SimpleNamespace(metrics={"sum": 1.0})

        def f(w, log):
            nonlocal last
            last = loss(w)
            penalties.append(last**2)
            log.metrics["sum"] += 3 * last

        for _ in range(2):
            assert wrap(f)(w, log) is None
        return sum(penalties) + last + log.metrics["sum"]

    got, want = (jax.value_and_grad(functools.partial(total, f))(W) for f in (wrap, lambda f: f))
    assert_close(got, want)


class Block(nnx.Module):
    """Two of its layers are one."""

    def __init__(self):
        rngs = nnx.Rngs(0)
        self.first = self.second = nnx.Conv(4, 4, (3, 3), rngs=rngs)
        self.norm = nnx.BatchNorm(4, rngs=rngs)

    def __call__(self, x):
        return self.second(jax.nn.relu(self.norm(self.first(x))))


@functools.cache
def block():
    return Block()


def step(model, optimizer):
    optimizer.update(model, nnx.grad(lambda model: (model(X) ** 2).mean())(model))
    return model, optimizer


def with_optimizer(model):
    return model, nnx.Optimizer(model, optax.sgd(0.5, 0.9), wrt=nnx.Param)


def trained(model, step):
    pair, step = with_optimizer(model), nnx.jit(step)
    for _ in range(2):
        pair = step(*pair)
    assert pair[0] is model
    return nnx.state(model)


@functools.cache
def as_trained():
    return trained(nnx.clone(block()), step)


def test_a_returned_module_is_the_one_that_was_given():
    assert_close(trained(nnx.clone(block()), accelerate(step)), as_trained())


@every_wrapper
def test_a_wrapped_module_in_a_model_trains(wrap):
    inner = nnx.clone(block())
    model = nnx.Sequential(wrap(inner))
    assert_close(trained(model, step), as_trained())
    assert_close(nnx.state(pickle.loads(pickle.dumps(model))), as_trained())
    assert jax.tree.structure(copy.deepcopy(model)) == jax.tree.structure(model)
    model.eval()
    assert inner.norm.use_running_average


@every_wrapper
def test_a_module_may_be_hidden_or_made_by_the_function(wrap):
    def f(box):
        made = nnx.BatchStat(box.value(X) + closed_over(X))
        return made, made

    hidden, closed_over, plain = (nnx.clone(block()) for _ in range(3))
    want = 2 * plain(X)
    first, second = wrap(f)(Frozen(hidden))
    assert_close([nnx.state(hidden), nnx.state(closed_over)], [nnx.state(plain)] * 2)
    first[...] += 1  # It belongs to the caller's trace.
    assert first is second
    assert_close(second[...], want + 1)


@needs_kernels
def test_a_failed_call_leaves_a_module_usable():
    model = nnx.clone(block())
    with pytest.raises(jax.errors.TracerBoolConversionError):
        accelerate(lambda model: bool(model(X).sum()))(model)
    with pytest.raises(ValueError, match="uses none"):
        tfgrads.override_gradients(model, {"Elu": relu_rule})(X)
    assert_close(nnx.state(model), nnx.state(block()), 0)
    model(X)
    assert model.norm.mean[...].any()


@every_wrapper
def test_a_wrapped_equinox_module_in_a_model_has_gradients(wrap):
    layer = eqx.nn.Sequential(
        [eqx.nn.Conv2d(6, 2, 3, key=jax.random.key(0)), eqx.nn.Lambda(jax.nn.relu)]
    )
    gradient = eqx.filter_jit(eqx.filter_grad(lambda model: model(X[0]).sum()))
    assert_close(gradient(eqx.nn.Sequential([wrap(layer)])), gradient(layer))


@pytest.mark.parametrize("wrap", [accelerate, recompute_grad])
def test_a_wrapped_linen_module_makes_its_variables(wrap):
    def variables(wrap):
        call = linen.compact(lambda _, x: wrap(linen.Conv(4, (3, 3)))(x))
        model = type("Model", (linen.Module,), {"__call__": call})()
        return jax.jit(model.init_with_output)(jax.random.key(0), X)

    assert_close(variables(wrap), variables(lambda f: f))


def test_a_wrapped_function_serves_as_a_method():
    model = type("Model", (), {"w": W, "loss": accelerate(lambda self: loss(self.w))})()
    assert_close(model.loss(), loss(W))


@needs_kernels
def test_a_call_keeps_nothing_alive():
    given = types.FunctionType(loss.__code__, {**globals()}), jnp.array(W)
    references = [*map(weakref.ref, given)]
    jax.grad(accelerate(given[0]))(given[1])
    del given
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def with_own_gradient(f):
    def with_rule(*args, **kwargs):
        return f(*args, **kwargs), lambda *grads: grads

    return custom_gradient(with_rule)


@pytest.mark.parametrize("wrap", [told, with_own_gradient, grad_pass_through])
def test_a_function_of_copies_keeps_their_order_and_refuses_to_lose_anything(wrap):
    def f(given, **more):
        assert [*given, *more] == ["b", "a", "z", "y"]
        return {key: 2 * x for key, x in given.items()}

    def changing(given):
        given["a"] += 1
        return given

    given = {"b": jnp.ones(1), "a": jnp.zeros(1)}
    assert [*wrap(f)(given, z="text", y=None).items()] == [("b", 2), ("a", 0)]
    with pytest.raises(ValueError, match=r"^\w+: f changed one of its arguments"):
        wrap(changing)(given)
    with pytest.raises(TypeError, match=r"^\w+: .*Frozen"):
        wrap(lambda x: Frozen(2 * x))(jnp.ones(()))
    model = wrap(lambda model: model)(block())
    assert model.first is model.second


def test_gradient_surgery_on_a_tree_keeps_its_order_and_ties():
    tree = tfgrads.flip_gradient({"z": block(), "a": 1.0})
    assert [*tree] == ["z", "a"] and tree["z"].first is tree["z"].second


def test_rev_block_refuses_to_lose_a_layers_state():
    layers = jax.tree.map(lambda x: x[None], block().norm)
    with pytest.raises(ValueError, match="rev_block: g changed one of its arguments"):
        tfgrads.rev_block(X, X, jnp.sin, lambda layer, x: layer(x), g_params=layers)


@needs_kernels
def test_explain_sees_the_call_that_would_run():
    def f(**arrays):
        return Frozen(accelerate(conv)(*arrays.values()))

    assert [row.inputs for row in explain(f, x=X, w=W)] == ["float32 1x6x6x4, 3x3x4x4"]
    pair = with_optimizer(nnx.clone(block()))
    assert "Conv2DBackpropFilter" in [row.op for row in explain(accelerate(step), *pair)]
    assert_close(nnx.state(pair[0]), nnx.state(block()), 0)
    assert kernels(jax.jit(accelerate(pair[0].first)).lower(X)) == ["convolution"]
