import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from rarefind import InputError, RarefindClassifier

pytestmark = pytest.mark.slow

QUICK = {"space": {"learners": {"discriminant": {}}}, "workers": 0, "folds": 2, "holdout": 0}


@pytest.mark.filterwarnings("ignore")
def test_the_classifier_passes_the_checks_of_scikit_learn():
    """With the plain rule, since one check wants the likeliest class from `predict`."""
    why = "Repeating a row changes the folds, as it does for scikit-learn's own CV estimators."
    unmet = {f"check_sample_weight_equivalence_on_{kind}_data": why for kind in ("dense", "sparse")}
    classifier = RarefindClassifier(rule="plain", **QUICK)
    results = check_estimator(classifier, expected_failed_checks=unmet)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("names", [["sample_weight", "target"], ["target", "target_"]])
def test_features_may_have_the_names_that_it_gives_to_weights_and_labels(names):
    rng, y = np.random.default_rng(0), np.arange(200) % 5 == 0
    X, weights = rng.normal(size=(200, 2)) + y[:, None], rng.uniform(1, 3, 200)
    frames = [pd.DataFrame(X, columns=columns) for columns in (names, ["a", "b"])]
    found = [RarefindClassifier(**QUICK).fit(f, y, weights).predict_proba(f) for f in frames]
    assert found[0] == pytest.approx(found[1])


def test_weights_given_twice_are_refused():
    X, y = pd.DataFrame({"a": range(40), "w": 1.0}), np.arange(40) % 2
    with pytest.raises(InputError, match="not both"):
        RarefindClassifier(weight="w", **QUICK).fit(X, y, np.ones(40))
