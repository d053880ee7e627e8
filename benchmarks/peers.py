"""Fit FLAML or AutoGluon on one split. `field.py` runs this with the peer's own Python."""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd


def with_flaml(train, test, seconds, cores, positive):
    from flaml import AutoML

    labels = train.pop("label")
    model = AutoML()
    model.fit(
        train,
        labels if positive is None else (labels == positive).astype(int),
        task="classification",
        metric="macro_f1" if positive is None else "f1",
        **{"time_budget": seconds, "n_jobs": cores, "seed": 0, "verbose": 0},
    )
    if positive is None:
        return model.predict(test)
    return [
        positive if said else labels[labels != positive].iloc[0] for said in model.predict(test)
    ]


def with_autogluon(train, test, seconds, cores, positive):
    from autogluon.tabular import TabularPredictor

    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(
            "label",
            eval_metric="f1_macro" if positive is None else "f1",
            learner_kwargs={"label_count_threshold": 2},  # By default it drops small classes.
            **{"positive_class": positive, "path": f"{folder}/model", "verbosity": 0},
        ).fit(
            train,
            presets="best_quality",
            # Stacking and its trial run would take most of a minute's budget.
            **{"num_bag_folds": 5, "num_stack_levels": 0, "dynamic_stacking": False},
            calibrate_decision_threshold=positive is not None,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
            **{"time_limit": seconds, "num_cpus": cores},
        )
        return predictor.predict(test)


if __name__ == "__main__":
    tool, folder, out, job = sys.argv[1], Path(sys.argv[2]), sys.argv[3], json.loads(sys.argv[4])
    fit = {"flaml": with_flaml, "autogluon": with_autogluon}[tool]
    train, test = (pd.read_parquet(folder / f"{part}.parquet") for part in ("train", "test"))
    predictions = fit(train, test.drop(columns="label"), **job)
    pd.DataFrame({"prediction": list(predictions)}).to_parquet(out)
