"""The time to score one row, against AutoGluon and XGBoost, and what `--max-latency` gives up.

Each plain realistic table gets a default study and an AutoGluon predictor with the same budget,
kept in `--work`. rarefind is given a dict of raw values. AutoGluon, bagged five times and held in
memory, is given a ready one-row DataFrame, and one 200-tree XGBoost a ready array. Times are
medians over the first test rows. Ratios are geometric means over the tables.
"""

import json
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

ROWS_TIMED = 200


def median_seconds(predict, rows):
    seconds = []
    for row in rows:
        started = time.perf_counter()
        predict(row)
        seconds.append(time.perf_counter() - started)
    return float(np.median(seconds))


def autogluon_seconds(folder, target, seconds, work):
    """It runs under AutoGluon's own Python."""
    from autogluon.tabular import TabularPredictor

    if Path(work).exists():
        predictor = TabularPredictor.load(work)
    else:
        predictor = TabularPredictor(target, eval_metric="log_loss", path=work, verbosity=0).fit(
            pd.read_parquet(f"{folder}/train.parquet"),
            **{"num_bag_folds": 5, "num_stack_levels": 0, "time_limit": int(seconds)},
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
    predictor.persist()
    test = pd.read_parquet(f"{folder}/test.parquet").drop(columns=target)
    return median_seconds(predictor.predict_proba, [test.iloc[[at]] for at in range(ROWS_TIMED)])


def xgboost_seconds(contest):
    import xgboost

    train = contest.read("train")
    labels = pd.factorize(train.pop(contest.target))[0]
    words = train.select_dtypes(exclude="number")
    X = train.assign(**{name: pd.factorize(words[name])[0] for name in words}).to_numpy("f4")
    booster = xgboost.XGBClassifier(n_estimators=200, n_jobs=1).fit(X, labels).get_booster()
    return median_seconds(booster.inplace_predict, X[:ROWS_TIMED, None].copy())


def measured(model, contest, rows):
    test = contest.read("test")
    truth, answers = test.pop(contest.target).astype(str), model.predict_frame(test)
    many = test.sample(rows, replace=True, random_state=0)
    return {
        "ms": 1e3 * median_seconds(model.predict_one, test.head(ROWS_TIMED).to_dict("records")),
        "bulk_seconds": timed(model.predict, many)[0],
        **scores(truth, answers, contest.positive),
    }


def contested(args, contest):
    if not (study := Path(args.work, contest.name)).exists():
        flags = ["--target", contest.target, "--holdout", "0", "--time", str(args.seconds)]
        command = ["run", contest.folder / "train.parquet", "--study", study, *flags]
        run(sys.executable, "-m", "rarefind", *command, *contest.flags, "--tracking-uri", "none")
    row = {"table": contest.name, "xgboost_ms": 1e3 * xgboost_seconds(contest)}
    for name, limit in (("full", "none"), ("quick", args.limit)):
        trials = len(rarefind.status(study).trials_frame())
        result = rarefind.resume(study, trials=trials, max_latency=limit, workers=0, progress=False)
        row |= {f"{name}_{k}": v for k, v in measured(result.model, contest, args.rows).items()}
    if args.autogluon:
        job = json.dumps([str(contest.folder), contest.target, args.seconds, f"{study}-autogluon"])
        printed = subprocess.check_output([args.autogluon, __file__, "autogluon", job], text=True)
        row["autogluon_ms"] = 1e3 * float(printed.split()[-1])
    members = [member["title"] for member in result["model"]["members"]]
    print(row, members, file=sys.stderr, flush=True)
    return row


def ratio(first, second):
    return float(np.exp(np.log(first / second).mean()))


if __name__ == "__main__":
    if sys.argv[1:2] == ["autogluon"]:
        print(autogluon_seconds(*json.loads(sys.argv[2])))
        sys.exit()
    import field_tables
    import rarefind
    from common import DATA, finish, options, timed
    from field import run, scores

    warnings.filterwarnings("ignore", module="rarefind")
    args = options(
        __doc__,
        **{"data": str(DATA), "work": "one-row-runs", "only": "", "autogluon": ""},
        **{"seconds": 60, "limit": "0.5ms", "rows": 1_000_000},
    )
    contests = [c for c in field_tables.realistic(Path(args.data), None) if c.kind == "table"]
    chosen = [c for c in contests if not args.only or c.name in args.only.split(",")]
    found = pd.DataFrame(contested(args, contest) for contest in chosen).set_index("table")
    print(found.round(3).to_string(), file=sys.stderr)
    finish(
        args,
        speedup=ratio(found["autogluon_ms"], found["full_ms"]) if args.autogluon else None,
        times_xgboost=ratio(found["quick_ms"], found["xgboost_ms"]),
        average_precision_lost=float(
            (found["full_average_precision"] - found["quick_average_precision"]).mean()
        ),
        bulk_speedup=ratio(found["full_bulk_seconds"], found["quick_bulk_seconds"]),
        **found.filter(like="_ms").median().to_dict(),
    )
