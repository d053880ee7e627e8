"""Seconds for each command on a small and a large table, slowest first.

`command` is a new process, and `call` the same work from a Python that has done it before, so the
difference is start-up. `run`, `resume` and `batch` each do one trial.
"""

import contextlib
import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import rarefind
from common import DATA, FRAUD, finish, options, timed


def command(*arguments):
    line = [sys.executable, "-m", "rarefind", *map(str, arguments)]
    return timed(subprocess.run, line, check=True, capture_output=True)[0]


def call(function, *args, **kwargs):
    return timed(function, *args, **kwargs)[0]


def ways(data, target):
    """For each piece of work: its command, and its call. Studies are in the current folder."""
    table, names = (data, "--target", target), map("new-{}".format, itertools.count())
    trials, quiet = itertools.count(2), {"progress": False}
    jobs = {"data": data, "target": target, "trials": 1}
    Path("study.yaml").write_text(json.dumps(jobs))
    Path("batch.yaml").write_text(json.dumps(jobs | {"data": [data]}))
    rarefind.search(data, target=target, trials=1, study="short", **quiet)
    return {
        "--help": (lambda: command("--help"), None),
        "spaces": (lambda: command("spaces"), None),
        "inspect": (
            lambda: command("inspect", *table),
            lambda: call(rarefind.inspect, data, target=target),
        ),
        "run": (
            lambda: command("run", *table, "--trials", 1, "--study", next(names)),
            lambda: call(rarefind.search, "study.yaml", study=next(names), **quiet),
        ),
        "resume": (
            lambda: command("resume", "short", "--trials", next(trials)),
            lambda: call(rarefind.resume, "short", trials=next(trials), **quiet),
        ),
        "batch": (
            lambda: command("batch", "batch.yaml", "--out", next(names)),
            lambda: call(rarefind.batch, "batch.yaml", out=next(names), **quiet),
        ),
        "status": (lambda: command("status", "study"), lambda: call(rarefind.status, "study")),
        "predict": (
            lambda: command("predict", "study", data, "--out", "out.parquet"),
            lambda: call(lambda: rarefind.load("study").predict_frame(data)),
        ),
        "predict --reasons": (
            lambda: command("predict", "study", data, "--reasons", 3, "--out", "out.parquet"),
            lambda: call(lambda: rarefind.load("study").predict_frame(data, reasons=3)),
        ),
        "evaluate": (
            lambda: command("evaluate", "study", data, "--out", next(names)),
            lambda: call(rarefind.evaluate, "study", data, out=next(names)),
        ),
        "decide": (
            lambda: command("decide", "study", "--min-recall", 0.7),
            lambda: call(rarefind.decide, "study", min_recall=0.6),
        ),
        "report": (
            lambda: command("report", "study"),
            lambda: call(rarefind.write_report, "study"),
        ),
        "sync": (lambda: command("sync", "study"), lambda: call(rarefind.sync, "study")),
        "compare": (
            lambda: command("compare", "study", "short", "--out", next(names)),
            lambda: call(rarefind.compare, "study", "short", out=next(names)),
        ),
        "launch": (
            lambda: command("launch", "slurm", "study.yaml", "--out", next(names)),
            lambda: call(rarefind.launch, "slurm", "study.yaml", out=next(names)),
        ),
    }


def measured(data, target, budget):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        rarefind.search(data, target=target, time=budget, study="study", progress=False)
        found = {}
        for name, (in_a_shell, in_python) in ways(data, target).items():
            found[name] = {"command": round(in_a_shell(), 2)}
            if in_python:
                found[name]["call"] = round(min(in_python(), in_python()), 2)
    return dict(sorted(found.items(), key=lambda item: -item[1]["command"]))


if __name__ == "__main__":
    args = options(
        __doc__,
        **{"small": str(DATA / "defects" / "kc1.arff"), "small_target": "defects"},
        **{"large": str(FRAUD), "large_target": "Class", "time": "20s"},
    )
    finish(
        args,
        small=measured(str(Path(args.small).resolve()), args.small_target, args.time),
        large=measured(str(Path(args.large).resolve()), args.large_target, args.time),
    )
