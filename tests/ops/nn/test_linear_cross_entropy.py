"""The options of sparse cross-entropy, and the loss that never stores its logits."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax.experimental import checkify
from jax.sharding import AxisType, PartitionSpec as P

import tfgrads
from tests.support import assert_close, assert_ulps, cpu_mesh, normal
from tfgrads import nn
from tfgrads._forms import CPU, GPU
from tfgrads._forms.form import REFERENCE
from tfgrads._ops.nn.linear_cross_entropy import reference

CLASSES = 602  # Two whole blocks, and one that is moved back.
INPUTS, WEIGHTS, BIASES = normal(4, 3, 6), normal(CLASSES, 6), normal(CLASSES)
LAYER = INPUTS, WEIGHTS, BIASES
LABELS = np.int32([[0, 601, 255], [256, 400, 511], [512, 300, 301], [7, 7, 346]])
PADDED = np.where(LABELS % 5 == 0, -100, LABELS)
PENALTIES = {"label_smoothing": 0.1, "z_loss": 0.01}
ALL = PENALTIES | {"ignore_index": -100, "soft_cap": 4.0}
sparse = nn.sparse_softmax_cross_entropy_with_logits


@pytest.fixture(autouse=True, scope="module")
def _small_blocks():
    """So that these few logits take several blocks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reference, "_LEAST_LOGITS", 1)
        jax.clear_caches()
        yield


def plain(labels, logits, ignore_index=None, label_smoothing=0.0, z_loss=0.0, reduction="none"):
    target = optax.smooth_labels(jax.nn.one_hot(labels, logits.shape[-1]), label_smoothing)
    losses = (
        optax.softmax_cross_entropy(logits, target) + z_loss * jax.nn.logsumexp(logits, -1) ** 2
    )
    counts = jnp.asarray(labels) != (-1 if ignore_index is None else ignore_index)
    losses = jnp.where(counts, losses, 0)
    return {"none": losses, "sum": losses.sum(), "mean": losses.sum() / counts.sum()}[reduction]


def stored(labels, inputs, weights, biases=0, soft_cap=None, **options):
    logits = inputs @ weights.T + biases
    return plain(labels, soft_cap * jnp.tanh(logits / soft_cap) if soft_cap else logits, **options)


def with_gradients(loss, labels, **options):
    """The loss, and the gradients of a sum that weights each row differently."""

    def run(*arrays):
        y, pullback = jax.vjp(lambda *arrays: loss(labels, *arrays, **options), *arrays)
        return y, pullback(jnp.cos(jnp.asarray(labels if y.ndim else 1)).astype(y.dtype))

    return run


def in_float64(function, *arrays):
    with jax.enable_x64():
        return jax.device_get(jax.jit(function)(*(np.float64(x) for x in arrays)))


@pytest.mark.optimised
@pytest.mark.parametrize("path", [REFERENCE, CPU, GPU], indirect=True)
@pytest.mark.parametrize("options", [{}, PENALTIES, {"z_loss": 1}, {"label_smoothing": 1}], ids=str)
def test_options_on_stored_logits(path, options):
    options, logits = options | {"ignore_index": -100}, INPUTS @ WEIGHTS.T
    want = in_float64(with_gradients(plain, PADDED, **options), logits)
    logits[PADDED < 0] = np.float32([np.nan, np.inf, -np.inf, 1e38])[:, None]
    assert_close(jax.jit(with_gradients(sparse, PADDED, **options))(logits), want, 1e-6)


@pytest.mark.optimised
@pytest.mark.parametrize("path", [REFERENCE, CPU], indirect=True)
@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_blocks_give_the_loss_of_the_stored_logits(path, reduction):
    for labels, layer, options in [(LABELS, LAYER[:2], {}), (PADDED, LAYER, ALL)]:
        options = options | {"reduction": reduction}
        want = in_float64(with_gradients(stored, labels, **options), *layer)
        inputs = np.where(labels[..., None] < 0, np.nan, INPUTS)
        got = jax.jit(with_gradients(nn.linear_cross_entropy, labels, **options))(
            inputs, *layer[1:]
        )
        assert_close(got, want, 1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["none", "mean", "stored"])
