import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score
from sklearn import metrics as sk

from helpers import calibrated_scores
from rarefind.decision.goal import Goal
from rarefind.decision.measures import Measures
from rarefind.decision.totals import whole_draws
from rarefind.decision.truth import Truth


def case(seed, classes, weighted):
    rng = np.random.default_rng(seed)
    y, p = calibrated_scores(rng, 300, rng.dirichlet(np.full(classes, 8)), gap=1)
    p = p.round(1) + 0.01  # Rounding forces ties.
    p /= p.sum(axis=1, keepdims=True)
    said = np.where(rng.random(300) < 0.6, y, rng.integers(classes - seed % 2, size=300))
    return y, p, said, rng.integers(0, 4, 300) * 0.7 if weighted else None


@pytest.mark.slow
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("seed", range(4))
def test_every_metric_equals_the_libraries(seed, classes, weighted):
    y, p, said, w = case(seed, classes, weighted)
    given, two = {"sample_weight": w}, classes == 2
    scores = p[:, 1] if two else p
    expected = {
        "accuracy": sk.accuracy_score(y, said, **given),
        "balanced_accuracy": sk.balanced_accuracy_score(y, said, **given),
        "gmean": geometric_mean_score(y, said, **given),
        "mcc": sk.matthews_corrcoef(y, said, **given),
        "roc_auc": sk.roc_auc_score(y, scores, multi_class="ovr", **given),
        "average_precision": sk.average_precision_score(y, scores, **given),
        "log_loss": sk.log_loss(y, p, **given),
        "brier": sk.brier_score_loss(y, scores, **given),
    }
    for suffix, average in {
        "": "binary" if two else "macro",
        "_macro": "macro",
        "_weighted": "weighted",
    }.items():
        how = given | {"average": average, "zero_division": 0}
        expected[f"precision{suffix}"] = sk.precision_score(y, said, **how)
        expected[f"recall{suffix}"] = sk.recall_score(y, said, **how)
        for beta in (0.5, 1, 2):
            expected[f"f{beta}{suffix}"] = sk.fbeta_score(y, said, beta=beta, **how)

    measures = Measures(Goal("f1", classes, 0), Truth(y, w), p, said)

    assert {name: float(measures.value(name)) for name in expected} == pytest.approx(expected)
    by_class = sk.precision_recall_fscore_support(y, said, zero_division=0, **given)
    for kind, values in zip(("precision", "recall", "f1"), by_class, strict=False):
        assert measures.per_class(kind) == pytest.approx(values)
    own = [sk.average_precision_score(y == k, p[:, k], **given) for k in range(classes)]
    assert measures.per_class("average_precision") == pytest.approx(own)


def test_a_class_with_no_rows_counts_in_a_macro_average_only_if_predicted():
    y, p = np.array([0, 0, 1, 1]), np.full((4, 4), 0.25)
    for said in (np.array([0, 0, 1, 0]), np.array([0, 2, 1, 0])):
        value = Measures(Goal("f1", 4, 0), Truth(y), p, said).value("f1")
        assert value == pytest.approx(sk.f1_score(y, said, average="macro"))


@pytest.mark.parametrize("name", ["f1", "mcc", "roc_auc", "average_precision", "log_loss"])
def test_a_bootstrap_draw_equals_repeating_rows(name):
    y, p, said, _ = case(0, 3, False)
    goal, draws = Goal("f1", 3, 0), whole_draws(Truth(y), 3, np.random.default_rng(0))

    drawn = Measures(goal, Truth(y), p, said, draws).value(name)

    for value, times in zip(drawn, draws.weights, strict=True):
        rows = np.repeat(np.arange(len(y)), times[draws.units].astype(int))
        assert value == pytest.approx(
            Measures(goal, Truth(y[rows]), p[rows], said[rows]).value(name)
        )
