"""Real processes and disks go wrong, and no finished trial is lost or run twice."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import rarefind
from helpers import (
    cli,
    finished_trials,
    marked_processes,
    optuna_trials,
    require_whole,
    start,
    wait_until,
    write_space,
)

pytestmark = pytest.mark.slow

RUN = ("run", "data.csv", "--target", "label", "--space", "space.yaml", "--folds", 3, "--json")
SLOW = {"import": "user_code:Moody", "pause": 0.1, "C": {"low": 0.1, "high": 10.0}}


def test_a_killed_worker_costs_no_trial_and_one_out_of_memory_costs_its_own(csv):
    greedy = {"import": "user_code:Moody", "mood": "outgrows memory"}
    write_space(
        {"grid": True, "learners": {"slow": SLOW | {"C": [*range(1, 9)]}, "greedy": greedy}}
    )
    process = start(*RUN, "--study", "study", "--workers", 1)
    wait_until(lambda: finished_trials("study") >= 2)
    (worker,) = [p for p in marked_processes() if p.cmdline()[0].startswith("ray::Worker")]
    worker.kill()
    out, err = process.communicate()
    assert "raylet" not in err
    summary = json.loads(out)
    assert summary["trials"] == {"complete": 8, "pruned": 0, "failed": 1, "running": 0}
    assert "MemoryError" in optuna_trials("study")[-1].user_attrs["error"]
    require_whole(summary, 9)


@pytest.fixture
def small_disk():
    Path("disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=160k", "tmpfs", "disk"]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a file system is not allowed here")
    yield Path("disk")
    subprocess.run(["umount", "--lazy", "disk"], check=True)


def test_a_full_disk_stops_the_study_plainly_and_it_goes_on_with_room(csv, small_disk):
    write_space()
    command = (*RUN, "--study", "disk/study", "--trials", 30, "--workers", 0)
    command += ("--tracking-uri", "sqlite:///mlflow.db")
    said = cli(*command, status=1)
    assert "No space left" in said
    assert "Finished trials are saved" in said
    kept = Path("disk/study/journal.log").read_bytes().rpartition(b"\n")[0]
    assert 0 < finished_trials("disk/study") < 30
    subprocess.run(["mount", "-o", "remount,size=20m", "disk"], check=True)
    require_whole(cli(*command), 30)
    assert Path("disk/study/journal.log").read_bytes().startswith(kept)


@pytest.mark.parametrize("holdout", [0, 0.2])
def test_scores_that_were_cut_short_are_made_again_for_the_same_model(search, frame, holdout):
    whole = search(frame, trials=25, holdout=holdout, pruning=False)
    expected, journal = whole.predict_proba(frame), Path("study/journal.log").read_bytes()
    for file in Path("study/scores").iterdir():
        file.write_bytes(file.read_bytes()[:300])
    again = rarefind.resume("study", progress=False)
    assert np.array_equal(again.predict_proba(frame), expected)
    assert Path("study/journal.log").read_bytes() == journal


def test_a_new_study_starts_from_the_best_of_an_old_one(search, frame):
    old = search(frame, trials=15, study="old")
    narrow = {"extends": "default", "resamplers": [old.best["params"]["resampler"]]}
    search(frame.head(500), trials=1, space=narrow, start_from="old")
    assert optuna_trials("study")[0].user_attrs["params"] == old.best["params"]
    with pytest.raises(rarefind.InputError, match="no study in"):
        search(frame, study="other", start_from="nowhere")
    assert not Path("other").exists()
