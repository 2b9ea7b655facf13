"""Runs the checks and the races, and prints each result as it comes."""

import argparse
import json
import os
import pathlib
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from tfgrads._device_check import races
from tfgrads._device_check.references import CHECKS, Check
from tfgrads._forms.form import PLATFORMS, REFERENCE
from tfgrads._forms.inspection import chosen, offered
from tfgrads._forms.settings import forced, preferred
from tfgrads._importer.load import require_readers
from tfgrads._jax import versions
from tfgrads._native import dispatch, library
from tfgrads._tools.checking.checker import full_precision

_HALF_TOLERANCE = 2.0**-6  # Two units in the last place of a bfloat16.
Record = Callable[..., None]


def main(arguments: Sequence[str] = ()) -> int:
    """Returns the exit status: 1 if any check or race fails."""
    options = _parser().parse_args(arguments)
    if options.path:
        return _describe(options.path.expanduser())
    device = jax.devices()[0]
    print(f"tfgrads {tfgrads.__version__}, jax {versions.NUMBER}, on {device.device_kind}")
    print(_path_in_use(device.platform), end="\n\n", flush=True)
    if options.out:
        options.out.write_text("")

    def record(line: str, **result: Any) -> None:
        print(line, flush=True)
        if options.out:
            with options.out.open("a") as file:
                print(json.dumps({"device": device.device_kind, **result}), file=file)

    checks = [check for check in CHECKS if options.only.search(check.family)]
    if not checks:
        _parser().error(f"--only {options.only.pattern!r} matches no family.")
    passed = sum(_passes(check, options.race, record) for check in checks)
    print(f"\n{passed} of {len(checks)} families agree with float64 NumPy.", flush=True)
    has_raced = not options.race or _race(options, record)
    return int(passed < len(checks) or not has_raced)


def _describe(path: pathlib.Path) -> int:
    try:
        require_readers("python -m tfgrads")
        from tfgrads._importer import describing

        for line in describing.lines(path):
            print(line, flush=True)
    except (ValueError, FileNotFoundError, NotImplementedError, ModuleNotFoundError) as error:
        print(str(error).removeprefix("load: "), file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    def pattern(text: str) -> re.Pattern[str]:
        try:
            return re.compile(text, re.IGNORECASE)
        except re.error as error:
            raise argparse.ArgumentTypeError(f"{text!r}: {error}") from None

    def positive(text: str) -> int:
        if int(text) < 1:
            raise ValueError
        return int(text)

    parser = argparse.ArgumentParser(
        "python -m tfgrads", description="Checks the ops on this device, or describes a model."
    )
    add = parser.add_argument
    add("path", nargs="?", type=pathlib.Path, help="a stored TensorFlow model to describe")
    add("--race", action="store_true", help="check every form, then race against plain JAX")
    add("--only", type=pattern, default="", help="a regular expression for the families")
    add("--out", type=pathlib.Path, help="also write each result to this file, as a line of JSON")
    add("--batch", type=positive, help="images per device in a race: 128, or 32 on a CPU")
    add("--all-devices", action="store_true", help="split a race's batch over all local devices")
    return parser


def _path_in_use(platform: str) -> str:
    if platform != "cpu":
        return f"Path: XLA, because the C++ kernels are for CPU and this is a {platform.upper()}."
    if os.environ.get("TFGRADS_NATIVE") == "0":
        return "Path: XLA, because TFGRADS_NATIVE=0."
    if not dispatch.instruction_sets():
        return f"Path: XLA, because {library.why_unavailable()}."
    return (
        f"Path: C++ kernels for {dispatch.instruction_sets()[0]}, the widest that runs here.\n"
        "XLA runs the other ops, float16, float64, and programs that span several devices."
    )


def _passes(check: Check, in_every_form: bool, record: Record) -> bool:
    passes = True
    for form, error in _errors(check, in_every_form):
        is_number = isinstance(error, float)
        is_ok = isinstance(error, float) and error <= check.tolerance
        outcome = f"error {error:.1e}" if is_number else error
        line = f"{'ok' if is_ok else 'FAILED':7}{check.family:28}{form:20}{outcome}"
        record(line, family=check.family, form=form, ok=is_ok, error=error)
        passes &= is_ok
    return passes


def _errors(check: Check, in_every_form: bool) -> Iterator[tuple[str, float | str]]:
    """Each form's error, or its exception: one failure should not hide the other results."""
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=shape).astype(np.float32) for shape in check.shapes]
    inputs[0] = check.prepare(inputs[0])
    weights = rng.normal(size=check.reference(*inputs).shape).astype(np.float32)

    @jax.jit
    def both(*inputs: jax.Array) -> tuple[jax.Array, tuple[jax.Array, ...]]:
        with full_precision():
            y, pullback = jax.vjp(check.function, *inputs)
            return y, pullback(weights.astype(y.dtype))

    def attempt(*names: str) -> tuple[str, float | str]:
        label = names[0]
        try:
            with forced(*names):
                label = "+".join(chosen(both.lower(*inputs))) or label
                error = _error(check, inputs, weights, *jax.device_get(both(*inputs)))
                if in_every_form and (half := _half_error(both, inputs)) > _HALF_TOLERANCE:
                    return label, f"bfloat16 is off by {half:.1e}"
            return label, error
        except Exception as problem:
            return label, f"{type(problem).__name__}: {problem}"

    label, error = attempt(*preferred())
    label = REFERENCE if label in PLATFORMS else label
    yield label, error
    if in_every_form:
        halves = [x.astype(jnp.bfloat16) for x in inputs]
        names = offered(jax.make_jaxpr(lambda: (both(*inputs), both(*halves)))())
        yield from (attempt(name) for name in [*names, REFERENCE] if name != label)


