"""One grid of resamplers by XGBoost settings, against Ray Tune with an imbalanced-learn pipeline.

Both run the same five folds on two workers, with start-up, and log every trial to MLflow on SQLite.
Tune reuses its actors and gets the table through the object store. rarefind also delivers a model
and a report. The scores are F1 at the learner's own threshold, over all out-of-fold rows.
"""

import logging
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from common import DATA, finish, options, timed

WORKERS = 2
TABLES = {"phishing/phishing-websites.arff": "Result", "defects/jm1.arff": "defects"}
RESAMPLERS = ("none", "random_under", "smote", "smote_tomek", "smote_enn")
XGBOOST = {"n_estimators": [50, 100, 200], "max_depth": [3, 6], "learning_rate": [0.1, 0.3]}


def with_rarefind(folder, X, y, _):
    import rarefind

    space = {"grid": True, "resamplers": {name: {} for name in RESAMPLERS}}
    result = rarefind.search(
        *(X, y),
        space=space | {"learners": {"xgboost": XGBOOST}},
        **{"folds": 5, "holdout": 0, "rule": "plain", "ensemble": False, "positive": 1},
        **{"workers": WORKERS, "study": folder / "study", "progress": False},
    )
    keys = ["resampler", *(f"learner.{name}" for name in XGBOOST)]
    return {tuple(row[keys]): row["cv_f1"] for _, row in result.trials_frame().iterrows()}


def cross_validated(config, X, y, folds):
    from imblearn import combine, over_sampling, pipeline, under_sampling
    from sklearn import impute, metrics, model_selection, preprocessing
    from threadpoolctl import threadpool_limits
    from xgboost import XGBClassifier

    sampler = {
        "random_under": under_sampling.RandomUnderSampler,
        "smote": over_sampling.SMOTE,
        "smote_tomek": combine.SMOTETomek,
        "smote_enn": combine.SMOTEENN,
    }.get(config["resampler"])
    model = pipeline.make_pipeline(
        impute.SimpleImputer(strategy="median"),
        preprocessing.StandardScaler(),
        sampler and sampler(random_state=0),
        XGBClassifier(n_jobs=1, **{name: config[name] for name in XGBOOST}),
    )
    with threadpool_limits(1):
        return {"f1": metrics.f1_score(y, model_selection.cross_val_predict(model, X, y, cv=folds))}


def with_tune(folder, X, y, folds):
    from rarefind import offline

    os.environ.update(offline.private_ray_home(folder), TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1")
    os.chdir(folder)
    import ray
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback

    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])  # Workers cannot import it.
    logging.getLogger("ray.tune").setLevel(logging.ERROR)
    ray.init("local", num_cpus=WORKERS, include_dashboard=False, log_to_driver=False)
    logger = MLflowLoggerCallback(f"sqlite:///{folder}/mlflow.db", experiment_name="grid")
    grid = {"resampler": RESAMPLERS} | XGBOOST
    results = tune.Tuner(
        tune.with_parameters(cross_validated, X=X, y=y, folds=folds),
        param_space={name: tune.grid_search(list(values)) for name, values in grid.items()},
        tune_config=tune.TuneConfig(reuse_actors=True),
        run_config=tune.RunConfig(storage_path=str(folder), callbacks=[logger], verbose=0),
    ).fit()
    ray.shutdown()
    return {tuple(each.config[name] for name in grid): each.metrics["f1"] for each in results}


def measure(tool, *data):
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory(dir="/tmp") as name, ProcessPoolExecutor(1, spawn) as pool:
        return pool.submit(timed, tool, Path(name), *data).result()


def compared(file, target):
    from rarefind.study.plan import plan_study

    table = plan_study(file, None, {"target": target}).table
    X, y = table.values, (table.labels == table.counts.argmin()).astype(int)
    splits = plan_study(X, y, {"folds": 5, "holdout": 0}).splits
    folds = [(splits.train(fold), splits.validation(fold)) for fold in range(5)]
    (ours, own), (theirs, other) = (measure(t, X, y, folds) for t in (with_rarefind, with_tune))
    gaps = np.array([own[key] - other[key] for key in other])
    scores = {"mean_f1_gap": gaps.mean(), "largest_f1_gap": np.abs(gaps).max()}
    return {"rarefind_seconds": ours, "tune_seconds": theirs, "trials": len(gaps)} | scores


if __name__ == "__main__":
    args = options(__doc__, data=str(DATA))
    found = {Path(name).stem: compared(Path(args.data, name), at) for name, at in TABLES.items()}
    ours, theirs = (
        sum(each[f"{tool}_seconds"] for each in found.values()) for tool in ("rarefind", "tune")
    )
    finish(args, speedup=theirs / ours, **found)
