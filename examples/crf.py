"""CRF as RNN (Zheng et al., 2015): mean-field steps that clean a segmentation, and can be trained.

The scene is synthetic: three coloured shapes on a background, with a classifier's noisy logits.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from examples.high_dim_filter import high_dim_filter

COLOURS = np.array([[90, 140, 200], [210, 60, 50], [60, 170, 80], [230, 210, 70]])
FILTERS = (
    functools.partial(high_dim_filter, bilateral=False, theta_gamma=2.0),
    functools.partial(high_dim_filter, bilateral=True, theta_alpha=8.0, theta_beta=20.0),
)


def crf(weights: jax.Array, logits: jax.Array, rgb: jax.Array, steps: int = 3) -> jax.Array:
    """Refines [height, width, classes] by a Potts model, which has a weight for each filter."""

    def step(refined: jax.Array, _: None) -> tuple[jax.Array, None]:
        beliefs, refined = tfgrads.nn.softmax(refined), logits
        for weight, blur in zip(weights, FILTERS, strict=True):
            votes = blur(beliefs, rgb)
            # Beliefs sum to 1, so the votes sum to the filter's total weight at that pixel.
            refined += weight * votes / votes.sum(-1, keepdims=True)
        return refined, None

    return jax.lax.scan(step, logits, length=steps)[0]


def scene(seed: int, size: int = 32) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Noisy logits, the image, and the true labels."""
    rng = np.random.default_rng(seed)
    places, labels = (
        np.moveaxis(np.indices((size, size)), 0, -1) / size,
        np.zeros((size, size), int),
    )
    for label, norm in enumerate((2, np.inf, 1), 1):  # A disc, a square and a diamond.
        labels[np.linalg.norm(places - rng.uniform(0.2, 0.8, 2), norm, -1) < 0.22] = label
    rgb = COLOURS[labels] + rng.normal(0, 8, (size, size, 3))
    logits = rng.normal(np.eye(len(COLOURS))[labels], 1)
    return logits.astype(np.float32), rgb.astype(np.float32), labels


@jax.jit
def train_step(
    weights: jax.Array, logits: jax.Array, rgb: jax.Array, labels: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The weights after a step of gradient descent, and the share of right pixels before it."""

    def loss(weights: jax.Array) -> tuple[jax.Array, jax.Array]:
        refined = crf(weights, logits, rgb)
        losses = tfgrads.nn.sparse_softmax_cross_entropy_with_logits(labels, refined)
        return losses.mean(), jnp.mean(refined.argmax(-1) == labels)

    grad, accuracy = jax.grad(loss, has_aux=True)(weights)
    return weights - 5 * grad, accuracy


def main() -> tuple[float, float]:
    weights = jnp.zeros(len(FILTERS))  # So far, the CRF does nothing.
    unseen = scene(0)
    before = float(train_step(weights, *unseen)[1])
    for seed in range(1, 11):
        weights, _ = train_step(weights, *scene(seed))
    after = float(train_step(weights, *unseen)[1])
    print(f"Right pixels in an unseen scene: {before:.1%} alone, {after:.1%} with the trained CRF.")
    return before, after


if __name__ == "__main__":
    main()
