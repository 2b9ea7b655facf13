"""Fine-tunes distilgpt2 on this project's README, with and without `accelerate`.

The model is plain JAX, and knows nothing of tfgrads. Its weights, by Hugging Face under the Apache
2.0 licence, are downloaded on the first run: about 350 MB.
"""

import functools
import pathlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

import tfgrads

Weights = dict[str, Any]
MODEL, HEAD_WIDTH, LENGTH, STEPS = "distilbert/distilgpt2", 64, 1024, 4


def loss(weights: Weights, tokens: jax.Array) -> jax.Array:
    """The mean cross-entropy of each next token."""

    def dense(name: str, x: jax.Array) -> jax.Array:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def norm(name: str, x: jax.Array) -> jax.Array:
        x = (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    x = weights["wte.weight"][tokens[:, :-1]] + weights["wpe.weight"][: tokens.shape[1] - 1]
    for layer in sorted(name.removesuffix(".ln_1.bias") for name in weights if "ln_1.bias" in name):
        joined = dense(f"{layer}.attn.c_attn", norm(f"{layer}.ln_1", x))
        q, k, v = (y.reshape(*x.shape[:2], -1, HEAD_WIDTH) for y in jnp.split(joined, 3, -1))
        mixed = jax.nn.dot_product_attention(q, k, v, is_causal=True)
        x += dense(f"{layer}.attn.c_proj", mixed.reshape(x.shape))
        hidden = jax.nn.gelu(dense(f"{layer}.mlp.c_fc", norm(f"{layer}.ln_2", x)))
        x += dense(f"{layer}.mlp.c_proj", hidden)
    logits = jnp.einsum("btd,vd->btv", norm("ln_f", x), weights["wte.weight"])
    return optax.softmax_cross_entropy_with_integer_labels(logits, tokens[:, 1:]).mean()


def fine_tune(loss: Callable[..., jax.Array], weights: Weights, tokens: Any) -> tuple[list, float]:
    """The loss at each step, and the usual seconds of one after the first, which compiles."""

    @functools.partial(jax.jit, donate_argnums=0)
    def step(weights: Weights, tokens: jax.Array) -> tuple[Weights, jax.Array]:
        value, grads = jax.value_and_grad(loss)(weights, tokens)
        return jax.tree.map(lambda w, g: w - 3e-3 * g, weights, grads), value

    weights, losses, seconds = jax.tree.map(jnp.array, weights), [], []
    for _ in range(STEPS):
        start = time.perf_counter()
        weights, value = jax.block_until_ready(step(weights, tokens))
        seconds.append(time.perf_counter() - start)
        losses.append(float(value))
    return losses, statistics.median(seconds[1:])


def main() -> None:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    stored = load_file(hf_hub_download(MODEL, "model.safetensors"))
    # The arrays of higher rank are copies of the causal mask.
    weights = {name.removeprefix("transformer."): x for name, x in stored.items() if x.ndim <= 2}
    text = (pathlib.Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    tokens = np.array([tokenizer.encode(text).ids[: LENGTH + 1]], np.int32)
    for name, function in {"Plain JAX": loss, "With accelerate": tfgrads.accelerate(loss)}.items():
        losses, seconds = fine_tune(function, weights, tokens)
        print(f"{name}: {seconds:.2f} s a step. Losses: {', '.join(f'{x:.4f}' for x in losses)}")


if __name__ == "__main__":
    main()
