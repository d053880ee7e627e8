"""The cost of an empty trial, logged to MLflow on SQLite, against Ray Tune with reused actors.

Both use two workers and Optuna's TPE, and log the same numbers of parameters and metrics. Each
runs a short and a long study in a new process; the cost is the difference per extra trial, which
leaves start-up out. A rarefind trial still runs its folds, tunes a threshold and stores scores.
"""

import logging
import multiprocessing
import os
import sqlite3
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

from common import finish, options, timed
from rarefind import offline
from rarefind.tracking.location import STORE_FOLDER, store_in

WORKERS, SHORT = 2, 20


def with_rarefind(folder, trials, folds, _):
    import rarefind

    X, y = np.random.default_rng(0).normal(size=(100, 1)), np.arange(100) % 4 == 0
    space = {"learners": {"empty": {"import": "stand_ins:Empty", "x": {"low": -1.0, "high": 1.0}}}}
    rarefind.search(
        *(X, y),
        **{"space": space, "trials": trials, "folds": folds, "pruning": False, "ensemble": False},
        **{"workers": WORKERS, "study": folder / "study", "progress": False},
        tracking_uri=store_in(folder),
    )


def with_tune(folder, trials, _, metrics):
    os.environ.update(offline.private_ray_home(folder))
    os.chdir(folder)
    import optuna
    import ray
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback
    from ray.tune.search.optuna import OptunaSearch

    def empty(config):
        return {f"m{i}": config["x"] for i in range(metrics)}

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # Tune runs faster without its own log files, and then warns about each one.
    logging.getLogger("ray.tune").setLevel(logging.ERROR)
    os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"
    ray.init("local", num_cpus=WORKERS, include_dashboard=False, log_to_driver=False)
    logger = MLflowLoggerCallback(store_in(folder), experiment_name="empty")
    tune.Tuner(
        empty,
        param_space={"x": tune.uniform(-1, 1), "resampler": "none", "learner": "empty"},
        tune_config=tune.TuneConfig(
            **{"metric": "m0", "mode": "max", "num_samples": trials, "reuse_actors": True},
            search_alg=OptunaSearch(),
            max_concurrent_trials=WORKERS,
        ),
        run_config=tune.RunConfig(storage_path=str(folder), callbacks=[logger], verbose=0),
    ).fit()
    ray.shutdown()


def measure(tool, trials, folds, metrics):
    """Seconds for a whole study, and the metrics that MLflow holds per trial."""
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory(dir="/tmp") as name, ProcessPoolExecutor(1, spawn) as pool:
        seconds, _ = pool.submit(timed, tool, Path(name), trials, folds, metrics).result()
        with closing(sqlite3.connect(Path(name, STORE_FOLDER, "mlflow.db"))) as store:
            (runs,) = store.execute(
                "SELECT COUNT(*) FROM runs WHERE status = 'FINISHED'"
            ).fetchone()
            (logged,) = store.execute("SELECT COUNT(*) FROM latest_metrics").fetchone()
    if runs < trials:
        raise SystemExit(f"{tool.__name__} logged only {runs} of {trials} trials")
    return seconds, logged // runs


def per_trial(tool, trials, folds, metrics=0):
    short, _ = measure(tool, SHORT, folds, metrics)
    long, logged = measure(tool, SHORT + trials, folds, metrics)
    return (long - short) / trials, logged


if __name__ == "__main__":
    args = options(__doc__, trials=400, folds=5)
    ours, logged = per_trial(with_rarefind, args.trials, args.folds)
    # Tune adds about 11 metrics of its own to those that a trial reports.
    theirs, theirs_logged = per_trial(with_tune, args.trials, args.folds, logged - 11)
    finish(
        args,
        speedup=theirs / ours,
        rarefind_ms=ours * 1000,
        tune_ms=theirs * 1000,
        metrics_per_trial={"rarefind": logged, "tune": theirs_logged},
    )
