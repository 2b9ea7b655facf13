"""Draws four saliency maps for a photograph, with a pretrained ResNet-18 written in plain JAX."""

import argparse
import functools
import pathlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import skimage
from huggingface_hub import hf_hub_download
from matplotlib.figure import Figure
from safetensors.numpy import load_file

from tfgrads import saliency

MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
Weights = dict[str, Any]


def conv_and_norm(weights: Weights, conv: str, norm: str, x: jax.Array, stride: int) -> jax.Array:
    kernel = weights[f"{conv}.weight"]
    padding, layouts = [(kernel.shape[-1] // 2,) * 2] * 2, ("NHWC", "OIHW", "NHWC")
    x = jax.lax.conv_general_dilated(
        x, kernel, (stride, stride), padding, dimension_numbers=layouts
    )
    x = (x - weights[f"{norm}.running_mean"]) / jnp.sqrt(weights[f"{norm}.running_var"] + 1e-5)
    return x * weights[f"{norm}.weight"] + weights[f"{norm}.bias"]


def features(weights: Weights, x: jax.Array) -> jax.Array:
    x = jax.nn.relu(conv_and_norm(weights, "conv1", "bn1", x, 2))
    padding = ((0, 0), (1, 1), (1, 1), (0, 0))
    x = jax.lax.reduce_window(x, -np.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), padding)
    for block in (f"layer{stage}.{i}" for stage in range(1, 5) for i in range(2)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        y = jax.nn.relu(conv_and_norm(weights, f"{block}.conv1", f"{block}.bn1", x, stride))
        y = conv_and_norm(weights, f"{block}.conv2", f"{block}.bn2", y, 1)
        if stride == 2:
            x = conv_and_norm(weights, f"{block}.downsample.0", f"{block}.downsample.1", x, 2)
        x = jax.nn.relu(x + y)
    return x


def head(weights: Weights, maps: jax.Array) -> jax.Array:
    return maps.mean((1, 2)) @ weights["fc.weight"].T + weights["fc.bias"]


@jax.jit
def explain(weights: Weights, x: jax.Array) -> tuple[jax.Array, list[jax.Array]]:
    lower, upper = functools.partial(features, weights), functools.partial(head, weights)

    def network(x: jax.Array) -> jax.Array:
        return upper(lower(x))

    return network(x).argmax(-1), [
        saliency.grad_cam(lower, upper, x, resize=True),
        saliency.deconvnet(network, x),
        saliency.guided_backprop(network, x),
        saliency.guided_grad_cam(lower, upper, x),
    ]


def draw(path: pathlib.Path) -> None:
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    photo = skimage.transform.resize(skimage.data.chelsea(), (224, 336)).astype(np.float32)
    best, (cam, *gradients) = jax.device_get(explain(weights, ((photo - MEAN) / DEVIATION)[None]))

    figure = Figure(figsize=(12, 1.9), layout="constrained")
    panels = figure.subplots(1, 5)
    images = [photo, photo, *(np.clip(0.5 + g[0] / (8 * g.std()), 0, 1) for g in gradients)]
    titles = (
        f"ImageNet class {best[0]}",
        "Grad-CAM",
        "Deconvnet",
        "Guided backprop",
        "Guided Grad-CAM",
    )
    for panel, image, title in zip(panels, images, titles):
        panel.imshow(image)
        panel.set_title(title, fontsize=10)
        panel.axis("off")
    panels[1].imshow(cam[0], cmap="jet", alpha=0.5)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
    print(f"Wrote {path}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=pathlib.Path, default=pathlib.Path("build/saliency.png"))
    draw(parser.parse_args().out)