def test_higher_derivatives(x64, name):
    def derivatives(loss, scale):
        f = lambda t: jnp.sin(loss(*(x + t * jnp.cos(x) for x in map(np.float64, LAYER)))).sum()
        return jax.jacfwd(f)(scale), jax.grad(jax.grad(f))(scale), jax.hessian(f)(scale)

    options = PENALTIES | {"ignore_index": -100} if name == "stored" else ALL | {"reduction": name}
    ours = lambda *layer: nn.linear_cross_entropy(PADDED, *layer, **options)
    if name == "stored":
        ours = lambda x, w, b: sparse(PADDED, x @ w.T + b, **options)
    theirs = lambda *layer: stored(PADDED, *layer, **options)
    got, want = jax.jit(lambda t: [derivatives(f, t) for f in (ours, theirs)])(0.1)
    assert_close(got, want, 1e-7)


def as_linear(labels, logits, **options):
    """With the logits as the biases of one token."""
    layer = jnp.zeros(1, logits.dtype), jnp.zeros((len(logits), 1), logits.dtype), logits
    return nn.linear_cross_entropy(labels, *layer, **options)


@pytest.mark.optimised
@pytest.mark.parametrize("path", [REFERENCE, CPU], indirect=True)
@pytest.mark.parametrize("reduction", ["none", "sum"])
@pytest.mark.parametrize("classes", [700, 300_000])
def test_a_tiny_loss_and_gradient_keep_their_digits(path, reduction, classes):
    logits = normal(classes) + 1000
    logits[:300], logits[333] = -np.inf, 1040  # A whole block is masked.
    terms = np.exp(np.float64(logits) - 1040)
    terms[333] = 0
    others = terms.sum()
    terms[333] = -others
    loss, grad = jax.jit(jax.value_and_grad(lambda x: as_linear(333, x, reduction=reduction)))(
        logits
    )
    assert_ulps(loss, np.log1p(others), 4)
    assert_ulps(grad, terms / (1 + others), 6)


@pytest.mark.optimised
def test_smoothing_is_exact_under_a_large_offset():
    logits = np.round(normal(CLASSES) * 16) / 16
    want = in_float64(lambda x: plain(3, x, label_smoothing=0.5), logits)
    for loss in (sparse, as_linear):
        assert_ulps(loss(3, logits + 1e5, label_smoothing=0.5), want, 4)


@pytest.mark.optimised
@pytest.mark.parametrize("path", [REFERENCE, CPU], indirect=True)
@pytest.mark.parametrize("dtypes", [("bfloat16",) * 2, ("float16",) * 2, ("bfloat16", "float32")])
def test_half_precision_accumulates_in_float32(path, dtypes):
    inputs, labels = np.ones((3000, 2), jnp.dtype(dtypes[0])), np.zeros(3000, np.int32)
    layer = inputs, np.abs(normal(5000, 2)).astype(jnp.dtype(dtypes[1]))
    layer[1][0] = -1  # So that the two terms of the gradient of the inputs do not cancel.
    want, want_grads = in_float64(
        with_gradients(stored, labels[:1], reduction="sum"), inputs[:1], layer[1]
    )
    got, grads = jax.jit(with_gradients(nn.linear_cross_entropy, labels, reduction="mean"))(*layer)
    assert got.dtype == np.float32 and [g.dtype for g in grads] == [x.dtype for x in layer]
    assert_close(got, want, 1e-6)
    assert_close([np.float64(grads[0][:1]) * 3000, grads[1]], want_grads, 2**-7)
    assert_close(grads[1][1:], want_grads[1][1:], 2**-7)


