"""Devices, threads and logs, on machines that differ from this one."""

import json
import re
import sys
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rarefind
from helpers import cli
from rarefind import allocation, devices, logs
from rarefind.cli.main import main
from rarefind.execution.ray import connection, host, private
from rarefind.execution.ray.placement import GpuPlace, Node, gpu_places
from rarefind.methods.learners import xgboost

GIB = 2**30


@pytest.mark.parametrize(
    ("nodes", "workers", "expected"),
    [
        ({"a": Node(4, 4)}, 4, {("a", 1.0): 4}),
        ({"a": Node(64, 8)}, 8, {("a", 1.0): 8}),
        ({"a": Node(32, 1)}, 32, {("a", 0.25): 4}),
        ({"a": Node(8, 4)}, 5, {("a", 1.0): 4}),
        ({"a": Node(4, 2), "b": Node(4, 0), "c": Node(1, 2)}, 9, {("a", 0.5): 4, ("c", 1.0): 1}),
        ({"a": Node(0, 2), "b": Node(4, 0)}, 4, {}),
    ],
)
def test_workers_are_spread_over_the_gpus(nodes, workers, expected):
    assert gpu_places(nodes, workers) == Counter({GpuPlace(*k): n for k, n in expected.items()})


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 8)), max_size=4), st.integers(0, 80))
def test_every_gpu_is_used_that_can_have_a_worker_and_no_node_is_overfilled(sizes, workers):
    nodes = {str(index): Node(*size) for index, size in enumerate(sizes)}
    places = gpu_places(nodes, workers)
    assert places.total() <= workers
    assert all(count <= nodes[place.node].cpus for place, count in places.items())
    used = {place.node: round(place.share * count) for place, count in places.items()}
    assert all(gpus <= nodes[name].gpus for name, gpus in used.items())
    assert sum(used.values()) == min(workers, sum(min(size) for size in sizes))


@pytest.mark.parametrize(
    ("system", "free", "store"), [("darwin", 20, 2), ("darwin", 4, 1), ("linux", 20, 4)]
)
def test_the_object_store_is_one_that_ray_accepts(monkeypatch, system, free, store):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(allocation, "memory", lambda: free * GIB)
    assert host.object_store_bytes() == store * GIB


def test_an_unknown_ray_that_was_imported_already_is_not_started(monkeypatch):
    monkeypatch.setattr(private.metadata, "version", lambda _: "2.99.0")
    monkeypatch.setattr(connection, "_imported_ray_on_loopback", False)
    monkeypatch.setitem(sys.modules, "ray", type("Ray", (), {"is_initialized": lambda: False}))
    assert private.listening_on("10.0.0.1") == {}
    with pytest.raises(rarefind.InputError, match="cannot be kept on loopback"):
        connection.embedded_ray(1, may_use_gpu=False).__enter__()


@pytest.mark.slow
def test_a_ray_client_address_is_refused(search, frame):
    with pytest.raises(rarefind.InputError, match="launch ray-job"):
        search(frame, address="ray://127.0.0.1:1", workers=1)


