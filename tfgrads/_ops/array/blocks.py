"""Moving blocks of an image between its spatial axes and its batch or channels."""

from __future__ import annotations

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, checks, either, freeze
from tfgrads._ops._common.linear import layout_op
from tfgrads._ops._common.shapes import Pairs, Sizes, check_length, integers, padded, pairs
from tfgrads._ops._common.sharding import regrouped

_VECTOR = 4  # NCHW_VECT_C keeps this many channels in a last axis of their own.


def _blocks_and_margins(
    input: jax.Array, block_shape: Sizes, argument: str, margins: Pairs
) -> tuple[Sizes, Pairs]:
    """The block's shape, and margins for every axis after the batch."""
    block = integers("block_shape", block_shape, least=1)
    checks.min_rank("input", input, len(block) + 1)
    margins = pairs(argument, margins, len(block), "spatial axis")
    return block, (*margins, *[(0, 0)] * (input.ndim - 1 - len(block)))


def _to_batch(input: jax.Array, block_shape: Sizes, paddings: Pairs) -> jax.Array:
    block, widths = _blocks_and_margins(input, block_shape, "paddings", paddings)
    x, rank = padded(input, widths), len(block)
    batch, spatial, rest = x.shape[0], x.shape[1 : rank + 1], x.shape[rank + 1 :]
    if any(n % b != 0 for n, b in zip(spatial, block)):
        raise checks.BadValue(
            f"the block {block} must divide the spatial sizes of input {input.shape} with "
            f"paddings {paddings}, which are {spatial}."
        )
    grid = [n // b for n, b in zip(spatial, block)]
    x = x.reshape(batch, *(n for pair in zip(grid, block) for n in pair), *rest)
    x = jnp.moveaxis(x, range(2, 2 * rank + 1, 2), range(rank))
    return x.reshape(math.prod(block) * batch, *grid, *rest)


def _from_batch(input: jax.Array, block_shape: Sizes, crops: Pairs) -> jax.Array:
    block, widths = _blocks_and_margins(input, block_shape, "crops", crops)
    (batch, remainder), rank = divmod(input.shape[0], math.prod(block)), len(block)
    if remainder != 0:
        raise checks.BadValue(
            f"the batch of input must be a multiple of {math.prod(block)} for the block {block}, "
            f"got shape {input.shape}."
        )
    spatial = tuple(n * b for n, b in zip(input.shape[1:], block))
    if any(sum(pair) > n for pair, n in zip(widths, spatial)):
        raise checks.BadValue(f"crops must fit in the spatial sizes {spatial}, got {crops}.")
    x = input.reshape(*block, batch, *input.shape[1:])
    x = jnp.moveaxis(x, range(rank), range(2, 2 * rank + 1, 2))
    x = x.reshape(batch, *spatial, *input.shape[rank + 1 :])
    return padded(x, [(-before, -after) for before, after in widths])


def _square(input: jax.Array, block_size: int, rank: int = 4) -> Sizes:
    checks.rank("input", input, rank)
    checks.whole_number("block_size", block_size, 2)
    return block_size, block_size


@layout_op("SpaceToBatchND", "block_shape", "paddings")
def _space_to_batch_nd(input: jax.Array, block_shape: Sizes, paddings: Pairs) -> jax.Array:
    """Pads the spatial axes, and gives each position in a block a batch of its own."""
    return _to_batch(input, block_shape, paddings)


@layout_op("BatchToSpaceND", "block_shape", "crops")
def _batch_to_space_nd(input: jax.Array, block_shape: Sizes, crops: Pairs) -> jax.Array:
    """Undoes SpaceToBatchND: interleaves the batches into blocks, and crops the spatial axes."""
    return _from_batch(input, block_shape, crops)


@layout_op("SpaceToBatch", "paddings")
def _space_to_batch(input: jax.Array, paddings: Pairs, *, block_size: int) -> jax.Array:
    """SpaceToBatchND for NHWC images and square blocks."""
    return _to_batch(input, _square(input, block_size), paddings)


@layout_op("BatchToSpace", "crops")
def _batch_to_space(input: jax.Array, crops: Pairs, *, block_size: int) -> jax.Array:
    """BatchToSpaceND for NHWC images and square blocks."""
    return _from_batch(input, _square(input, block_size), crops)


def _in_format(
    move: Callable[[jax.Array, int], jax.Array], x: jax.Array, block_size: int, data_format: str
) -> jax.Array:
    """Applies a function of NHWC images. XLA merges the transposes."""
    checks.one_of("data_format", data_format, ("NHWC", "NCHW", "NCHW_VECT_C"))
    _square(x, block_size, rank=5 if data_format == "NCHW_VECT_C" else 4)
    if data_format == "NHWC":
        return move(x, block_size)
    if data_format == "NCHW":
        return jnp.moveaxis(move(jnp.moveaxis(x, 1, 3), block_size), 3, 1)
    checks.shape("input", x, (*x.shape[:4], _VECTOR), "in NCHW_VECT_C")
    y = move(jax.lax.collapse(jnp.moveaxis(x, 1, 3), 3), block_size)
    if y.shape[3] % _VECTOR != 0:
        raise checks.BadValue(
            f"the result's channels must be a multiple of {_VECTOR} in NCHW_VECT_C, got "
            f"{y.shape[3]} from input {x.shape}."
        )
    return jnp.moveaxis(y.reshape(*y.shape[:3], y.shape[3] // _VECTOR, _VECTOR), 3, 1)


def _to_depth(x: jax.Array, size: int) -> jax.Array:
    height, width, depth = x.shape[1:]
    if height % size != 0 or width % size != 0:
        raise checks.BadValue(
            f"block_size must divide the height {height} and width {width} of input, got {size}."
        )
    x = regrouped(x, 1, x.ndim, (height // size, size, width // size, size, depth))
    return regrouped(x.swapaxes(2, 3), 1, x.ndim, (height // size, width // size, size**2 * depth))


def _from_depth(x: jax.Array, size: int) -> jax.Array:
    height, width, depth = x.shape[1:]
    if depth % size**2 != 0:
        raise checks.BadValue(
            f"the square of block_size must divide the {depth} channels of input, got {size}."
        )
    x = regrouped(x, 1, x.ndim, (height, width, size, size, depth // size**2))
    return regrouped(x.swapaxes(2, 3), 1, x.ndim, (height * size, width * size, x.shape[5]))


@layout_op("SpaceToDepth")
def _space_to_depth(input: jax.Array, *, block_size: int, data_format: str = "NHWC") -> jax.Array:
    """Makes one pixel of each square block, with channels ordered by row, column and channel."""
    return _in_format(_to_depth, input, block_size, data_format)


@layout_op("DepthToSpace")
def _depth_to_space(input: jax.Array, *, block_size: int, data_format: str = "NHWC") -> jax.Array:
    """Undoes SpaceToDepth: spreads the channels of each pixel over a square block."""
    return _in_format(_from_depth, input, block_size, data_format)


def space_to_depth(
    input: TensorLike, block_size: int, data_format: str = "NHWC", name: str | None = None
) -> jax.Array:
    """Makes one pixel of each square block, with channels ordered by row, column and channel.

    Args:
        input: Images whose height and width are multiples of `block_size`.
        block_size: The side of a block.
        data_format: "NHWC", "NCHW" or "NCHW_VECT_C".

    Returns:
        Smaller images, with `block_size` squared times as many channels.
    """
    return _space_to_depth(input, block_size=block_size, data_format=data_format, name=name)


def depth_to_space(
    input: TensorLike, block_size: int, data_format: str = "NHWC", name: str | None = None
) -> jax.Array:
    """Undoes `space_to_depth`: spreads the channels of each pixel over a square block.

    Args:
        input: Images whose number of channels is a multiple of `block_size` squared.
        block_size: The side of a block.
        data_format: "NHWC", "NCHW" or "NCHW_VECT_C".

    Returns:
        Images that are `block_size` times as high and as wide, with fewer channels.
    """
    return _depth_to_space(input, block_size=block_size, data_format=data_format, name=name)


def space_to_depth_v1(
    input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> jax.Array:
    """As `nn.space_to_depth`, with TensorFlow 1's order of arguments."""
    return space_to_depth(input, block_size, data_format, name)


def depth_to_space_v1(
    input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> jax.Array:
    """As `nn.depth_to_space`, with TensorFlow 1's order of arguments."""
    return depth_to_space(input, block_size, data_format, name)


def space_to_batch(
    input: TensorLike, block_shape: TensorLike, paddings: TensorLike, name: str | None = None
) -> jax.Array:
    """Pads the spatial axes, and gives each position in a block a batch of its own.

    Args:
        input: Shaped [batch, *spatial, *rest].
        block_shape: The block's size along each spatial axis. It must divide the padded size.
        paddings: How many zeros go before and after each spatial axis.

    Returns:
        An array whose batch is multiplied, and whose spatial axes are divided, by the block's
        sizes.
    """
    return _space_to_batch_nd(input, block_shape, paddings, name=name)


@checks.public
def batch_to_space(
    input: TensorLike, block_shape: TensorLike, crops: TensorLike, name: str | None = None
) -> jax.Array:
    """Undoes `space_to_batch`: moves entries from the batch axis back into blocks of space.

    Args:
        input: Shaped [batch, *spatial, *rest]. The batch is a multiple of the entries in a block.
        block_shape: The block's size along each spatial axis. One number means a square block.
        crops: How many entries to remove from the start and the end of each spatial axis.

    Returns:
        An array with a smaller batch and larger spatial axes.
    """
    block = freeze("block_shape", block_shape)
    return _batch_to_space_nd(input, block if isinstance(block, tuple) else (block, block), crops)


@checks.public
def space_to_batch_v1(
    input: TensorLike,
    paddings: TensorLike,
    block_size: int | None = None,
    name: str | None = None,
    block_shape: int | None = None,
) -> jax.Array:
    """`space_to_batch` for NHWC images and square blocks, of side `block_size`."""
    size = either(block_size=block_size, block_shape=block_shape)
    return _space_to_batch(input, paddings, block_size=size)


@checks.public
def batch_to_space_v1(
    input: TensorLike,
    crops: TensorLike,
    block_size: int | None,
    name: str | None = None,
    block_shape: int | None = None,
) -> jax.Array:
    """`batch_to_space` for NHWC images and square blocks, of side `block_size`."""
    size = either(block_size=block_size, block_shape=block_shape)
    return _batch_to_space(input, crops, block_size=size)


@checks.public
def required_space_to_batch_paddings(
    input_shape: TensorLike,
    block_shape: TensorLike,
    base_paddings: TensorLike | None = None,
    name: str | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The least `paddings` for `space_to_batch`, and the `crops` that remove what they add.

    Args:
        input_shape: The sizes of the spatial axes.
        block_shape: The block's size along each.
        base_paddings: Padding to start from, which the crops leave in place.
        name: Ignored: the results are NumPy arrays, even under `jax.jit`.

    Returns:
        `paddings` and `crops`, each with a pair for each spatial axis.
    """
    sizes = integers("input_shape", freeze("input_shape", input_shape), least=0)
    block = integers("block_shape", freeze("block_shape", block_shape), least=1)
    check_length("block_shape", block, len(sizes), "entry of input_shape")
    given = [(0, 0)] * len(sizes) if base_paddings is None else base_paddings
    base = pairs("base_paddings", freeze("base_paddings", given), len(sizes), "spatial axis")
    extra = [(0, -(n + sum(pair)) % b) for n, pair, b in zip(sizes, base, block)]
    crops = np.array(extra, np.int32).reshape(-1, 2)
    return np.array(base, np.int32).reshape(-1, 2) + crops, crops
