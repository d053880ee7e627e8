"""Boosted one-vs-one at 20 accuracy thresholds: one sweep against 20 separate fits."""

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.tree import DecisionTreeClassifier

from common import finish, options, timed
from rarefind import BoostedOneVsOneClassifier

if __name__ == "__main__":
    args = options(__doc__, thresholds=20)
    X, y = load_digits(return_X_y=True)
    thresholds = np.linspace(0.6, 0.99, args.thresholds)
    model = BoostedOneVsOneClassifier(DecisionTreeClassifier(), random_state=0)
    clone(model).fit(X[:100], y[:100])  # Warm-up.
    sweep, swept = timed(model.fit_thresholds, X[::2], y[::2], thresholds)
    separate, alone = timed(
        lambda: [
            clone(model).set_params(accuracy_threshold=t).fit(X[::2], y[::2]) for t in thresholds
        ]
    )
    same = all(
        (a.predict_proba(X[1::2]) == b.predict_proba(X[1::2])).all()
        for a, b in zip(swept, alone, strict=True)
    )
    finish(args, speedup=separate / sweep, sweep_s=sweep, separate_s=separate, identical=same)
