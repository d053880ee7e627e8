import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import cli

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[1]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_outside_the_checkout(source, csv, tmp_path):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    if source == "wheel":
        build = [
            sys.executable,
            "-m",
            "build",
            "--wheel",
            "--no-isolation",
            "--outdir",
            "dist",
            ROOT,
        ]
        subprocess.run(build, check=True, capture_output=True)
    package = f"git+{ROOT.as_uri()}" if source == "git" else next(Path("dist").glob("*.whl"))
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", "site", package], check=True)
    env = {"PYTHONPATH": str(tmp_path / "site")}
    where = "import rarefind, rarefind_spaces; print(rarefind.__file__, rarefind_spaces.__file__)"
    found = subprocess.check_output([sys.executable, "-c", where], env=os.environ | env, text=True)
    assert found.count(str(tmp_path / "site")) == 2

    summary = cli("run", csv, "--target", "label", "--trials", 2, "--json", env=env)

    assert summary["trials"]["complete"] == 2
    assert Path(summary["report"]).is_file()
    assert summary["mlflow"]["model_uri"]
