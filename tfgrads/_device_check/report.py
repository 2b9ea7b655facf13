"""Runs the checks and prints the results."""

import os

import jax
import numpy as np

import tfgrads
from tfgrads._device_check.references import CHECKS, Check
from tfgrads._native import dispatch, library

_TOLERANCE = 2e-5  # Relative to the largest entry. It leaves room for an accelerator's exponential.


def main() -> int:
    """Returns the exit status: 1 if any check fails."""
    device = jax.devices()[0]
    print(f"tfgrads {tfgrads.__version__}, jax {jax.__version__}, on {device.device_kind}")
    print(_path_in_use(device.platform), end="\n\n")
    failures = 0
    for check in CHECKS:
        try:
            path, error = _run(check)
            passed, outcome = error <= _TOLERANCE, f"{path:4} error {error:.1e}"
        except Exception as problem:  # One family's failure should not hide the others' results.
            passed, outcome = False, f"{type(problem).__name__}: {problem}"
        print(f"{'ok' if passed else 'FAILED':7}{check.family:26}{outcome}")
        failures += not passed
    print(f"\n{len(CHECKS) - failures} of {len(CHECKS)} families agree with float64 NumPy.")
    return int(failures > 0)


def _path_in_use(platform: str) -> str:
    if platform != "cpu":
        return f"Path: XLA, because the C++ kernels are for CPU and this is a {platform.upper()}."
    if os.environ.get("TFGRADS_NATIVE") == "0":
        return "Path: XLA, because TFGRADS_NATIVE=0."
    if dispatch.instruction_set() is None:
        return f"Path: XLA, because {library.why_unavailable()}."
    return (
        f"Path: C++ kernels for {dispatch.instruction_set()}, the widest that runs here.\n"
        "XLA runs the other ops, float16, float64, and programs that span several devices."
    )


def _run(check: Check) -> tuple[str, float]:
    """Compares the value, and the gradient with the reference's slope in random directions."""
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=shape).astype(np.float32) for shape in check.shapes]
    exact = [x.astype(np.float64) for x in inputs]
    want = check.reference(*exact)
    weights = rng.normal(size=want.shape).astype(np.float32)

    def both(*inputs: jax.Array) -> tuple[jax.Array, tuple[jax.Array, ...]]:
        y, pullback = jax.vjp(check.function, *inputs)
        return y, pullback(weights)

    with jax.default_matmul_precision("highest"):
        lowered = jax.jit(both).lower(*inputs)
        got, grads = jax.device_get(lowered.compile()(*inputs))
    errors = [np.abs(got - want).max() / np.abs(want).max()]
    for i, grad in enumerate(grads):
        step = 1e-7 * rng.normal(size=grad.shape)
        up, down = (
            check.reference(*exact[:i], exact[i] + s, *exact[i + 1 :]) for s in (step, -step)
        )
        change = np.vdot(weights, up - down) / 2
        errors.append(abs(np.vdot(grad, step) - change) / np.linalg.norm(grad * step))
    return "C++" if "@tfgrads_" in lowered.as_text() else "XLA", float(np.max(errors))
