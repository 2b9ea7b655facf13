import itertools

import jax
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P

import tfgrads
from tests.support import assert_close, cpu_mesh, normal, tf_value_and_vjp
from tfgrads import SparseTensor, nn, raw_ops
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.inspection import chosen
from tfgrads._forms.settings import forced

v1 = tfgrads.compat.v1.nn
LOGITS, WEIGHTS = 2 * normal(8, 4, 5), np.float32([1, -2, 0.5, 3])
LABELS = np.int32([[1, 1, 3], [3, 1, 3], [1, 9, -1], [3, 3, 3]])
LENGTHS, FRAMES = np.int32([3, 3, 1, 3]), np.int32([8, 4, 7, 5])


def entries(labels=LABELS, lengths=LENGTHS):
    is_label = np.arange(labels.shape[1]) < lengths[:, None]
    return np.argwhere(is_label), labels[is_label], labels.shape


def with_gradient(loss, jit=jax.jit):
    def run(x, grad, *others):
        y, pullback = jax.vjp(lambda x: loss(x, *others), x)
        return y, pullback(grad)[0]

    return jit(run)


def dense_loss(x, labels, lengths, frames):
    return nn.ctc_loss(labels, x, lengths, frames)


DENSE = with_gradient(dense_loss)


def in_float64(logits, labels):
    """One example's loss and gradient by the textbook's recursions, with class 0 as the blank."""
    x = logits.astype(np.float64)
    log_p = x - np.logaddexp.reduce(x, 1, keepdims=True)
    states = np.zeros(2 * len(labels) + 1, int)
    states[1::2] = labels

    def arrivals(log_p, states):
        skip = np.where(states[2:] != states[:-2], 0, -np.inf)
        rows = [np.where(np.arange(len(states)) < 2, 0, -np.inf)]
        for frame in log_p[:-1]:
            old = rows[-1] + frame[states]
            new = np.logaddexp(old, np.r_[-np.inf, old[:-1]])
            new[2:] = np.logaddexp(new[2:], old[:-2] + skip)
            rows.append(new)
        return np.array(rows)

    paths = arrivals(log_p, states) + arrivals(log_p[::-1], states[::-1])[::-1, ::-1]
    paths += log_p[:, states]
    total = np.logaddexp.reduce(paths[0])
    return -total, np.exp(log_p) - np.exp(paths - total) @ np.eye(x.shape[1])[states]


@pytest.mark.optimised
def test_the_loss_sums_over_every_alignment():
    frames = np.int32([6, 3, 0, 5])
    lengths = np.int32([3, 0, 0, 3])
    losses, _ = DENSE(LOGITS, WEIGHTS, LABELS, lengths, frames)
    p = np.exp(np.float64(LOGITS)) / np.exp(np.float64(LOGITS)).sum(2, keepdims=True)
    for b, n in enumerate(frames):
        total = sum(
            p[range(n), b, list(path)].prod()
            for path in itertools.product([0, 1, 3], repeat=n)
            if [c for c, _ in itertools.groupby(path) if c] == list(LABELS[b, : lengths[b]])
        )
        np.testing.assert_allclose(losses[b], -np.log(total), rtol=1e-6)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_function_matches_tensorflow(tf, is_sparse):
    def loss(nn, sparse, x):
        labels = sparse(*entries()) if is_sparse else LABELS
        return nn.ctc_loss(labels, x, LENGTHS, FRAMES, logits_time_major=False, blank_index=-3)

    x = LOGITS.swapaxes(0, 1)
    got = with_gradient(lambda x: loss(nn, SparseTensor, x))(x, WEIGHTS)
    want = tf_value_and_vjp(tf, lambda x: loss(tf.nn, tf.SparseTensor, x), x, grad=WEIGHTS)
    assert_close(got, want)


def test_the_v1_options_match_tensorflow_with_traced_labels_in_any_order(tf):
    options = {"preprocess_collapse_repeated": True, "ignore_longer_outputs_than_inputs": True}
    labels, frames = np.int32([[1, 1, 3], [0, 1, 0], [2, 4, 9], [3, 3, 3]]), np.int32([8, 2, 7, 5])
    indices, values, shape = entries(labels, np.int32([3] * 4))
    theirs = tf.SparseTensor(indices, values, shape)
    want = tf_value_and_vjp(
        tf, lambda x: tf.compat.v1.nn.ctc_loss(theirs, x, frames, **options), LOGITS, grad=WEIGHTS
    )
    order = np.random.default_rng(0).permutation(13)
    with_gaps_and_padding = np.r_[indices * [1, 2], [[4, 6]]][order]
    ours = SparseTensor(with_gaps_and_padding, np.r_[values, -7][order], (4, 6))
    run = with_gradient(lambda x, y: v1.ctc_loss(y, logits=x, sequence_length=frames, **options))
    assert want[0][1] == 0
    assert_close(run(LOGITS, WEIGHTS, ours), want)


