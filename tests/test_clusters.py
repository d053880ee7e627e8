"""Ray as a notebook and as an existing cluster meet it."""

import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from helpers import cli, free_port, marked_processes, optuna_trials, stop, write_space
from rarefind import offline

HEAD = """
import sys, ray
head = ray.init("local", num_cpus=2, num_gpus=1, include_dashboard=False)
print(head.address_info["address"], flush=True)
sys.stdin.read()
"""

NOTEBOOK = """
import os, signal, ray, rarefind
from helpers import imbalanced
from sklearn.linear_model import LogisticRegression

class Mine(LogisticRegression):
    pass

before = dict(os.environ), signal.getsignal(signal.SIGTERM)
for seed in (0, 1):
    space = {"learners": {"mine": {"import": Mine, "C": [0.1, 1.0]}}}
    settings = dict(target="label", space=space, seed=seed, workers=1, tracking_uri="none")
    result = rarefind.search(imbalanced(), **settings)
    assert result.trials["complete"] == 2 and len(result.predict(imbalanced())) == 600
assert not ray.is_initialized() and signal.getsignal(signal.SIGTERM) == before[1]
assert all(os.environ.get(key) == before[0].get(key) for key in ("HOME", "RAY_AUTH_TOKEN"))
"""

PLACED = {"grid": True, "learners": ["user_code:Placement", "xgboost"]}
RUN = (
    "run",
    "data.csv",
    "--target",
    "label",
    "--study",
    "study",
    "--tracking-uri",
    "none",
    "--json",
)


def test_an_existing_cluster_is_used_with_its_gpus_and_left_running(csv):
    shared = offline.RAY_ON_LOOPBACK | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        env = (
            os.environ
            | offline.private_ray_home(Path(home))
            | shared
            | {"PYTHONPATH": str(Path(__file__).parent)}
        )
        head = subprocess.Popen(
            [sys.executable, "-c", HEAD],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        try:
            address = head.stdout.readline().strip()
            summary = cli(*RUN, "--space", write_space(PLACED), "--address", address, env=shared)
            assert head.poll() is None
        finally:
            stop(head)
    errors = [trial.user_attrs["error"] or "" for trial in optuna_trials("study")]
    assert summary["trials"]["complete"] == 1  # XGBoost finds that the GPU is only logical.
    assert any("gpus=1" in error for error in errors)
    assert address not in Path("study/study.json").read_text()


def test_an_address_where_nothing_listens_is_refused(csv):
    assert "Cannot join the Ray cluster" in cli(
        *RUN, "--address", f"127.0.0.1:{free_port()}", status=2
    )


def test_embedded_workers_have_the_real_home(csv):
    cli(*RUN, "--space", write_space(PLACED), "--workers", 1)
    assert optuna_trials("study")[0].user_attrs["error"].endswith(f"home={Path.home()}")


@pytest.mark.filterwarnings("ignore")
def test_two_searches_in_one_process_with_a_class_defined_there():
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "TEST_MARK": str(Path.cwd())}
    subprocess.run([sys.executable, "-c", NOTEBOOK], env=env, check=True, timeout=200)
    assert len(list(Path("rarefind-runs").iterdir())) == 2
    assert marked_processes() == []
