"""Ray as a notebook and as an existing cluster meet it."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import rarefind
from helpers import (
    cli,
    finished_trials,
    free_port,
    marked_processes,
    optuna_trials,
    require_whole,
    start,
    stop,
    wait_until,
    write_space,
)
from pictures import SPACE, photo_folder
from rarefind import offline

pytestmark = pytest.mark.slow

PLUG_IN = """
import os, pathlib
from beside import Moody

class Roaming(Moody):
    def fit(self, X, y):
        pathlib.Path({folder!r}, "ran-on-" + os.environ["NODE_NAME"]).touch()
        return super().fit(X, y)
"""

NOTEBOOK = """
import os, signal, ray, rarefind
from helpers import imbalanced
from sklearn.linear_model import LogisticRegression

class Mine(LogisticRegression):
    pass

before = dict(os.environ), signal.getsignal(signal.SIGTERM)
for seed in (0, 1):
    space = {"grid": True, "learners": {"mine": {"import": Mine, "C": [0.1, 1.0]}}}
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


class Cluster:
    def __init__(self, home):
        self.env = offline.RAY_ON_LOOPBACK | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
        self.env |= {"RAY_AUTH_MODE": "token", "PYTHONPATH": ""}
        self.process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("ray_nodes.py")],
            env=os.environ | offline.private_ray_home(Path(home)) | self.env,
            **{"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": home},
        )
        self.address = self.process.stdout.readline().strip()

    def order(self, **order):
        print(json.dumps(order), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


@pytest.fixture
def cluster():
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        yield (started := Cluster(home))
        assert started.process.poll() is None
        stop(started.process)


def test_a_study_asks_for_nodes_ships_its_code_and_outlives_a_node(csv, cluster):
    (code := Path("code")).mkdir()
    shutil.copy(Path(__file__).with_name("user_code.py"), code / "beside.py")
    (code / "roaming.py").write_text(PLUG_IN.format(folder=str(Path.cwd())))
    space = {"grid": True, "learners": {"roaming:Roaming": {"pause": 0.1, "C": [*range(1, 9)]}}}
    (code / "space.yaml").write_text(json.dumps(space))
    flags = ("--space", "code/space.yaml", "--address", cluster.address, "--tracking-uri")
    process = start(*RUN, *flags, "sqlite:///mlflow.db", env=cluster.env)
    next(line for line in process.stderr if line.startswith("searching"))
    wait_until(lambda: cluster.order(demand=True))
    shutil.move(code, "hidden")  # The driver has read it, and the nodes cannot.
    cluster.order(add="first", num_cpus=1)
    wait_until(lambda: finished_trials("study") >= 2 and cluster.order(demand=True))
    cluster.order(kill="first")
    cluster.order(add="second", num_cpus=1)
    shutil.move("hidden", code)
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    assert json.loads(out)["trials"]["complete"] == 8
    require_whole(json.loads(out), 8)
    assert {file.name for file in Path().glob("ran-on-*")} == {"ran-on-first", "ran-on-second"}
    assert cluster.address not in Path("study/study.json").read_text()


def test_a_gpu_that_torch_cannot_use_leaves_images_to_every_worker(cluster, weights):
    """Ray counts the GPU of this node, which has none. Then another version of the code joins."""
    cluster.order(add="gpu", num_cpus=1, num_gpus=1, env={"CUDA_VISIBLE_DEVICES": "99"})
    cluster.order(add="cpu", num_cpus=1)
    flags = ("--space", write_space(SPACE), "--weights", weights, "--address", cluster.address)
    command = ("run", photo_folder(), *flags, *RUN[4:])
    summary = cli(*command, "--trials", 4, env=cluster.env)
    assert (summary["trials"]["complete"], summary["images"]["extracted"]) == (4, 66)
    assert summary["devices"] == ["cpu"]
    assert [note for note in summary["notes"] if note.startswith("torch could not use a GPU")]

    shutil.copytree(Path(rarefind.__file__).parent, "edited/rarefind")
    Path("edited/rarefind/extra.py").write_text("pass")
    env = cluster.env | {"PYTHONPATH": str(Path("edited").resolve())}
    assert "other versions than this process: rarefind" in cli(
        *command, "--trials", 6, env=env, status=2
    )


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
