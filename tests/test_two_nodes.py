"""One study on two Ray nodes, each with a network of its own. One has none of the files."""

import json
import os
import secrets
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from clusters import marked, python, running
from helpers import marked_processes, optuna_trials, wait_until, write_space

pytestmark = pytest.mark.slow

HEAD, WORKER = "10.213.0.1", "10.213.0.2"

# It notes where it ran. No fit ends before the other node has begun one, however slow that is.
WITNESS = """
import json, os, time
from pathlib import Path
from sklearn.linear_model import LogisticRegression

class Witness(LogisticRegression):
    def fit(self, X, y):
        notes, network = Path(os.environ["NOTES"]), os.readlink("/proc/self/ns/net")
        with (notes / os.environ["NODE"]).open("a") as file:
            print(json.dumps([network, sorted(os.listdir(os.environ["PROJECT"]))]), file=file)
        while len(os.listdir(notes)) < 2:
            time.sleep(0.05)
        return super().fit(X, y)
"""


def can_make_namespaces():
    if os.geteuid() or not (shutil.which("ip") and shutil.which("nsenter")):
        return False
    return not subprocess.run(["unshare", "--net", "--mount", "true"]).returncode


@pytest.mark.skipif(not can_make_namespaces(), reason="needs root and iproute2")
def test_a_node_with_its_own_network_and_no_shared_folder_runs_folds(frame, tmp_path):
    for name in ("project", "notes", "installed"):
        Path(name).mkdir()
    frame.to_csv("project/data.csv", index=False)
    Path("installed/witness.py").write_text(WITNESS)
    space = write_space({"grid": True, "learners": {"witness:Witness": {"C": [0.1, 1, 10]}}})
    env = marked(
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="1",
        PYTHONPATH=str(tmp_path / "installed"),
        PROJECT=str(tmp_path / "project"),
        NOTES=str(tmp_path / "notes"),
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    with ExitStack() as stack:

        def machine(setup):
            """Namespaces that last as long as the process that holds them."""
            script = f"ip link set lo up && {setup} && echo && exec cat"
            command = ("unshare", "--net", "--mount", "sh", "-c", script)
            holder = stack.enter_context(running(*command, **pipes))
            assert holder.stdout.readline()
            return holder.pid, ["nsenter", f"-t{holder.pid}", "-n", "-m", f"--wd={tmp_path}"]

        worker_pid, on_worker = machine("mount -t tmpfs none project")
        _, on_head = machine(f"ip link add wire type veth peer name wire netns {worker_pid}")
        for there, address in ((on_head, HEAD), (on_worker, WORKER)):
            script = f"ip address add {address}/24 dev wire && ip link set wire up && ip route"
            routes = subprocess.check_output([*there, "sh", "-c", script], text=True)
            assert [line.split()[0] for line in routes.splitlines()] == ["10.213.0.0/24"]

        node = python("-m", "rarefind.execution.ray.node", "--cpus=1")
        head = stack.enter_context(
            running(*on_head, *node, f"--host={HEAD}", env=env | {"NODE": "head"}, **pipes)
        )
        address = head.stdout.readline().strip()
        assert address.startswith(f"{HEAD}:")
        worker = stack.enter_context(
            running(*on_worker, *node, f"--join={address}", env=env | {"NODE": "worker"})
        )
        run = python("-m", "rarefind", "run", "project/data.csv", "--target=label", "--json")
        run += [f"--space={space}", "--study=project/study", "--tracking-uri=none"]
        run += ["--folds=3", "--workers=2", f"--address={address}"]
        driver = stack.enter_context(running(*on_head, *run, env=env, stdout=subprocess.PIPE))
        summary = json.loads(driver.communicate(timeout=180)[0])
        head.communicate(timeout=60)
        worker.wait(60)

    seen = {
        name: [json.loads(line) for line in Path("notes", name).read_text().splitlines()]
        for name in ("head", "worker")
    }
    assert len(seen["head"]) + len(seen["worker"]) == 9
    assert {tuple(files) for _, files in seen["head"]} == {("data.csv", "study")}
    assert {tuple(files) for _, files in seen["worker"]} == {()}
    networks = {network for notes in seen.values() for network, _ in notes}
    assert len(networks - {os.readlink("/proc/self/ns/net")}) == 2  # noqa: PTH115
    assert summary["trials"]["complete"] == len(optuna_trials("project/study")) == 3
    assert summary["holdout"]["f1"]["value"] > 0.3
    wait_until(lambda: not marked_processes(), 10)