@pytest.mark.parametrize("loss", [sparse, as_linear])
@pytest.mark.parametrize(
    "options", [{"ignore_index": 5}, PENALTIES | {"ignore_index": -100}], ids=str
)
def test_any_other_bad_label_raises_or_gives_nan(loss, options):
    run = jax.value_and_grad(lambda x, label: loss(label, x, **options))
    with pytest.raises(ValueError, match=r"cross_entropy\w*: labels must be in \[0, 602\), got -1"):
        run(BIASES, -1)
    assert all(np.isnan(y).all() for y in jax.jit(run)(BIASES, -1))
    assert not any(y.any() for y in run(BIASES, options["ignore_index"]))


def test_the_mean_of_nothing_is_zero():
    run = with_gradients(nn.linear_cross_entropy, LABELS * 0, ignore_index=0, reduction="mean")
    assert not any(y.any() for y in jax.tree.leaves(jax.jit(run)(*LAYER)))


def temporary_share(loss, dtype, tokens=(8, 1024), classes=50257):
    shapes = [(*tokens, 768), (classes, 768), (classes,)]
    arguments = [jax.ShapeDtypeStruct(shape, dtype) for shape in shapes]
    step = jax.jit(jax.value_and_grad(lambda *a: loss(a[3], *a[:3]).sum(), (0, 1, 2)))
    compiled = step.lower(*arguments, jax.ShapeDtypeStruct(tokens, np.int32)).compile()
    return compiled.memory_analysis().temp_size_in_bytes / (
        np.prod(tokens) * classes * dtype.itemsize
    )


@pytest.mark.optimised
@pytest.mark.parametrize("dtype", [jnp.dtype("float32"), jnp.dtype("bfloat16")], ids=str)
@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_the_logits_are_never_stored(dtype, reduction):
    loss = lambda *arrays: nn.linear_cross_entropy(*arrays, reduction=reduction, **ALL)
    assert temporary_share(loss, dtype) < 0.05


@pytest.mark.optimised
@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_examples_under_vmap_share_one_gradient(reduction):
    def mapped(loss):
        each = lambda y, x, w, b: loss(y, x, w, b, reduction=reduction, **ALL)
        return jax.vmap(each, (0, 0, None, None))

    ours, theirs = (
        jax.jit(jax.value_and_grad(lambda *a, f=f: jnp.sin(mapped(f)(PADDED, *a)).sum(), (0, 1, 2)))
        for f in (nn.linear_cross_entropy, stored)
    )
    assert_close(ours(*LAYER), theirs(*LAYER))
    assert temporary_share(mapped(nn.linear_cross_entropy), np.dtype("float32")) < 0.05


def test_vmap_of_grad_gives_each_example_its_own():
    def each(loss):
        grad = jax.grad(lambda w, y, x: loss(y, x, w, reduction="sum"))
        return jax.jit(jax.vmap(grad, (None, 0, 0)))(WEIGHTS, LABELS, INPUTS)

    assert_close(each(nn.linear_cross_entropy), each(stored))


def test_an_override_reaches_it():
    flipped = lambda op, grad: tfgrads.get_gradient_function(op)(op, -grad)
    grad = jax.jit(jax.grad(lambda x: nn.linear_cross_entropy(LABELS, x, WEIGHTS).sum()))
    with tfgrads.gradient_override_map({"LinearCrossEntropy": flipped}):
        got = grad(INPUTS)
    assert_close(got, -grad(INPUTS))


SPLITS = {"tokens": ("a", None), "classes": (None, "b"), "both": ("a", "b")}


