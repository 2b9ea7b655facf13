"""Small models as they are commonly written in Flax Linen. Each module's call gives its loss."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import linen

WIDTH, HEADS, LAYERS, WORDS, CLASSES = 256, 4, 4, 8000, 1000


def _loss(logits: jax.Array, labels: jax.Array) -> jax.Array:
    logits = logits.astype(jnp.float32)
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()


def _blocks(x: jax.Array, mask: Any, dtype: Any) -> jax.Array:
    for _ in range(LAYERS):
        attention = linen.MultiHeadDotProductAttention(HEADS, dtype=dtype)
        x += attention(linen.LayerNorm(dtype=dtype)(x), mask=mask)
        hidden = linen.Dense(4 * WIDTH, dtype=dtype)(linen.LayerNorm(dtype=dtype)(x))
        x += linen.Dense(WIDTH, dtype=dtype)(linen.gelu(hidden))
    return linen.LayerNorm(dtype=dtype)(x)


class Gpt(linen.Module):
    dtype: Any = jnp.float32

    @linen.compact
    def __call__(self, words: jax.Array, labels: jax.Array) -> jax.Array:
        x = linen.Embed(WORDS, WIDTH, dtype=self.dtype)(words)
        x += linen.Embed(words.shape[1], WIDTH, dtype=self.dtype)(jnp.arange(words.shape[1]))
        x = _blocks(x, linen.make_causal_mask(words), self.dtype)
        return _loss(linen.Dense(WORDS, use_bias=False, dtype=self.dtype)(x), labels)


def _rotated(x: jax.Array) -> jax.Array:
    length, half = x.shape[1], x.shape[-1] // 2
    angles = jnp.arange(length)[:, None, None] * 1e4 ** (-jnp.arange(half) / half)
    first, second, cos, sin = x[..., :half], x[..., half:], jnp.cos(angles), jnp.sin(angles)
    return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], -1)


class Llama(linen.Module):
    @linen.compact
    def __call__(self, words: jax.Array, labels: jax.Array) -> jax.Array:
        def dense(width: int, x: jax.Array) -> jax.Array:
            return linen.Dense(width, use_bias=False)(x)

        x, depth = linen.Embed(WORDS, WIDTH)(words), WIDTH // 8
        for _ in range(LAYERS):
            h = linen.RMSNorm()(x)
            q, k, v = (dense(n * depth, h).reshape(*words.shape, n, depth) for n in (8, 2, 2))
            mixed = jax.nn.dot_product_attention(_rotated(q), _rotated(k), v, is_causal=True)
            x += dense(WIDTH, mixed.reshape(x.shape))
            h = linen.RMSNorm()(x)
            x += dense(WIDTH, linen.silu(dense(3 * WIDTH, h)) * dense(3 * WIDTH, h))
        return _loss(dense(WORDS, linen.RMSNorm()(x)), labels)


class Vit(linen.Module):
    dtype: Any = jnp.float32

    @linen.compact
    def __call__(self, images: jax.Array, labels: jax.Array) -> jax.Array:
        x = linen.Conv(WIDTH, (16, 16), 16, dtype=self.dtype)(images).reshape(
            len(images), -1, WIDTH
        )
        x += linen.Embed(x.shape[1], WIDTH, dtype=self.dtype)(jnp.arange(x.shape[1]))
        return _loss(linen.Dense(CLASSES)(_blocks(x, None, self.dtype).mean(1)), labels)


class UNet(linen.Module):
    @linen.compact
    def __call__(self, images: jax.Array, noise: jax.Array) -> jax.Array:
        def block(x: jax.Array, width: int) -> jax.Array:
            h = x
            for _ in range(2):
                h = linen.Conv(width, (3, 3))(linen.silu(linen.GroupNorm(8)(h)))
            return h + (x if x.shape[-1] == width else linen.Conv(width, (1, 1))(x))

        fine = block(linen.Conv(64, (3, 3))(images), 64)
        x = block(linen.Conv(64, (3, 3), 2)(fine), 128)
        pixels = linen.GroupNorm(8)(x).reshape(len(x), -1, 128)
        x = block(x + linen.MultiHeadDotProductAttention(HEADS)(pixels).reshape(x.shape), 128)
        x = jnp.concatenate([x.repeat(2, 1).repeat(2, 2), fine], -1)
        x = linen.Conv(3, (3, 3))(linen.silu(linen.GroupNorm(8)(block(x, 64))))
        return jnp.square(x - noise).mean()


class ResNet(linen.Module):
    @linen.compact
    def __call__(self, images: jax.Array, labels: jax.Array) -> jax.Array:
        def block(x: jax.Array, width: int, size: int, stride: int) -> jax.Array:
            x = linen.Conv(width, (size, size), stride, use_bias=False)(x)
            return linen.BatchNorm(use_running_average=False)(x)

        x = linen.max_pool(linen.relu(block(images, 64, 7, 2)), (3, 3), (2, 2), "SAME")
        for width in (64, 64, 128, 128, 256, 256, 512, 512):
            stride = width // x.shape[-1]
            y = block(linen.relu(block(x, width, 3, stride)), width, 3, 1)
            x = linen.relu(y + (x if stride == 1 else block(x, width, 1, stride)))
        return _loss(linen.Dense(CLASSES)(x.mean((1, 2))), labels)


class Lstm(linen.Module):
    @linen.compact
    def __call__(self, words: jax.Array, labels: jax.Array) -> jax.Array:
        x = linen.Embed(WORDS, WIDTH)(words)
        for _ in range(2):
            x = linen.RNN(linen.OptimizedLSTMCell(WIDTH))(x)
        return _loss(linen.Dense(WORDS)(x), labels)
