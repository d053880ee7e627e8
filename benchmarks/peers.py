"""Fit FLAML or AutoGluon on one split. `field.py` runs this with the peer's own Python."""

import json
import sys
import tempfile
from functools import partial

import pandas as pd

MOST_ROWS_BAGGED = 20_000


def with_flaml(train, test, target, positive, seconds, cores):
    from flaml import AutoML

    labels = train.pop(target)
    names = [labels[labels != positive].iloc[0], positive] if positive else sorted(set(labels))
    model = AutoML()
    model.fit(
        train,
        labels.map(names.index),
        task="classification",
        metric="macro_f1" if positive is None else "f1",
        **{"time_budget": seconds, "n_jobs": cores, "seed": 0, "verbose": 0},
    )
    said = [names[at] for at in model.predict(test)]
    return said, pd.DataFrame(model.predict_proba(test), columns=names)


def with_autogluon(train, test, target, positive, seconds, cores, *, preset):
    from autogluon.tabular import TabularPredictor

    metric = "f1_macro" if positive is None else "f1"
    if preset and positive is not None:
        metric = "log_loss"  # It is steadier, and the threshold is tuned for F1 afterwards.
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(
            target,
            eval_metric=metric,
            learner_kwargs={"label_count_threshold": 2},  # By default it drops small classes.
            **{"positive_class": positive, "path": f"{folder}/model", "verbosity": 0},
        ).fit(
            train,
            presets=preset,
            num_bag_folds=5 if preset or len(train) < MOST_ROWS_BAGGED else 0,
            # Stacking and its trial run would take most of a minute's budget.
            **{"num_stack_levels": 0, "dynamic_stacking": False},
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
            **{"time_limit": seconds, "num_cpus": cores},
        )
        if positive is not None:
            predictor.set_decision_threshold(predictor.calibrate_decision_threshold(metric="f1"))
        return predictor.predict(test), predictor.predict_proba(test)


SET_UPS = {
    "flaml": with_flaml,
    "autogluon_default": partial(with_autogluon, preset=None),
    "autogluon_best": partial(with_autogluon, preset="best_v150"),
}

if __name__ == "__main__":
    set_up, train_file, test_file, out, job = *sys.argv[1:5], json.loads(sys.argv[5])
    train = pd.read_parquet(train_file).astype({job["target"]: str})
    said, probabilities = SET_UPS[set_up](train, pd.read_parquet(test_file), **job)
    probabilities.add_prefix("proba_").assign(prediction=list(said)).to_parquet(out)