@pytest.mark.optimised
@pytest.mark.slow
@pytest.mark.parametrize("mode", ["automatic", "given to jit", "explicit", "shard_map"])
@pytest.mark.parametrize(
    "split, reduction",
    [
        ("both", "none"),
        *((split, "mean") for split in SPLITS),
    ],
)
def test_sharded_tokens_and_classes_are_never_gathered(mode, split, reduction):
    tokens, classes = SPLITS[split]
    mesh = cpu_mesh(
        (2, 2), ("a", "b"), (AxisType.Explicit if mode == "explicit" else AxisType.Auto,) * 2
    )
    specs, options = (P(tokens), P(tokens), P(classes), P(classes)), ALL | {"reduction": reduction}
    shardings = tuple(jax.NamedSharding(mesh, spec) for spec in specs)

    def by_hand(labels, *layer):
        local = {"axis_name": classes, "reduction": "none" if reduction == "none" else "sum"}
        loss = nn.linear_cross_entropy(labels, *layer, **options | local)
        if reduction == "none":
            return loss
        return (jax.lax.psum(loss, tokens) if tokens else loss) / (PADDED >= 0).sum()

    def step(loss):
        return jax.value_and_grad(lambda *a: jnp.sin(loss(*a)).sum(), (1, 2, 3))

    loss = lambda *arrays: nn.linear_cross_entropy(*arrays, **options)
    if mode == "shard_map":
        out_spec = P(tokens) if reduction == "none" else P()
        loss = jax.shard_map(by_hand, mesh=mesh, in_specs=specs, out_specs=out_spec)
    arrays = (PADDED, *LAYER)
    if mode == "given to jit":
        compiled = jax.jit(step(loss), in_shardings=shardings).lower(*arrays).compile()
    else:
        with jax.set_mesh(mesh):
            compiled = jax.jit(step(loss)).lower(*jax.device_put(arrays, shardings)).compile()
    want = jax.jit(step(lambda *arrays: stored(*arrays, **options)))(*arrays)
    assert_close(compiled(*jax.device_put(arrays, shardings)), want)
    assert not re.findall(
        r" (all-gather|all-to-all|collective-permute)[a-z-]*\(", compiled.as_text()
    )


def test_the_labels_need_not_be_sharded_like_their_rows():
    def losses(x):
        linear = nn.linear_cross_entropy(PADDED, x, WEIGHTS, ignore_index=-100)
        return (linear + sparse(PADDED, x @ WEIGHTS.T, ignore_index=-100)).sum()

    step = jax.jit(jax.value_and_grad(losses))
    with jax.set_mesh(cpu_mesh((4,), ("a",), (AxisType.Explicit,))):
        got = step(jax.device_put(INPUTS, P("a")))
    assert_close(got, step(INPUTS))


def test_an_ignored_label_is_no_fault_to_the_debugging_modes():
    loss = jax.grad(lambda logits: sparse(PADDED, logits, ignore_index=-100).sum())
    with jax.debug_nans(True), jax.disable_jit():
        grad = loss(INPUTS @ WEIGHTS.T)
    error, checked = checkify.checkify(loss, checkify.index_checks)(INPUTS @ WEIGHTS.T)
    assert error.get() is None
    assert_close(checked, grad)


@pytest.mark.parametrize("loss", [sparse, as_linear])
def test_checkify_sees_any_other_bad_label(loss):
    run = jax.jit(lambda label: loss(label, BIASES, ignore_index=-100))
    assert "out-of-bounds" in checkify.checkify(run, checkify.index_checks)(CLASSES)[0].get()


def test_it_may_be_lowered_after_the_kernels_are_turned_off():
    traced = jax.jit(nn.linear_cross_entropy).trace(LABELS, *LAYER)
    with tfgrads.native_kernels(False):
        assert_close(traced.lower().compile()(LABELS, *LAYER), stored(LABELS, *LAYER))


