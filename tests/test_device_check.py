import json
import os
import runpy
import subprocess
import sys

import jax
import pytest

import tfgrads
from tfgrads._device_check import races, references, report
from tfgrads._forms import TPU
from tfgrads._forms.settings import forced


def test_passes_and_says_which_path_runs():
    command, environment = [sys.executable, "-m", "tfgrads"], os.environ | {"TFGRADS_NATIVE": "0"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Path: XLA, because" in done.stdout and "avx" not in done.stdout


def test_fails_on_a_wrong_value_or_gradient(monkeypatch, capsys):
    bias_add = next(check for check in references.CHECKS if check.family == "bias add")
    monkeypatch.setattr(report, "CHECKS", [bias_add])
    assert report.main() == 0
    with tfgrads.gradient_override_map({"BiasAdd": lambda op, g: (g * 1.01, g.sum((0, 1, 2)))}):
        assert report.main() == 1
    monkeypatch.setattr(report, "CHECKS", [bias_add._replace(reference=lambda x, b: x + b + 0.01)])
    assert report.main() == 1
    assert capsys.readouterr().out.count("FAILED") == 2


def test_a_notebooks_own_arguments_are_not_read(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["ipykernel_launcher.py", "-f", "kernel.json"])
    monkeypatch.setattr(report, "CHECKS", references.CHECKS[:1])
    with pytest.raises(SystemExit) as check:
        runpy.run_module("tfgrads", run_name="__main__")
    assert check.value.code == 0


def test_names_the_form_of_a_family(capsys):
    with forced(TPU):
        assert report.main(["--only", "fractional max"]) == 0
    assert "row_loop" in capsys.readouterr().out


@pytest.mark.slow
def test_a_race_checks_every_form_and_writes_each_result_at_once(tmp_path, monkeypatch):
    path, timings, written = tmp_path / "results.jsonl", races.timings, []

    def watched(*arguments):
        written.append(len(path.read_text().splitlines()))
        return timings(*arguments)

    monkeypatch.setattr(races, "timings", watched)
    assert report.main(["--race", "--only", "2x2", "--batch", "1", "--out", str(path)]) == 0
    results = [json.loads(line) for line in path.read_text().splitlines()]
    assert {"pallas", "tiles", "taps", "reference"} <= {r["form"] for r in results if r.get("ok")}
    assert {"plain JAX", "reference"} <= {r["form"] for r in results if r.get("ms", 0) > 0}
    assert 0 < written[0] < written[1] < len(results)


def test_allows_for_a_chips_approximate_functions(monkeypatch):
    for name, ulps in {"log": 4000, "log1p": 4000, "expm1": 1800, "exp": 116}.items():
        exact, factor = getattr(jax.numpy, name), 1 + ulps * 2.0**-23
        monkeypatch.setattr(jax.numpy, name, lambda x, f=exact, factor=factor: f(x) * factor)
    jax.clear_caches()
    try:
        with forced(TPU):
            assert report.main(["--only", "entropy|softmax|activations|GELU|elementwise"]) == 0
    finally:
        jax.clear_caches()


@pytest.mark.parametrize("arguments", [["--only", "("], ["--only", "nothing"], ["--batch", "0"]])
def test_bad_arguments_are_named(arguments, capsys):
    with pytest.raises(SystemExit):
        report.main(arguments)
    assert arguments[0] in capsys.readouterr().err.splitlines()[-1]
