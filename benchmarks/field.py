"""Average precision and F1 on test files, against AutoGluon and FLAML on the same cores.

Each run is a new process. A peer gets its whole budget for fitting, with its start-up on top;
rarefind's budget includes start-up, MLflow and export. Finished runs are kept in `--work`, so the
benchmark can stop and go on. For one core, run it under `taskset -c 0`.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import cpu_count
from sklearn.metrics import average_precision_score, f1_score

import field_tables
from common import DATA, finish, options, timed

PEERS = ("flaml", "autogluon")


def with_rarefind(contest, unlabelled, out, seconds):
    command = [sys.executable, "-m", "rarefind"]
    with tempfile.TemporaryDirectory() as scratch:
        study = f"{scratch}/study"
        flags = ["--target", contest.target, "--holdout", "0", "--time", seconds, *contest.flags]
        flags += ["--workers", "0"] if cpu_count() == 1 else []
        took = run(*command, "run", contest.folder / "train.parquet", "--study", study, *flags)
        test = contest.folder / "test.parquet" if contest.labels_arrive else unlabelled
        run(*command, "predict", study, test, "--out", out)
    return took


def with_peer(python, set_up, contest, unlabelled, out, seconds):
    job = {"target": contest.target, "positive": contest.positive}
    job |= {"seconds": int(seconds), "cores": cpu_count()}
    files = contest.folder / "train.parquet", unlabelled, out
    return run(python, Path(__file__).with_name("peers.py"), set_up, *files, json.dumps(job))


def run(*command):
    took, process = timed(subprocess.run, command, capture_output=True, text=True)
    if process.returncode:
        raise SystemExit(process.stderr[-2000:])
    return took


def scores(truth, answers, positive):
    """Of the rarer of two classes, or else the mean over classes."""
    classes = [positive] if positive else truth.unique()
    said = answers["prediction"].astype(str).to_numpy()
    precisions = [average_precision_score(truth == c, answers[f"proba_{c}"]) for c in classes]
    return {
        "average_precision": np.mean(precisions),
        "f1": f1_score(truth, said, labels=[positive] if positive else None, average="macro"),
    }


def measure(args, contest, entrant):
    (folder := Path(args.work, contest.name)).mkdir(parents=True, exist_ok=True)
    record, out = folder / f"{entrant}.json", folder / f"{entrant}.parquet"
    if not record.exists():
        set_up, _, seconds = entrant.partition("@")
        test, unlabelled = contest.read("test"), folder / "unlabelled.parquet"
        test.drop(columns=contest.target).to_parquet(unlabelled)
        if set_up == "rarefind":
            took = with_rarefind(contest, unlabelled, out, seconds)
        else:
            python = getattr(args, set_up.partition("_")[0])
            took = with_peer(python, set_up, contest, unlabelled, out, seconds)
        rows = contest.is_scored(test)
        truth = test[contest.target][rows].astype(str)
        found = scores(truth, pd.read_parquet(out)[rows], contest.positive)
        record.write_text(json.dumps(found | {"seconds": took}))
    return json.loads(record.read_text())


def rows(args):
    for contest in getattr(field_tables, args.tables)(Path(args.data), Path(args.work)):
        if not args.only or contest.name in args.only.split(","):
            for entrant in args.entrants.split(","):
                row = {"table": contest.name, "kind": contest.kind, "entrant": entrant}
                row |= measure(args, contest, entrant)
                print(row, file=sys.stderr, flush=True)
                yield row


if __name__ == "__main__":
    args = options(
        __doc__,
        **{"data": str(DATA), "tables": "realistic", "work": "field-runs", "only": ""},
        **dict.fromkeys(PEERS, sys.executable),
        entrants="autogluon_default@60,autogluon_best@60,rarefind@60",
    )
    results = pd.DataFrame(rows(args))
    table = results.pivot_table(["average_precision", "f1"], ["kind", "table"], "entrant")
    print(table.round(3).to_string(), file=sys.stderr)
    means = {"all": table.mean()} | dict(table.groupby("kind").mean().iterrows())
    finish(
        args,
        **{kind: mean.round(4).unstack().to_dict() for kind, mean in means.items()},
        longest_seconds=results.groupby("entrant")["seconds"].max().round(1).to_dict(),
    )