@pytest.mark.optimised
def test_2000_frames_keep_their_digits():
    """Noise, sharp noise, a model that is right, and one with masked classes and a large offset."""
    rng = np.random.default_rng(0)
    labels, lengths = rng.integers(1, 20, (4, 200)), np.int32([200, 150, 200, 30])
    x = normal(2000, 4, 30) * np.float32([1, 20, 1, 1])[:, None]
    path = np.pad(labels[2, :, None], [(0, 0), (4, 5)]).ravel()
    x[range(2000), 2, path] += 10
    x[:, 3] += 1000
    x[:, 3, 20:], x[::3, 3, 0] = -np.inf, -1e9
    frames, ones = np.int32([2000] * 4), np.ones(4, np.float32)
    losses, grads = with_gradient(dense_loss, jax.jit)(x, ones, labels, lengths, frames)
    for b in range(4):
        loss, grad = in_float64(x[:, b], labels[b, : lengths[b]])
        np.testing.assert_allclose(losses[b], loss, rtol=1e-6, atol=2e-5)
        np.testing.assert_allclose(grads[:, b], grad, rtol=0, atol=1e-5)


def test_an_impossible_alignment_costs_infinity_and_moves_nothing():
    want = DENSE(LOGITS, WEIGHTS, LABELS, LENGTHS, FRAMES)
    x = LOGITS.copy()
    x[:, 1, 1] = -np.inf  # A label that is never emitted.
    x[7:, 2] = np.nan  # Past the end.
    for frames in ([2, 4, 7, 4], [0, 4, 7, 3]):
        grad = np.float32([1, np.nan, WEIGHTS[2], np.inf])
        losses, grads = map(np.asarray, DENSE(x, grad, LABELS, LENGTHS, np.int32(frames)))
        assert (losses[[0, 1, 3]] == np.inf).all() and not grads[:, [0, 1, 3]].any()
        assert_close((losses[2], grads[:, 2]), (want[0][2], want[1][:, 2]), 0)


@pytest.mark.parametrize(
    "argument, value", [(0, 5), (0, -1), (0, 0), (1, 4), (1, -1), (2, 9), (2, -1)]
)
def test_a_bad_traced_value_spoils_its_own_example_unless_masked(argument, value):
    arguments = [LABELS.copy(), LENGTHS.copy(), FRAMES.copy()]
    masked = WEIGHTS * np.float32([0, 1, 1, 1])
    want = DENSE(LOGITS, masked, *arguments)
    arguments[argument].flat[0] = value
    losses, grads = DENSE(LOGITS, WEIGHTS, *arguments)
    assert np.isnan(losses[0]) and np.isnan(grads[:, 0]).all()
    assert_close((losses[1:], DENSE(LOGITS, masked, *arguments)[1]), (want[0][1:], want[1]), 0)
    with pytest.raises(ValueError, match=r"^ctc_loss: (labels|label_length|logit_length) must"):
        dense_loss(LOGITS, *arguments)


def test_faults_in_sparse_labels_raise_or_give_nan():
    def loss(indices, values, frames):
        return raw_ops.CTCLoss(LOGITS[:, :2], indices, values, frames, size=2).loss

    traced, good = jax.jit(loss), [[0, 0], [0, 1], [1, 0]]
    for indices, values, spoiled, message in [
        ([[0, 0], [0, 0], [1, 0]], [1, 2, 1], [True, False], "labels_indices must not repeat"),
        ([[0, 0], [0, 1], [2, 0]], [1, 2, 1], [True, True], "inside a batch of 2"),
        ([[0, 0], [0, 1], [0, 2]], [1, 2, 1], [True, False], "size must be at least 3"),
        (good, [4, 2, 1], [True, False], "end an example, got the label 2"),
        (good, [1, 2, -1], [False, True], r"labels_values must be in \[0, 5\)"),
    ]:
        arguments = np.int32(indices), np.int32(values), np.int32([8, 8])
        assert np.isnan(traced(*arguments)).tolist() == spoiled
        with pytest.raises(ValueError, match=f"^CTCLoss: .*{message}"):
            loss(*arguments)
    too_short = traced(np.int32(good), np.int32([1, 2, 1]), np.int32([1, 1]))
    assert np.isposinf(too_short).tolist() == [True, False]


