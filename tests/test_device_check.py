import os
import subprocess
import sys

import tfgrads
from tfgrads._device_check import references, report


def test_passes_and_says_which_path_runs():
    command, environment = [sys.executable, "-m", "tfgrads"], os.environ | {"TFGRADS_NATIVE": "0"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Path: XLA, because" in done.stdout and "C++  error" not in done.stdout


def test_fails_on_a_wrong_value_or_gradient(monkeypatch, capsys):
    bias_add = references.CHECKS[1]
    monkeypatch.setattr(report, "CHECKS", [bias_add])
    assert report.main() == 0
    with tfgrads.gradient_override_map({"BiasAdd": lambda op, g: (g * 1.01, g.sum((0, 1, 2)))}):
        assert report.main() == 1
    monkeypatch.setattr(report, "CHECKS", [bias_add._replace(reference=lambda x, b: x + b + 0.01)])
    assert report.main() == 1
    assert capsys.readouterr().out.count("FAILED") == 2
