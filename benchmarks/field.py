"""Held-out F1 against FLAML and AutoGluon, on the same cores and the same outer splits.

Each run is a new process. A peer gets its whole budget for fitting, with its start-up on top;
rarefind's budget includes start-up, MLflow and export. Finished runs are kept in `--work`, so the
benchmark can stop and go on. Every second table is one that the defaults were tuned on.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import cpu_count
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedGroupKFold

from common import DATA, finish, options, tables, timed
from rarefind.config.settings import DataSettings
from rarefind.data.sources import read_raw
from rarefind.data.table import build_table

PEERS = ("flaml", "autogluon")
RARE_SHARE = 0.1


def typed(file, target):
    """The table with numbers as numbers and categories as text, so that all tools read it alike."""
    table, _ = build_table(read_raw(file), DataSettings(target=target))
    frame = pd.DataFrame(table.values).add_prefix("x")
    for name, column in zip(frame, table.columns, strict=True):
        if column.kind == "category":
            frame[name] = frame[name].map(lambda code: f"level {code}")
    return frame.assign(label=[f"class {label}" for label in table.labels])


def outer_split(frame, number):
    """A third of the rows for testing, with identical rows on one side."""
    twins = pd.util.hash_pandas_object(frame.drop(columns="label"), index=False)
    folds = StratifiedGroupKFold(3, shuffle=True, random_state=number // 3)
    train, test = list(folds.split(frame, frame["label"], twins))[number % 3]
    return frame.iloc[train].reset_index(drop=True), frame.iloc[test].reset_index(drop=True)


def with_rarefind(folder, out, seconds, positive):
    command = [sys.executable, "-m", "rarefind"]
    with tempfile.TemporaryDirectory() as scratch:
        study = f"{scratch}/study"
        flags = ["--target", "label", "--holdout", "0", "--time", str(seconds), "--study", study]
        flags += ["--positive", positive] if positive else []
        took = run(*command, "run", folder / "train.parquet", *flags)
        run(*command, "predict", study, folder / "test.parquet", "--out", out)
    return took


def run(*command):
    took, process = timed(subprocess.run, command, capture_output=True, text=True)
    if process.returncode:
        raise SystemExit(process.stderr[-2000:])
    return took


def measure(args, folder, entrant, truth, positive):
    tool, _, seconds = entrant.partition("@")
    record, out = folder / f"{entrant}.json", folder / f"{entrant}.parquet"
    if not record.exists():
        if tool in PEERS:
            job = {"seconds": int(seconds), "cores": cpu_count(), "positive": positive}
            script = Path(__file__).with_name("peers.py")
            took = run(getattr(args, tool), script, tool, folder, out, json.dumps(job))
        else:
            took = with_rarefind(folder, out, seconds, positive)
        said = pd.read_parquet(out)["prediction"]
        how = {"pos_label": positive} if positive else {"average": "macro"}
        record.write_text(json.dumps({"f1": f1_score(truth, said, **how), "seconds": took}))
    return json.loads(record.read_text())


def rows(args):
    wanted = args.only.split(",") if args.only else None
    for index, (file, target) in enumerate(tables(Path(args.data))):
        if wanted and file.stem not in wanted:
            continue
        frame = typed(file, target)
        shares = frame["label"].value_counts(normalize=True)
        positive = shares.index[-1] if len(shares) == 2 else None
        about = {"table": file.stem, "tuned": index % 2 == 0, "rare": shares.min() < RARE_SHARE}
        for number in range(args.splits):
            (folder := Path(args.work, f"{file.stem}-{number}")).mkdir(parents=True, exist_ok=True)
            train, test = outer_split(frame, number)
            train.to_parquet(folder / "train.parquet")
            test.to_parquet(folder / "test.parquet")
            for entrant in args.entrants.split(","):
                row = about | {"entrant": entrant}
                row |= measure(args, folder, entrant, test["label"], positive)
                print(row, file=sys.stderr, flush=True)
                yield row


if __name__ == "__main__":
    args = options(
        __doc__,
        **{"data": str(DATA), "work": "field-runs", "only": "", "splits": 1},
        **dict.fromkeys(PEERS, sys.executable),
        entrants="flaml@60,autogluon@60,rarefind@60,rarefind@15",
    )
    results = pd.DataFrame(rows(args))
    scores = results.pivot_table("f1", ["tuned", "rare", "table"], "entrant")
    print(scores.round(3).to_string(), file=sys.stderr)
    tuned, rare = (scores.index.get_level_values(key).to_numpy() for key in ("tuned", "rare"))
    groups = {"all": np.ones_like(rare), "rare": rare, "tuned_on": tuned, "kept_apart": ~tuned}
    finish(
        args,
        **{name: scores[mine].mean().round(4).to_dict() for name, mine in groups.items()},
        longest_seconds=results.groupby("entrant")["seconds"].max().round(1).to_dict(),
    )
