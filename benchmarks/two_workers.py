"""Trials per second on two workers against one, with XGBoost fits of about a second."""

import tempfile

from sklearn.datasets import make_classification

import rarefind
from common import finish, options
from rarefind.record.journal import Journal


def per_second(workers, trials):
    """From the first trial's end to the last one's, which leaves start-up and export out."""
    X, y = make_classification(12_000, 30, n_informative=12, weights=[0.95], random_state=0)
    fits = {"n_estimators": 400, "max_depth": 6, "learning_rate": {"low": 0.02, "high": 0.025}}
    with tempfile.TemporaryDirectory() as folder:
        settings = {"space": {"learners": {"xgboost": fits}}, "pruning": False, "progress": False}
        rarefind.search(X, y, trials=trials + 1, workers=workers, study=f"{folder}/s", **settings)
        done = Journal(f"{folder}/s/journal.log").trials()
    fit = sum(trial.seconds["fit"] for trial in done) / sum(len(trial.glances) for trial in done)
    return trials / (done[-1].ended - done[0].ended), fit


if __name__ == "__main__":
    args = options(__doc__, trials=8)
    (one, fit), (two, fit_on_two) = (per_second(workers, args.trials) for workers in (1, 2))
    finish(args, speedup=two / one, one=one, two=two, fit_seconds=[fit, fit_on_two])
