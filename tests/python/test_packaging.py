"""The package works from a wheel, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_wheel_runs_the_main_job(tmp_path):
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, ROOT], check=True)
    script = "import duomask; print(duomask.__file__); duomask.generate_adder(8, duomask.Options('rv32i')).write('.')"
    environment = os.environ | {"PYTHONPATH": str(site)}
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.stdout.startswith(str(site)), result.stderr
    assert "verdict: proved" in (tmp_path / "duo_add8.S").read_text()
