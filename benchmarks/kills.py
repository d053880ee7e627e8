"""Kill the driver at random moments, and check that the study ends whole.

Each call extends the study a little, so that kills also fall in the export and the MLflow writes.
"""

import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import psutil

from common import finish, options
from rarefind.record.journal import Journal


def finished(study):
    file = study / "journal.log"
    return file.read_bytes().split(b"\n")[1:-1] if file.exists() else []


def left_running(mark):
    everyone = psutil.process_iter(["environ"])
    return [p for p in everyone if (p.info["environ"] or {}).get("KILLS_MARK") == mark]


if __name__ == "__main__":
    args = options(__doc__, kills=50, workers=1, seed=0)
    rng, moments, kept = random.Random(args.seed), Counter(), []
    with tempfile.TemporaryDirectory() as folder:
        study, env = Path(folder, "study"), os.environ | {"KILLS_MARK": folder}
        command = [sys.executable, "-m", "rarefind", "run", "example:digits", "--space", "fast"]
        command += ["--study", str(study), "--workers", str(args.workers), "--folds", "2", "--json"]
        while moments.total() < args.kills:
            target = len(kept) + 3
            process = subprocess.Popen(
                [*command, "--trials", str(target)],
                env=env,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            awaited = len(kept) + rng.choice([0, 1, 2, 3, 3, 3])
            while len(finished(study)) < awaited and process.poll() is None:
                time.sleep(0.01)
            time.sleep(rng.uniform(0, 4 if awaited == len(kept) else 1.5))
            if process.poll() is None:
                process.kill()
                now = len(finished(study))
                moments[
                    "start" if now == len(kept) else "search" if now < target else "export"
                ] += 1
            process.wait()
            if finished(study)[: len(kept)] != kept:
                raise SystemExit("A finished trial was lost.")
            kept = finished(study)
        target = len(kept) + 3
        last = [*command, "--trials", str(target)]
        summary = json.loads(subprocess.run(last, env=env, capture_output=True, check=True).stdout)
        proposals = sorted(trial.proposal for trial in Journal(study / "journal.log").trials())
        with closing(sqlite3.connect(summary["mlflow"]["tracking_uri"].partition("///")[2])) as db:
            runs = Counter(status for (status,) in db.execute("SELECT status FROM runs"))
        whole = proposals == list(range(target)) and runs.total() == target + 1
        whole = whole and not runs["RUNNING"] and not left_running(folder)
    finish(args, whole=whole, kills=dict(moments), trials=target, mlflow_runs=dict(runs))
    sys.exit(not whole)
