"""What fractional max and average pooling share: ratios, seeds, keys and sequences."""

import secrets
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import overrides
from tfgrads._core.arguments import as_array, checks, freeze, shape_of
from tfgrads._jax import tracing
from tfgrads._ops._common.dtypes import index_dtype
from tfgrads._ops._common.keys import check_no_stray_key, next_key, seeded, tensorflow_seeds
from tfgrads._ops.nn.fractional import sequences as pooling_sequences
from tfgrads._ops.nn.fractional.regions import Regions

OUTPUTS = ("output", "row_pooling_sequence", "col_pooling_sequence")
SEQUENCES = OUTPUTS[1:]
_PROCESS_SEED = secrets.randbits(63) + 1


def supply_key(arguments: dict[str, Any]) -> None:
    """Gives an eager call with neither seed nor key a fresh key."""
    check_no_stray_key(arguments.items())
    if arguments["key"] is not None:
        if as_array("key", arguments["key"]).dtype == np.int32:  # That marks `_draw_ahead`'s.
            raise checks.BadType("key must be one key from jax.random.key, got int32.")
        return
    if arguments["deterministic"]:
        return _draw_ahead(arguments)
    if arguments["seed"] or arguments["seed2"]:
        raise checks.BadValue("seed and seed2 need deterministic=True.")
    arguments["key"] = next_key()


def _draw_ahead(arguments: dict[str, Any]) -> None:
    """Hands an eager call its sequences in the key's place, so that a new seed compiles nothing."""
    shape, seeds = shape_of(arguments["value"]), (arguments["seed"], arguments["seed2"])
    is_plain = len(shape) == 4 and {*map(type, (*shape, *seeds))} == {int} and any(seeds)
    if is_plain and not overrides.active.value and not tracing.is_compiling():
        checks.flags(
            pseudo_random=arguments["pseudo_random"], deterministic=arguments["deterministic"]
        )
        sizes = _pooled_sizes(shape, freeze("pooling_ratio", arguments["pooling_ratio"]))
        sequences = pooling_sequences.from_seeds(sizes, bool(arguments["pseudo_random"]), *seeds)
        key = np.concatenate(sequences).astype(np.int32)
        arguments.update(key=key, deterministic=False, seed=0, seed2=0)


def draw_regions(
    value: jax.Array,
    pooling_ratio: Any,
    pseudo_random: bool,
    overlapping: bool,
    deterministic: bool,
    seed: int,
    seed2: int,
    key: jax.Array | None = None,
) -> tuple[Regions, jax.Array, jax.Array]:
    """Checks the arguments of a forward op; returns its regions and both sequences."""
    checks.real("value", value)
    checks.rank("value", value, 4)
    checks.flags(pseudo_random=pseudo_random, overlapping=overlapping, deterministic=deterministic)
    checks.whole_number("seed", seed)
    checks.whole_number("seed2", seed2)
    sizes = _pooled_sizes(value.shape, pooling_ratio)
    sequences: Any
    seeds = seed, seed2
    if key is None:
        seeds = seeds if any(seeds) else (_PROCESS_SEED, 0)
        sequences = pooling_sequences.from_seeds(sizes, pseudo_random, *seeds)
    elif key.dtype == np.int32:  # From `_draw_ahead`.
        sequences = jnp.split(key, [sizes[0][1] + 1])
    else:
        key = seeded(key, *(seeds if any(seeds) else ()))
        sequences = pooling_sequences.from_key(sizes, pseudo_random, key)
    rows, columns = (jnp.asarray(sequence, index_dtype()) for sequence in sequences)
    return drawn_regions(value, rows, columns, overlapping), rows, columns


def drawn_regions(x: jax.Array, rows: jax.Array, columns: jax.Array, overlapping: bool) -> Regions:
    """Drawn regions differ in width by one at most, which bounds the widest."""
    size, pooled = x.shape[1:3], (rows.size - 1, columns.size - 1)
    widest = tuple(min(-(-n // m) + overlapping, n) for n, m in zip(size, pooled))
    return Regions(size, bool(overlapping), widest)


def _pooled_sizes(shape: tuple[int, ...], ratio: Any) -> tuple[tuple[int, int], ...]:
    if not isinstance(ratio, tuple) or len(ratio) != 4:
        raise checks.BadValue(f"pooling_ratio must be [1, rows, columns, 1], got {ratio!r}.")
    for entry in ratio:
        checks.number("pooling_ratio", entry, least=1)
    if ratio[0] != 1 or ratio[3] != 1:
        raise checks.BadValue(f"pooling_ratio must be 1 for the batch and channels, got {ratio}.")
    if any(np.float32(r) > n for n, r in zip(shape[1:3], ratio[1:3])):
        raise checks.BadValue(
            f"pooling_ratio must not exceed the height and width of value {shape}, got {ratio}."
        )
    return tuple((n, pooling_sequences.pooled_size(n, r)) for n, r in zip(shape[1:3], ratio[1:3]))


def check_concrete_sequences(arguments: dict[str, Any], shape: Any) -> None:
    """Raises for a concrete sequence that does not increase within an input of this shape."""
    if not isinstance(shape, tuple) or len(shape) != 4:
        return  # The op reports that.
    for argument, size in zip(SEQUENCES, shape[1:3]):
        cuts = checks.concrete(arguments[argument])
        if cuts is None or cuts.ndim != 1 or cuts.size < 2 or cuts.dtype.kind not in "iu":
            continue
        if cuts[0] < 0 or cuts[-1] > size or np.any(cuts[1:] <= cuts[:-1]):
            raise checks.BadValue(f"{argument} must increase within [0, {size}], got {cuts}.")


def given_regions(
    shape: tuple[int, ...],
    out_backprop: jax.Array,
    rows: jax.Array,
    columns: jax.Array,
    overlapping: bool,
) -> Regions:
    """Checks the arguments of a Grad op against the shape of the original input."""
    checks.flags(overlapping=overlapping)
    checks.real("out_backprop", out_backprop)
    for argument, cuts, size in zip(SEQUENCES, (rows, columns), shape[1:3]):
        checks.integer(argument, cuts)
        if cuts.ndim != 1 or not 2 <= cuts.size <= size + 1:
            raise checks.BadValue(
                f"{argument} must be a vector of 2 to {size + 1} entries, got shape {cuts.shape}."
            )
    pooled = (shape[0], rows.size - 1, columns.size - 1, shape[3])
    checks.shape("out_backprop", out_backprop, pooled, f"as the sequences pool {shape}")
    return Regions(shape[1:3], bool(overlapping))


def four_ratios(pooling_ratio: Any) -> Any:
    """Accepts one ratio for both axes, or one each, besides the four entries of the raw op."""
    ratio = freeze("pooling_ratio", pooling_ratio)
    ratios = ratio if isinstance(ratio, tuple) else (ratio,)
    return (1, ratios[0], ratios[-1], 1) if len(ratios) in (1, 2) else ratios


def seed_attributes(seed: Any) -> dict[str, Any]:
    """The raw op's attributes for the single seed of a TensorFlow 2 function."""
    seed = freeze("seed", 0 if seed is None else seed)
    checks.whole_number("seed", seed)
    if seed == 0:
        return {}
    return dict(zip(("seed", "seed2"), tensorflow_seeds(seed)), deterministic=True)
