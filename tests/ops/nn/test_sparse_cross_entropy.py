import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.support import assert_close, assert_ulps, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import nn

cross_entropy = nn.sparse_softmax_cross_entropy_with_logits


def loss_and_grad(labels, logits):
    def run(labels, logits):  # The labels are traced.
        loss, pullback = jax.vjp(lambda x: cross_entropy(labels, x), logits)
        return loss, pullback(jnp.ones_like(loss))[0]

    return jax.jit(run)(np.asarray(labels), np.float32(logits))


@pytest.mark.optimised
def test_tiny_results_keep_their_digits(path):
    loss, grad = loss_and_grad(0, [21, 0, 0])
    assert_ulps(loss, 1.5165121e-9, 3)
    assert_ulps(grad, np.array([-1, 0.5, 0.5]) * 1.5165121e-9, 3)
    hessian = jax.hessian(lambda x: cross_entropy(0, x))(jnp.array([21.0, 0, 0]))
    assert_ulps(hessian[0], np.array([1, -0.5, -0.5]) * 1.5165121e-9, 4)


@pytest.mark.optimised
def test_large_offsets_cancel(path):
    assert_ulps(loss_and_grad([0, 1], [[3e7] * 3, [-3e38] * 3])[0], np.log([3, 3]), 2)


@pytest.mark.optimised
@pytest.mark.parametrize("classes", [5, 1003, 200_000])
def test_every_entry_is_within_a_few_ulps(path, classes):
    offsets = np.float32([0, 0, 0.3, -100, 250, -270, 1e4, 0])[:, None]
    logits = (normal(8, classes) * 9).clip(-25, 25) + offsets
    logits[7, 2] = 50
    labels = np.array([0, classes - 1, 1, 2, 3, 4, 0, 2])
    hot = np.arange(classes) == labels[:, None]
    ratios = np.exp(logits.astype(np.float64) - logits[hot][:, None]) * ~hot
    others = ratios.sum(-1, keepdims=True)
    loss, grad = loss_and_grad(labels, logits)
    assert_ulps(loss, np.log1p(others[:, 0]), 4)
    assert_ulps(grad, np.where(hot, -others, ratios) / (1 + others), 5)


def test_masked_and_non_finite_logits_match_tensorflow(tf, path):
    inf, nan = np.inf, np.nan
    logits = np.float32(
        [
            [1, -inf, 2],
            [-inf, 1, 2],
            [-inf] * 3,
            [0, -inf, -inf],
            [inf, 0, 1],
            [0, inf, 1],
            [nan, 0, 1],
            [0, 1, nan],
        ]
    )
    labels = np.zeros(len(logits), np.int32)
    theirs = lambda x: tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x)
    assert_close(
        loss_and_grad(labels, logits), tf_value_and_vjp(tf, theirs, logits, grad=np.ones(8))
    )
    assert np.isfinite(jax.hessian(lambda x: cross_entropy(0, x))(logits[0])).all()


def test_any_leading_shape_matches_tensorflow(tf, path):
    logits, labels, grad = normal(2, 3, 4, 5), np.arange(24).reshape(2, 3, 4) % 5, normal(2, 3, 4)
    theirs = lambda x: tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x)
    got = value_and_vjp(lambda x: cross_entropy(labels, x), logits, grad=grad)
    assert_close(got, tf_value_and_vjp(tf, theirs, logits, grad=grad))


@pytest.mark.parametrize("label", [-1, 3, 2**32, -(2**31)])
def test_bad_labels_never_wrap(path, label):
    with pytest.raises(
        ValueError, match=rf"WithLogits: labels must be in \[0, 3\), got {label} at"
    ):
        cross_entropy(np.array([0, label]), [[1.0, 2, 3]] * 2)
    with jax.enable_x64():
        loss, grad = loss_and_grad([0, label], [[1, 2, 3]] * 2)
    assert np.isnan(loss).tolist() == [False, True]
    assert np.isnan(grad).tolist() == [[False] * 3, [True] * 3]


def test_narrow_labels_reach_every_class_they_can_name():
    assert_close(cross_entropy(np.uint8([255]), np.zeros((1, 1000))), np.log([1000.0]))


@pytest.mark.optimised
def test_keeps_no_array_of_the_logits_size(path):
    logits, labels = jnp.zeros((256, 1000)), np.zeros(256, np.int32)
    _, pullback = jax.vjp(lambda x: cross_entropy(labels, x), logits)
    large = [leaf for leaf in jax.tree.leaves(pullback) if leaf.size >= logits.size]
    assert [leaf.unsafe_buffer_pointer() for leaf in large] == [logits.unsafe_buffer_pointer()]
    step = jax.jit(jax.value_and_grad(lambda x, y: cross_entropy(y, x).mean()))
    assert (
        step.lower(logits, labels).compile().memory_analysis().temp_size_in_bytes
        < logits.nbytes / 8
    )


@pytest.mark.parametrize(
    ("labels", "logits", "error", "message"),
    [
        ([0.0], [[1.0]], TypeError, "labels must have an integer dtype"),
        ([0], [[1]], TypeError, "logits. must have a floating-point dtype"),
        ([[0, 1]], [[1.0, 2]], ValueError, r"labels must have shape \(1,\).* got \(1, 2\)"),
        ([0], np.zeros((1, 0)), ValueError, "must have a class"),
        (0, 1.0, ValueError, "rank 1 or more"),
    ],
)
def test_bad_arguments(labels, logits, error, message):
    with pytest.raises(error, match=f"SparseSoftmaxCrossEntropyWithLogits: .*{message}"):
        cross_entropy(labels, logits)
