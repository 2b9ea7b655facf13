"""Resizing, colour, patches and detection."""

from typing import Any

import jax
import jax.numpy as jnp

from benchmarks.breadth.inputs import Input, Sized, boxes, fixed, ids, many, normal, uniform
from benchmarks.breadth.row import Row, call, keyed, only_ours

_SIDE = Sized(64, 224)
_PHOTOS, _LARGE_PHOTOS = (
    uniform(many(8), _SIDE, _SIDE, 3),
    uniform(many(4), Sized(128, 512), 512, 3),
)
_MAPS = normal(many(8), Sized(10, 40), 40, 64)
_COUNT = Sized(200, 6000)
_DETECTIONS = [boxes(_COUNT), fixed(uniform(_COUNT))]


def _resized(x: Input, method: str, factor: float, antialias: bool = False) -> Row:
    def size(x: Any) -> list[int]:
        return [int(factor * n) for n in x.shape[1:3]]

    def plain(x: jax.Array) -> jax.Array:
        return jax.image.resize(x, (len(x), *size(x), x.shape[3]), method, antialias)

    return Row(
        f"resize, {method}, by {factor}{', antialiased' * antialias}",
        [x],
        lambda m, x: m.image.resize(x, size(x), method, antialias=antialias),
        None if method in ("area", "gaussian") else plain,
    )


def _tiles(x: jax.Array) -> jax.Array:
    n, h, w, _ = x.shape
    return x.reshape(n, h // 16, 16, w // 16, 48).swapaxes(2, 3).reshape(n, h // 16, w // 16, 768)


def _warped(m: Any, x: Any) -> Any:
    return m.raw_ops.ImageProjectiveTransformV3(
        images=x,
        transforms=[[0.9, 0.2, -3.0, -0.2, 0.9, 5.0, 0.0, 0.0]],
        output_shape=list(x.shape[1:3]),
        fill_value=0.0,
        interpolation="BILINEAR",
    )


def _suppressed(name: str, **options: float) -> Any:
    return lambda m, *inputs: getattr(m.image, name)(
        *inputs, 50, **options, **only_ours(m, size=50)
    )


ROWS = [
    _resized(_MAPS, "nearest", 2),
    _resized(_MAPS, "bilinear", 2),
    _resized(_LARGE_PHOTOS, "bilinear", 0.44),
    _resized(_LARGE_PHOTOS, "bilinear", 0.44, antialias=True),
    _resized(_PHOTOS, "bicubic", 1.5),
    _resized(_LARGE_PHOTOS, "lanczos3", 0.44, antialias=True),
    _resized(_PHOTOS, "gaussian", 1.5),
    _resized(fixed(_LARGE_PHOTOS), "area", 0.44),
    Row(
        "crop_and_resize",
        [normal(2, Sized(16, 50), 50, 128), boxes(many(128)), ids(2, many(128))],
        call("image.crop_and_resize", [14, 14]),
    ),
    Row("ImageProjectiveTransformV3", [fixed(_PHOTOS)], _warped),
    Row(
        "extract_patches, tiles",
        [_PHOTOS],
        call("image.extract_patches", [1, 16, 16, 1], [1, 16, 16, 1], [1] * 4, "VALID"),
        _tiles,
    ),
    Row(
        "extract_patches, overlapping",
        [normal(many(4), Sized(8, 32), 32, 16)],
        call("image.extract_patches", [1, 3, 3, 1], [1] * 4, [1] * 4, "SAME"),
    ),
    Row("flip_left_right", [_PHOTOS], call("image.flip_left_right"), lambda x: x[:, :, ::-1]),
    Row(
        "random flips",
        [_PHOTOS, ids(99, 2)],
        lambda m, x, seed: m.image.random_flip_up_down(
            m.image.random_flip_left_right(x, **keyed(m, seed[0])), **keyed(m, seed[1])
        ),
        is_random=True,
    ),
    Row(
        "stateless random flips",
        [_PHOTOS, ids(99, 2)],
        lambda m, x, seed: m.image.stateless_random_flip_up_down(
            m.image.stateless_random_flip_left_right(x, seed), seed + 1
        ),
    ),
    Row(
        "convert_image_dtype",
        [fixed(_PHOTOS).then(lambda x: (255 * x).astype("uint8"))],
        call("image.convert_image_dtype", "float32"),
        lambda x: x / 255,
    ),
    Row("flip_up_down", [_PHOTOS], call("image.flip_up_down"), lambda x: x[:, ::-1]),
    Row("rgb_to_hsv", [_PHOTOS], call("image.rgb_to_hsv")),
    Row("hsv_to_rgb", [fixed(_PHOTOS)], call("image.hsv_to_rgb")),
    Row(
        "rgb_to_grayscale",
        [_PHOTOS],
        call("image.rgb_to_grayscale"),
        lambda x: x @ jnp.array([[0.2989], [0.5870], [0.1140]]),
    ),
    Row("adjust_brightness", [_PHOTOS], call("image.adjust_brightness", 0.1), lambda x: x + 0.1),
    Row(
        "adjust_contrast",
        [fixed(_PHOTOS)],
        call("image.adjust_contrast", 1.3),
        lambda x: 1.3 * x - 0.3 * x.mean((1, 2), keepdims=True),
    ),
    Row("adjust_hue", [fixed(_PHOTOS)], call("image.adjust_hue", 0.1)),
    Row("adjust_saturation", [fixed(_PHOTOS)], call("image.adjust_saturation", 1.3)),
    Row(
        "per_image_standardization",
        [_PHOTOS],
        call("image.per_image_standardization"),
        lambda x: (x - x.mean((1, 2, 3), keepdims=True)) / x.std((1, 2, 3), keepdims=True),
    ),
    Row("non_max_suppression", _DETECTIONS, _suppressed("non_max_suppression")),
    Row(
        "non_max_suppression_with_scores",
        _DETECTIONS,
        _suppressed("non_max_suppression_with_scores", soft_nms_sigma=0.5),
    ),
    Row(
        "non_max_suppression_overlaps",
        [fixed(uniform(*[Sized(200, 2000)] * 2, high=0.505)), fixed(uniform(Sized(200, 2000)))],
        _suppressed("non_max_suppression_overlaps"),
    ),
    Row(
        "non_max_suppression_padded",
        _DETECTIONS,
        lambda m, b, s: m.image.non_max_suppression_padded(b, s, 1000, 0.5, 0.0, True)[1],
    ),
    Row(
        "combined_non_max_suppression",
        [boxes(1, Sized(200, 1917), 1), fixed(uniform(1, Sized(200, 1917), Sized(10, 80)))],
        lambda m, b, s: m.image.combined_non_max_suppression(b, s, 100, 100, 0.5, 0.9)[1],
    ),
]