def _error(check: Check, inputs: Sequence[Any], weights: Any, got: Any, grads: Any) -> float:
    """Compares the value, and the gradient with the reference's slope in random directions."""
    rng, exact = np.random.default_rng(1), [x.astype(np.float64) for x in inputs]
    errors = [_distance(got, check.reference(*exact))]
    for i, grad in enumerate(grads):
        step = 1e-7 * rng.normal(size=grad.shape)
        up, down = (
            check.reference(*exact[:i], exact[i] + s, *exact[i + 1 :]) for s in (step, -step)
        )
        change = np.vdot(weights, up - down) / 2
        errors.append(abs(np.vdot(grad, step) - change) / np.linalg.norm(grad * step))
    return float(np.max(errors))


def _half_error(both: Callable[..., Any], inputs: Sequence[Any]) -> float:
    """How far the results in bfloat16 are from those in float32, on the same numbers."""
    halves = [x.astype(jnp.bfloat16) for x in inputs]
    results = (
        jax.tree.leaves(both(*(x.astype(t) for x in halves))) for t in (jnp.bfloat16, np.float32)
    )
    return float(np.nan_to_num(list(map(_distance, *results)), nan=np.inf).max())


def _distance(got: Any, want: Any) -> float:
    got, want = np.asarray(got, np.float64), np.asarray(want, np.float64)
    return np.abs(got - want).max() / np.abs(want).max()


def _race(options: argparse.Namespace, record: Record) -> bool:
    """Returns whether every race ran."""
    devices = jax.local_devices()[: None if options.all_devices else 1]
    batch, has_run = options.batch or (32 if devices[0].platform == "cpu" else 128), True
    print(f"\nForward plus backward, with a batch of {batch} on each of {len(devices)} devices:")
    for race in (race for race in races.RACES if options.only.search(race.family)):
        for dtype in ("float32", "bfloat16"):
            start, plain = f"{race.family:25}{dtype:10}", None
            result = {"family": race.family, "dtype": dtype, "batch": batch * len(devices)}
            try:
                for form, ms in races.timings(race, dtype, batch, devices):
                    ratio = f"  {plain / ms:.2f}x the speed of plain JAX" if plain else ""
                    plain = ms if form == races.PLAIN else plain
                    record(f"{start}{form:20}{ms:9.3f} ms{ratio}", **result, form=form, ms=ms)
            except Exception as problem:
                error, has_run = f"{type(problem).__name__}: {problem}", False
                record(f"{start}FAILED {error}", **result, ok=False, error=error)
    return has_run
