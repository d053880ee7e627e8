"""The statistics behind `evaluate`, against answers worked out in other ways."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn.linear_model import LogisticRegression

from false_drift import share_named
from helpers import calibrated_scores
from rarefind.data.columns import UNSEEN, CategoryColumn, DateColumn, NumberColumn
from rarefind.decision.goal import Goal
from rarefind.decision.intervals import paired_intervals
from rarefind.decision.limits import Limit
from rarefind.decision.measures import Measures
from rarefind.decision.truth import Truth
from rarefind.monitoring.bands import Subgroups, subgroups_of
from rarefind.monitoring.calibration import check_calibration, net_benefit
from rarefind.monitoring.drift import Rows, column_drift
from rarefind.monitoring.overlap import recognise, row_keys
from rarefind.monitoring.rates import Rate
from rarefind.monitoring.scores import check_limit
from rarefind.monitoring.subgroups import judge_subgroups

GOAL = Goal("f1", classes=2, common=0)


def measured(labels, chances, cut=0.5, **truth):
    probabilities = np.column_stack([1 - chances, chances])
    return Measures(GOAL, Truth(labels, **truth), probabilities, (chances >= cut).astype(int))


def simulated(rng, rows):
    labels, probabilities = calibrated_scores(rng, rows, [0.85, 0.15])
    return labels, probabilities[:, 1]


def test_rates_are_tested_and_bounded_exactly():
    exact = stats.binomtest(3, 40).proportion_ci()
    assert Rate(3 / 40, 40).interval() == pytest.approx(
        {"value": 0.075, "low": exact.low, "high": exact.high}
    )
    fisher = stats.fisher_exact([[9, 31], [5, 95]], alternative="greater").pvalue
    assert Rate(9 / 40, 40).chance_if_equal(Rate(0.05, 100)) == pytest.approx(fisher)


def test_calibration_is_a_weighted_logistic_regression():
    rng = np.random.default_rng(0)
    labels, chances = simulated(rng, 3000)
    log_odds, weights = 2 * special.logit(chances) + 1, rng.integers(1, 4, 3000).astype(float)

    found = check_calibration(measured(labels, special.expit(log_odds), weights=weights), "ab")

    fit = LogisticRegression(C=np.inf, tol=1e-9).fit(log_odds[:, None], labels, weights)
    intercept = optimize.brentq(lambda b: weights @ (special.expit(log_odds + b) - labels), -9, 9)
    assert list(found) == ["b"]
    assert found["b"]["slope"]["value"] == pytest.approx(fit.coef_[0, 0], abs=1e-5)
    assert found["b"]["intercept"]["value"] == pytest.approx(intercept, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("copies", [1, 8])
def test_calibration_intervals_cover_the_truth_even_in_groups(copies):
    rng, covered = np.random.default_rng(1), []
    for _ in range(150):
        labels, chances = (part.repeat(copies) for part in simulated(rng, 500))
        groups = np.arange(500).repeat(copies) if copies > 1 else None
        check = check_calibration(measured(labels, chances, groups=groups), "ab")["b"]
        slope, intercept = check["slope"], check["intercept"]
        covered.append((slope["low"] < 1 < slope["high"], intercept["low"] < 0 < intercept["high"]))
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.045)


def test_a_perfect_ranking_has_no_slope():
    check = check_calibration(measured(np.array([0, 0, 1]), np.array([0.0, 0.4, 1.0])), "ab")
    assert check["b"]["slope"] is None


def test_net_benefit_is_counted_as_defined():
    labels, chances = simulated(np.random.default_rng(0), 400)
    chances, cuts = chances.round(1), np.array([0, 0.1, 0.3, 0.8])
    by_model, by_all = net_benefit(measured(labels, chances), cuts)
    worth = [np.where(labels, 1, -cut / (1 - cut)) for cut in cuts]
    assert by_all == pytest.approx(np.mean(worth, axis=1))
    assert by_model == pytest.approx(np.mean(worth * (chances >= cuts[:, None]), axis=1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("training", "new", "group"), [(100, 1, 1), (100, 3000, 1), (2000, 30, 1), (1000, 1000, 50)]
)
def test_fresh_rows_show_no_drift(training, new, group):
    assert share_named(40, training, new, group) <= 0.05


@pytest.mark.parametrize(
    ("rows", "change", "where"),
    [
        (200_000, lambda x: x + 0.05, None),
        (100, lambda x: x + 1, "above"),
        (2000, lambda x: x * 2, ""),
        (2000, lambda x: np.where(np.arange(len(x)) % 10, x, np.nan), "missing"),
        (2000, lambda x: np.where(np.arange(len(x)) % 20, x, 999), "above"),
    ],
)
def test_a_number_has_moved_when_the_change_is_large(rows, change, where):
    rng = np.random.default_rng(0)
    before, after = rng.normal(size=(20_000, 2)), rng.normal(size=(rows, 2))
    after[:, 1] = change(after[:, 1])
    found = column_drift([NumberColumn("still"), NumberColumn("x")], Rows(before), Rows(after))
    assert [column["column"] for column in found if column["moved"]] == (
        [] if where is None else ["x"]
    )
    assert found[0]["where"].startswith(where or "")


@pytest.mark.parametrize(
    ("level", "where"), [(1, "'b'"), (UNSEEN, "at levels not seen in training")]
)
def test_a_category_has_the_psi_of_the_textbook(level, where):
    before = np.repeat([0.0, 1.0], [800, 200])
    after = np.repeat([0.0, 1.0, level], [500, 200, 300])
    (found,) = column_drift(
        [CategoryColumn("c", ["a", "b"])], Rows(before[:, None]), Rows(after[:, None])
    )
    assert (found["moved"], found["where"]) == (True, where)
    if level == 1:
        assert found["psi"] == pytest.approx(0.3 * np.log(0.8 / 0.5) + 0.3 * np.log(0.5 / 0.2))
        assert (found["before"], found["after"]) == (0.2, 0.5)


@pytest.mark.parametrize(
    ("column", "values", "expected"),
    [
        (NumberColumn("n"), [2, 1, 2.5, np.nan], {"1": 1, "2": 1, "2.5": 1, "(missing)": 1}),
        (NumberColumn("n"), range(100), {f"{k} to {k + 19}": 20 for k in range(0, 100, 20)}),
        (
            NumberColumn("n"),
            [0] * 900 + [*range(1, 101)],
            {"0": 900} | {f"{k} to {k + 24}": 25 for k in range(1, 100, 25)},
        ),
        (NumberColumn("n"), [1.00001, 1.00002], {"1.00001": 1, "1.00002": 1}),
        (DateColumn("d"), [0, 31], {"1970-01-01": 1, "1970-02-01": 1}),
    ],
)
def test_numbers_are_banded(column, values, expected):
    found = subgroups_of(column, np.array(values, float))
    codes, sizes = np.unique(found.codes, return_counts=True)
    assert {found.names[code]: size for code, size in zip(codes, sizes, strict=True)} == expected


def test_only_the_subgroup_that_is_served_worse_is_named():
    rng = np.random.default_rng(0)
    labels, chances = simulated(rng, 6000)
    codes = rng.integers(3, size=6000)
    chances = np.where(codes == 1, rng.permutation(chances), chances)

    found = judge_subgroups(measured(labels, chances), Subgroups(list("abc"), codes), seed=0)

    missed = (chances < 0.5)[labels == 1]
    inside = codes[labels == 1] == 1
    assert [name for name in found if found[name]["worse"]] == ["b"]
    assert found["b"]["miss_rate"]["value"] == pytest.approx(missed[inside].mean())
    assert found["b"]["worse"]["miss_rate"] == pytest.approx(missed[~inside].mean())


def test_a_subgroup_without_rare_rows_has_no_recall():
    measures = measured(np.array([0, 0, 1, 0]), np.array([0.1, 0.6, 0.9, 0.2]))
    found = judge_subgroups(measures, Subgroups(["a", "b"], np.array([0, 0, 1, 1])), seed=0)
    assert (found["a"]["miss_rate"], found["a"]["false_alarm_rate"]["value"]) == (None, 0.5)
    assert set(found["a"]["scores"]) == {"accuracy", "log_loss", "brier"}


@pytest.mark.slow
def test_two_equal_models_are_seldom_told_apart():
    rng, apart = np.random.default_rng(0), []
    for _ in range(40):
        labels, chances = simulated(rng, 150)
        pair = [special.expit(special.logit(chances) + 0.3 * rng.normal(size=150)) for _ in "ab"]
        found = paired_intervals(*(measured(labels, each) for each in pair), seed=0)
        apart.append([not found[m]["low"] <= 0 <= found[m]["high"] for m in ("f1", "roc_auc")])
    assert (np.mean(apart, axis=0) <= 0.1).all()


def test_two_rows_do_not_make_a_winner():
    labels = np.repeat([0, 1], [200, 40])
    weaker = np.where(np.arange(240) < 202, 0.1, 0.9)
    found = paired_intervals(measured(labels, 0.1 + 0.8 * labels), measured(labels, weaker), seed=0)
    assert found["recall"]["low"] < 0 < found["recall"]["value"] == pytest.approx(2 / 40)


@pytest.mark.parametrize(
    ("kind", "level", "status"),
    [
        ("recall", 0.7, "holds"),
        ("recall", 0.8, "seems to hold"),
        ("recall", 0.82, "seems broken"),
        ("recall", 0.9, "broken"),
        ("fpr", 0.3, "holds"),
        ("fpr", 0.2, "seems to hold"),
        ("fpr", 0.18, "seems broken"),
        ("fpr", 0.1, "broken"),
        ("alerts", 0.5, "broken"),
        ("precision", 0.5, "unknown"),
    ],
)
def test_a_limit_is_judged_by_its_interval(kind, level, status):
    seen = {"value": 0.8, "low": 0.75, "high": 0.85}
    classes = [{"recall": seen, "precision": None}]
    assert check_limit(Limit(kind, 0, level), ["a"], classes, seen)["status"] == status


@pytest.mark.parametrize(("levels", "by_chance"), [(10, True), (10**6, False)])
def test_training_rows_are_told_from_rows_that_match_by_chance(levels, by_chance):
    training, fresh = np.random.default_rng(0).integers(levels, size=(2, 1000, 3)) / 7
    new = fresh if by_chance else np.vstack([training[:30].astype(np.float32), fresh])
    found = recognise(row_keys(new), row_keys(training), row_keys(fresh[:0]))
    assert found.by_chance == by_chance
    assert by_chance or found.trained_on.tolist() == [True] * 30 + [False] * 1000