def test_wrong_arguments_are_named():
    sparse = SparseTensor(*entries())
    for call, message in [
        (lambda: nn.ctc_loss(sparse, LOGITS, None, FRAMES), "blank_index must be given"),
        (lambda: nn.ctc_loss(sparse, LOGITS, None, FRAMES, blank_index=3), "not hold the blank"),
        (lambda: nn.ctc_loss(LABELS, LOGITS, LENGTHS, FRAMES, blank_index=5), "blank_index must"),
        (lambda: nn.ctc_loss(LABELS[:1], LOGITS, LENGTHS, FRAMES), "labels must be a matrix"),
        (lambda: nn.ctc_loss(LABELS / 1, LOGITS, LENGTHS, FRAMES), "labels must have an integer"),
        (lambda: nn.ctc_loss(LABELS, LOGITS, None, FRAMES), "label_length must be an array"),
        (lambda: nn.ctc_loss(LABELS, LOGITS, LENGTHS, [8]), "logit_length must have shape"),
        (lambda: nn.ctc_loss(LABELS, LOGITS[0], LENGTHS, FRAMES), "logits must have rank 3"),
        (lambda: v1.ctc_loss(LABELS, LOGITS, FRAMES), "labels must be a SparseTensor"),
        (lambda: v1.ctc_loss(sparse, LOGITS, FRAMES + 1), "sequence_length must be in"),
        (lambda: nn.ctc_greedy_decoder(LOGITS, FRAMES + 1), "sequence_length must be in"),
    ]:
        with pytest.raises((TypeError, ValueError), match=rf"(?i)^ctc\w+: .*{message}"):
            call()


@pytest.mark.slow
def test_the_program_does_not_grow_with_the_length():
    def operations(time, width):
        shapes = [(time, 2, 5), (2,), (2, width), (2,), (2,)]
        types = map(jax.ShapeDtypeStruct, shapes, [np.float32] * 2 + [np.int32] * 3)
        return DENSE.lower(*types).as_text().count("stablehlo.")

    assert operations(20, 10) == operations(20_000, 1002)


@pytest.mark.slow
@pytest.mark.parametrize("form", [REFERENCE, "matrix"])
def test_many_classes(form):
    x, labels = normal(9, 2, 70), np.int32([[69, 5, 69], [7, 7, 1]])
    x[:, :, 3] = -np.inf
    arguments = x, np.ones(2, np.float32), labels, np.int32([3, 3]), np.int32([9, 9])
    with forced(form):
        lowered = DENSE.lower(*arguments)
    assert chosen(lowered) == ([] if form == REFERENCE else [form])
    losses, grads = zip(*(in_float64(x[:, b], labels[b]) for b in range(2)))
    assert_close(lowered.compile()(*arguments), (np.stack(losses), np.stack(grads, 1)), 1e-6)


@pytest.mark.optimised
@pytest.mark.slow
@pytest.mark.parametrize("mode", ["automatic", "explicit", "shard_map"])
def test_a_sharded_batch_needs_no_communication(mode):
    kind = AxisType.Explicit if mode == "explicit" else AxisType.Auto
    mesh, specs = cpu_mesh((4,), ("b",), (kind,)), (P(None, "b"), P("b"), P("b"), P("b"))
    loss = jax.shard_map(dense_loss, mesh=mesh, in_specs=specs, out_specs=P("b"))
    shardings = [NamedSharding(mesh, spec) for spec in (*specs, P("b"))]
    arguments = LOGITS, WEIGHTS, LABELS, LENGTHS, FRAMES
    with jax.set_mesh(mesh):
        placed = jax.device_put(list(arguments), shardings)
        run = with_gradient(loss if mode == "shard_map" else dense_loss).lower(*placed).compile()
        got = run(*placed)
    assert not [word for word in ("all-gather", "all-reduce") if word in run.as_text()]
    assert_close(got, DENSE(*arguments))


@pytest.mark.slow
def test_an_export_takes_any_batch_and_length():
    shapes = jax.export.symbolic_args_specs(
        (LOGITS, WEIGHTS, LABELS, LENGTHS, FRAMES), ("t, b, 5", "b", "b, n", "b", "b")
    )
    exported = jax.export.export(with_gradient(dense_loss, jax.jit))(*shapes)
    arguments = LOGITS, WEIGHTS, LABELS, LENGTHS, FRAMES
    assert_close(jax.jit(exported.call)(*arguments), DENSE(*arguments))
    decode = jax.jit(lambda *arrays: raw_ops.CTCGreedyDecoder(*arrays))
    exported = jax.export.export(decode)(shapes[0], shapes[4])
    assert_close(exported.call(LOGITS, FRAMES), decode(LOGITS, FRAMES))


def test_the_greedy_decoder_matches_tensorflow(tf):
    x, frames = np.round(LOGITS[..., :3]), np.int32([8, 0, 7, 5])  # With ties and repeats.
    (want,), want_cost = tf.nn.ctc_greedy_decoder(x, frames)
    (got,), cost = nn.ctc_greedy_decoder(x, frames)
    assert got.dense_shape == tuple(want.shape)
    assert_close((got.indices, got.values, cost), (want.indices, want.values, want_cost))

    traced = jax.jit(nn.ctc_greedy_decoder)
    (padded,), cost = traced(x, frames)
    indices, values = np.asarray(padded.indices), np.asarray(padded.values)
    is_entry = (indices != (4, 8)).any(1)
    assert padded.dense_shape == (4, 8)
    assert_close((indices[is_entry], values[is_entry], cost), (got.indices, got.values, want_cost))
    assert np.isnan(traced(x, np.int32([9, 0, -1, 5]))[1][:, 0]).tolist() == [True, False] * 2