ERRORS = {
    r"weights must have shape \(classes, 6\) for inputs \(4, 3, 6\).*\(6, 602\)": {
        "weights": WEIGHTS.T
    },
    r"labels must have shape \(4, 3\), that of inputs \(4, 3, 6\).*\(12,\)": {
        "labels": LABELS.ravel()
    },
    r"biases must have shape \(602,\), .* weights \(602, 6\), got \(6,\)": {"biases": BIASES[:6]},
    r"biases must have shape \(602,\), .* got \(0,\)": {"biases": BIASES[:0]},
    "labels must have an integer dtype": {"labels": np.float32(LABELS)},
    "inputs must have a floating-point dtype": {"inputs": np.int32(INPUTS)},
    "label_smoothing must be at most 1": {"label_smoothing": 2},
    "z_loss must be at least 0": {"z_loss": -1},
    "ignore_index must be an integer": {"ignore_index": 0.5},
    "soft_cap must be positive": {"soft_cap": 0},
    "reduction must be one of": {"reduction": "average"},
}


@pytest.mark.parametrize("message", ERRORS)
def test_errors(message):
    given = {"labels": LABELS, "inputs": INPUTS, "weights": WEIGHTS} | ERRORS[message]
    with pytest.raises((TypeError, ValueError), match=f"linear_cross_entropy: {message}"):
        nn.linear_cross_entropy(**given)


def over_two_devices(f, specs, **options):
    mesh = cpu_mesh((2, 1), ("a", "b"), (AxisType.Auto,) * 2)
    return jax.jit(jax.shard_map(f, mesh=mesh, in_specs=specs, out_specs=P(), **options))


def total_along(axis_name):
    return lambda *arrays: nn.linear_cross_entropy(*arrays, axis_name=axis_name, reduction="sum")


def raw_total(labels, inputs, weights, biases):
    return tfgrads.raw_ops.LinearCrossEntropy(inputs, weights, biases, labels, axis_name="a")


@pytest.mark.parametrize("loss", [total_along("a"), total_along(("b", "a")), raw_total])
@pytest.mark.parametrize(
    "specs, message",
    [
        ((P("a"), P("a"), P(), P()), "labels must be the same"),
        ((P("a"), P("a"), P("a"), P("a")), "labels must be the same"),
        ((P(), P(None, None, "a"), P(None, "a"), P()), "inputs must be the same"),
        ((P(), P(), P(), P()), "weights must be split by class"),
    ],
)
def test_arrays_that_are_split_the_wrong_way_are_refused(loss, specs, message):
    with pytest.raises(ValueError, match=f"(linear_cross_entropy|LinearCrossEntropy): {message}"):
        over_two_devices(loss, specs)(LABELS, *LAYER)


def test_biases_and_concrete_labels_are_checked_along_the_axis():
    with pytest.raises(ValueError, match="biases must be split by class"):
        f = over_two_devices(total_along("a"), (P(), P(), P("a"), P()))
        f(LABELS, INPUTS, WEIGHTS, BIASES[:301])
    with pytest.raises(ValueError, match=r"labels must be in \[0, 602\), got 602"):
        over_two_devices(lambda w: total_along("a")(LABELS + 1, INPUTS, w), P("a"))(WEIGHTS)


def test_gathered_tokens_and_an_axis_of_one_device_are_right():
    def gathered(labels, inputs, *table):
        whole = jax.lax.all_gather((labels, inputs), "a", tiled=True, to="invarying")
        return total_along(("a", "b"))(*whole, *table)

    step = lambda f: jax.jit(jax.value_and_grad(f, (1, 2, 3)))(LABELS, *LAYER)
    want = step(lambda *arrays: stored(*arrays, reduction="sum"))
    assert_close(step(over_two_devices(gathered, P("a"))), want)


def test_split_tokens_give_nan_where_the_types_say_nothing():
    def step(tokens):
        specs = (tokens, tokens, P("a"), P("a"))
        f = over_two_devices(total_along("a"), specs, check_vma=False)
        return jax.jit(jax.value_and_grad(f, (1, 2, 3)))(LABELS, *LAYER)

    assert all(np.isnan(y).all() for y in jax.tree.leaves(step(P("a"))))
    want = jax.value_and_grad(lambda *arrays: stored(*arrays, reduction="sum"), (1, 2, 3))
    assert_close(step(P()), jax.jit(want)(LABELS, *LAYER))