@pytest.mark.parametrize(
    ("variables", "threads", "blas"),
    [
        ({}, 8, 8),
        ({"OMP_NUM_THREADS": "2,1"}, 2, 2),
        ({"OPENBLAS_NUM_THREADS": "1"}, 8, 1),
        ({"OMP_NUM_THREADS": "64", "MKL_NUM_THREADS": "3"}, 8, 3),
        ({"OMP_NUM_THREADS": "", "MKL_NUM_THREADS": "0"}, 8, 8),
    ],
)
def test_thread_limits_in_the_environment_hold(monkeypatch, variables, threads, blas):
    monkeypatch.setattr(allocation, "cores", lambda: 8)
    for name in ("OMP", "OPENBLAS", "MKL"):
        monkeypatch.delenv(f"{name}_NUM_THREADS", raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (allocation.threads(), allocation.blas_threads(allocation.threads())) == (threads, blas)


def test_xgboost_takes_a_gpu_only_for_a_large_table(monkeypatch):
    monkeypatch.setattr(xgboost, "has_gpu", lambda: True)
    shapes = [(2000, 20), (50_000, 20)]
    assert [xgboost._device_for(np.empty(shape)) for shape in shapes] == ["cpu", "cuda"]
    assert "XGBoost" in devices.take_use().on_gpu


@pytest.mark.slow
@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_a_gpu_that_does_not_work_gets_a_note_unless_it_is_off(search, frame, monkeypatch, device):
    monkeypatch.setattr(devices, "gpu_is_present", lambda: True)
    monkeypatch.setattr(xgboost, "has_gpu", lambda: False)
    monkeypatch.setattr(xgboost, "_FEWEST_CELLS_FOR_A_GPU", 0)
    space = {"grid": True, "learners": ["xgboost", "user_code:Placement"]}
    result = search(frame, space=space, device=device)
    assert result.devices == ["cpu"]
    notes = [note for note in result.notes if "could not use a GPU" in note]
    assert len(notes) == (device == "auto")
    assert "device=cpu" in result.trials_frame().error.dropna().item()


def test_a_log_is_bounded_and_keeps_its_end():
    with logs.kept_in(Path("own.log").resolve()):
        for number in range(300):
            logs.logger.info("%s line %d.", "x" * 100_000, number)
    sizes = [file.stat().st_size for file in Path().glob("own.log*")]
    assert len(sizes) == 2
    assert max(sizes) <= logs.MOST_BYTES
    assert Path("own.log").read_text().endswith("line 299.\n")


def test_studies_in_threads_keep_their_own_entries_and_share_the_others():
    opened, written = threading.Barrier(3), threading.Barrier(3)

    def study(name):
        with logs.kept_in(Path(name).resolve()):
            opened.wait()
            logs.logger.info("from %s", name)
            written.wait()

    threads = [threading.Thread(target=study, args=(name,)) for name in "ab"]
    for thread in threads:
        thread.start()
    opened.wait()
    logs.logger.info("from elsewhere")
    written.wait()
    for thread in threads:
        thread.join()
    for name in "ab":
        sources = sorted(line.split()[-1] for line in Path(name).read_text().splitlines())
        assert sources == [name, "elsewhere"]


@pytest.mark.slow
def test_verbose_shows_the_log_for_one_call_and_leaves_the_json_alone(csv, capsys):
    moods = {"mood": ["raises", "fine"], "C": [1.0, 2.0]}
    Path("s.yaml").write_text(json.dumps({"grid": True, "learners": {"user_code:Moody": moods}}))
    run = "run data.csv --target label --space s.yaml --workers 0 --tracking-uri none --study study"
    assert main([*run.split(), "--trials", "3", "--verbose", "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["devices"] == ["cpu"]
    assert 'raise RuntimeError("out of patience")' in err
    assert 'raise RuntimeError("out of patience")' in Path("study/rarefind.log").read_text()
    assert "verbose" not in json.loads(Path("study/study.json").read_text())["budget"]


@pytest.mark.slow
def test_the_followers_errors_are_logged_without_the_password(search, frame):
    search(frame, trials=1, tracking_uri="postgresql+absent://me:s3cret@127.0.0.1:1/runs")
    log = Path("study/rarefind.log").read_text()
    assert "MLflow follower: Traceback" in log
    assert "s3cret" not in log


@pytest.mark.slow
def test_the_check_of_cuda_paths_passes_on_the_cpu_and_fails_a_wrong_answer(monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    import cuda_paths

    flags = "--device cpu --only xgboost_two,images_conv --rows 500 --images 2 --size 32 --json"
    monkeypatch.setattr(sys, "argv", ["cuda_paths.py", *flags.split()])
    assert cuda_paths.main() == 0
    assert len(json.loads(capsys.readouterr().out)) == 3
    answers = iter([0.0, 0.0, 0.5, 0.6])
    _, distance, most = cuda_paths.PATHS["xgboost_two_classes"]
    monkeypatch.setattr(
        cuda_paths, "PATHS", {"xgboost_two": (lambda *_: next(answers), distance, most)}
    )
    assert cuda_paths.main() == 1


@pytest.mark.slow
def test_the_threads_of_a_search_sleep_when_idle(csv, monkeypatch):
    """OpenMP says on loading how long its threads spin."""
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    monkeypatch.setenv("OMP_DISPLAY_ENV", "verbose")
    flags = [
        "--target",
        "label",
        "--trials",
        "1",
        "--workers",
        "0",
        "--space",
        "xgboost",
        "--tracking-uri",
        "none",
    ]
    spins = re.findall(r"GOMP_SPINCOUNT = '(\d+)'", cli("run", csv, *flags))
    assert set(spins) == {"0"}
