import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.metrics import geometric_mean_score
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from helpers import calibrated_scores
from rarefind import best_threshold
from rarefind.decision import tuning
from rarefind.decision.calibration import fit_calibration
from rarefind.decision.ensemble import TiltedLoss, choose_members
from rarefind.decision.goal import Goal
from rarefind.decision.limit_status import MET, status_of
from rarefind.decision.limits import Limit
from rarefind.decision.measures import Measures, count
from rarefind.decision.rule import rule_from_json, rule_to_json
from rarefind.decision.sweep import Sweep
from rarefind.decision.truth import Costs, Truth
from rarefind.decision.tuning import cross_fitted, shortfall, tune

PEERS = {
    "f1": sk.f1_score,
    "f2": lambda *a, **k: sk.fbeta_score(*a, beta=2, **k),
    "f1_macro": lambda *a, **k: sk.f1_score(*a, average="macro", **k),
    "mcc": sk.matthews_corrcoef,
    "gmean": geometric_mean_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "accuracy": sk.accuracy_score,
}


def two_columns(scores):
    return np.column_stack([1 - scores, scores])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("metric", PEERS)
@pytest.mark.parametrize("seed", range(8))
def test_the_best_cut_equals_trying_every_cut(seed, metric):
    rng = np.random.default_rng(seed)
    y = (np.arange(60) < 3 + 3 * seed).astype(int)
    scores = (1 / (1 + np.exp(-rng.normal(size=60) - (seed % 3) * y))).round(1)  # With ties.
    w = rng.random(60) if seed % 2 else None

    cut = best_threshold(y, scores, metric=metric, sample_weight=w)

    def score(cut):
        return PEERS[metric](y, (scores >= cut).astype(int), sample_weight=w)

    assert score(cut) == pytest.approx(max(map(score, [*np.unique(scores), 2])))
    if metric not in ("f1", "f2"):
        assert tune(Goal(metric, 2, 0), Truth(y, w), two_columns(scores)).cut == cut


@pytest.mark.parametrize("metric", ["f1", "f2"])
@pytest.mark.parametrize("priors", [(0.92, 0.08), (0.8, 0.1, 0.05, 0.05)])
def test_rules_for_f_scores_beat_the_best_observed_on_new_rows(priors, metric, monkeypatch):
    rng, goal = np.random.default_rng(0), Goal(metric, len(priors), 0)
    fresh, chances = calibrated_scores(rng, 20_000, priors, gap=1.5)
    samples = [calibrated_scores(rng, 250, priors, gap=1.5) for _ in range(40)]

    def worth():
        rules = (tune(goal, Truth(y), p) for y, p in samples)
        counts = (count(Truth(fresh), rule.decide(chances), goal) for rule in rules)
        return np.mean([each.metric(metric, goal.positive) for each in counts])

    steady = worth()
    monkeypatch.setattr(tuning, "f_beta", lambda _: None)
    assert steady > worth() + 0.002


@pytest.mark.parametrize("priors", [(0.95, 0.05), (0.9, 0.06, 0.04)])
def test_with_many_rare_rows_the_labels_overrule_wrong_probabilities(priors):
    y, p = calibrated_scores(np.random.default_rng(0), 60_000, priors)
    wrong = p * np.where(np.arange(len(priors)), 5, 1)
    goal = Goal("f1", len(priors), 0)
    right, misled = (
        count(Truth(y), tune(goal, Truth(y), said).decide(said), goal).metric("f1", goal.positive)
        for said in (p, wrong / wrong.sum(axis=1, keepdims=True))
    )
    assert misled > right - 0.01


@pytest.mark.parametrize("seed", range(5))
def test_a_sweep_counts_what_each_cut_would_decide(seed):
    rng = np.random.default_rng(seed)
    truth = Truth(rng.integers(4, size=200), rng.random(200), rng.random(200))
    goal = Goal("cost", 4, 0, costs=Costs.by_amount(rng.random((4, 4)), 0))
    sweep = Sweep(goal, truth, 2, rng.normal(size=200).round(1), rng.choice([0, 1, 3], 200))
    cuts = sweep.candidates()

    swept = sweep.counts(cuts)

    for index, cut in enumerate(cuts):
        direct = count(truth, np.where(sweep.margins >= cut, 2, sweep.other), goal)
        for part in ("hits", "predicted", "cost"):
            assert getattr(swept, part)[index] == pytest.approx(getattr(direct, part))


def test_cross_fitting_removes_the_optimism_of_the_best_cut():
    goal, tuned, crossed, fresh = Goal("f1", 2, 0), [], [], []
    rng = np.random.default_rng(0)
    new_y, new_p = calibrated_scores(rng, 20_000, [0.95, 0.05], gap=1.2)
    for _ in range(150):
        y, p = calibrated_scores(rng, 500, [0.95, 0.05], gap=1.2)
        rule = tune(goal, Truth(y), p)
        for found, truth, said in (
            (tuned, y, rule.decide(p)),
            (crossed, y, cross_fitted(goal, Truth(y), p, np.arange(500) % 5)),
            (fresh, new_y, rule.decide(new_p)),
        ):
            found.append(count(Truth(truth), said, goal).metric("f1", 1))

    assert np.mean(tuned) - np.mean(fresh) > 0.04
    assert abs(np.mean(crossed) - np.mean(fresh)) < 0.025


def test_class_weights_beat_the_likeliest_class_on_new_rows():
    rng, priors = np.random.default_rng(0), [0.8, 0.12, 0.05, 0.03]
    (y, p), (new_y, new_p) = (calibrated_scores(rng, n, priors, gap=1.5) for n in (3000, 50_000))

    rule = tune(Goal("f1", 4, 0), Truth(y), p)

    tuned, plain = (
        sk.f1_score(new_y, said, average="macro") for said in (rule.decide(new_p), new_p.argmax(1))
    )
    assert tuned > plain + 0.04


@pytest.mark.parametrize("by_amount", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
def test_cost_decisions_match_the_bayes_rule(classes, by_amount):
    rng = np.random.default_rng(classes)
    y, p = calibrated_scores(rng, 2000, np.array([10.0, 1, 1, 1][:classes]) / (9 + classes))
    matrix = rng.uniform(1, 20, (classes, classes)) * (1 - 0.97 * np.eye(classes))
    amounts = rng.lognormal(size=2000) if by_amount else np.ones(2000)
    costs = Costs.by_amount(matrix, 0) if by_amount else Costs(matrix)

    rule = tune(Goal("cost", classes, 0, costs=costs), Truth(y, amounts=amounts), p)

    def risk(row, said):
        scale = [amounts[row] if true not in (0, said) else 1 for true in range(classes)]
        return sum(p[row, true] * matrix[true, said] * scale[true] for true in range(classes))

    bayes = [min(range(classes), key=lambda said: risk(row, said)) for row in range(2000)]
    assert rule.decide(p, amounts).tolist() == bayes


LIMITS = {
    "precision": (Limit("precision", 1, 0.7),),
    "precision near the most possible": (Limit("precision", 1, 0.85),),
    "recall": (Limit("recall", 1, 0.9),),
    "false positives": (Limit("fpr", 0, 0.01),),
    "alerts": (Limit("alerts", 0, 0.04),),
    "two at once": (Limit("recall", 1, 0.45), Limit("precision", 1, 0.55)),
}


def holds(limits, y, said):
    actual = {
        "precision": lambda k: (y[said == k] == k).mean(),
        "recall": lambda k: (said[y == k] == k).mean(),
        "fpr": lambda k: (said[y == k] != k).mean(),
        "alerts": lambda k: (said != k).mean(),
    }
    gaps = [(actual[limit.kind](limit.label) - limit.level, limit.is_cap) for limit in limits]
    return all(gap <= 0 if is_cap else gap >= 0 for gap, is_cap in gaps)


@pytest.mark.slow
@pytest.mark.parametrize("priors", [[0.9, 0.1], [0.82, 0.1, 0.08]], ids=["two", "three"])
@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_reported_as_met_holds_on_fresh_data(name, priors):
    rng, goal = np.random.default_rng(1), Goal("f1", len(priors), 0, LIMITS[name])
    new_y, new_p = calibrated_scores(rng, 40_000, priors)
    held = []
    for _ in range(250):
        y, p = calibrated_scores(rng, 3000, priors)
        rule = tune(goal, Truth(y), p)
        if not shortfall(goal, Truth(y), rule.decide(p)):
            held.append(holds(goal.limits, new_y, rule.decide(new_p)))

    assert len(held) >= 25
    assert np.mean(held) >= 0.88


def test_a_floor_allows_for_rows_that_come_in_groups():
    rng, goal = np.random.default_rng(2), Goal("f1", 2, 0, (Limit("recall", 1, 0.8),))
    new_y, new_p = calibrated_scores(rng, 40_000, [0.9, 0.1])
    held = []
    for _ in range(200):
        y, p = calibrated_scores(rng, 500, [0.9, 0.1])
        groups = np.repeat(np.arange(500), 8)  # Eight copies tell no more than one.
        truth = Truth(y[groups], groups=groups)
        rule = tune(goal, truth, p[groups])
        if not shortfall(goal, truth, rule.decide(p[groups])):
            held.append(holds(goal.limits, new_y, rule.decide(new_p)))

    assert len(held) >= 150
    assert np.mean(held) >= 0.88


def test_an_impossible_floor_is_not_reported_as_met():
    y, p = calibrated_scores(np.random.default_rng(0), 2000, [0.95, 0.05], gap=0.5)
    goal = Goal("f1", 2, 0, (Limit("precision", 1, 0.9),))
    assert shortfall(goal, Truth(y), tune(goal, Truth(y), p).decide(p)) > 0.5


def test_calibration_for_two_classes_is_platt_scaling():
    y, p = calibrated_scores(np.random.default_rng(0), 20_000, [0.9, 0.1])
    margins = 0.3 * np.log(p[:, 1] / p[:, 0]) + 2
    scores = np.column_stack([np.zeros(len(y)), margins])

    ours = fit_calibration(scores, Truth(y)).probabilities(scores)

    platt = LogisticRegression(C=1e9, tol=1e-9).fit(margins[:, None], y)
    assert ours == pytest.approx(platt.predict_proba(margins[:, None]), abs=0.005)


def test_calibration_undoes_a_change_of_priors():
    priors = np.array([0.85, 0.1, 0.04, 0.01])
    y, p = calibrated_scores(np.random.default_rng(0), 30_000, priors)
    scores = 3 * np.log(p / priors)

    ours = fit_calibration(scores, Truth(y)).probabilities(scores)

    assert np.abs(ours - p).mean() < 0.003


def test_the_ensemble_mixes_complementary_trials_within_its_bound():
    rng = np.random.default_rng(0)
    y, p = calibrated_scores(rng, 3000, [0.9, 0.1])
    noisy = [
        two_columns(1 / (1 + p[:, 0] / p[:, 1] * rng.lognormal(0, 1.5, 3000))) for _ in range(8)
    ]
    loss = TiltedLoss(Truth(y), 2)
    terms = {trial: loss.terms(own) for trial, own in enumerate([*noisy, p[:, ::-1]])}

    weights = choose_members(terms, loss, most=3)

    assert len(weights) == 3
    assert 8 not in weights
    assert sum(weights.values()) == pytest.approx(1)
    assert (
        loss(sum(w * terms[t] for t, w in weights.items())) < min(map(loss, terms.values())) - 0.03
    )


scored_rows = st.lists(
    st.tuples(st.booleans(), st.integers(1, 19), st.sampled_from([0.5, 1.0, 3.0])),
    min_size=4,
    max_size=150,
).filter(lambda rows: len({label for label, _, _ in rows}) == 2)
limits = st.builds(
    lambda kind, level: Limit(kind, int(kind in ("precision", "recall")), level),
    st.sampled_from(["precision", "recall", "fpr", "alerts"]),
    st.floats(0.05, 0.95),
)
quickly = settings(derandomize=True, max_examples=80, deadline=None)


def unpacked(rows):
    y, scores, weights = np.array(rows).T
    return y.astype(int), two_columns(scores / 20), weights


@quickly
@given(scored_rows, st.sampled_from(["mcc", "balanced_accuracy", "accuracy"]))
def test_no_cut_beats_the_tuned_one_and_a_stored_rule_decides_the_same(rows, metric):
    y, p, weights = unpacked(rows)
    goal, truth = Goal(metric, 2, 0), Truth(y, weights)
    rule = tune(goal, truth, p)

    def score(said):
        return count(truth, said.astype(int), goal).metric(metric, 1)

    rivals = [score(p[:, 1] >= cut) for cut in [*p[y == 1, 1], 2]]
    assert score(rule.decide(p)) >= max(rivals) - 1e-9
    stored = rule_from_json(json.loads(json.dumps(rule_to_json(rule))))
    assert stored.decide(p).tolist() == rule.decide(p).tolist()


@quickly
@given(scored_rows, limits, st.sampled_from(["rows", "groups", "times"]))
def test_an_assured_limit_holds_on_the_rows_at_hand(rows, limit, kind):
    y, p, _ = unpacked(rows)
    extra = {} if kind == "rows" else {kind: np.arange(len(y)) // 2}
    goal, truth = Goal("f1", 2, 0, (limit,)), Truth(y, **extra)
    said = tune(goal, truth, p).decide(p)
    if not shortfall(goal, truth, said):
        assert holds([limit], y, said)
        assert limit.kind != "precision" or y[said == 1].sum() >= 10


@quickly
@given(scored_rows, st.floats(0.05, 0.9), st.floats(0, 0.09))
def test_a_higher_recall_floor_never_flags_fewer_rows(rows, level, more):
    y, p, _ = unpacked(rows)
    low, high = (
        tune(Goal("mcc", 2, 0, (Limit("recall", 1, floor),)), Truth(y), p).decide(p)
        for floor in (level, level + more)
    )
    assert (high >= low).all()


def test_where_drift_lets_no_rule_assure_anything_the_closest_is_still_precise():
    rng, times = np.random.default_rng(0), np.linspace(0, 1, 4000)
    y = (rng.random(4000) < 0.2 * (1 - times) ** 3).astype(int)
    p = two_columns(1 / (1 + np.exp(-rng.normal(size=4000) - y)))
    goal, truth = Goal("recall", 2, 0, (Limit("precision", 1, 0.6),)), Truth(y, times=times)
    said = tune(goal, truth, p).decide(p)
    assert shortfall(goal, truth, said) > 0
    assert y[said == 1].mean() > 3 * y.mean()


def outcome(found, missed, false, quiet=500, *, timed=False):
    """Measures of a rule with these counts, whose rows come in an even mix."""
    y, said = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [found, missed, false, quiet], axis=0).T
    when = np.concatenate([np.linspace(0, 1, n) for n in (found, missed, false, quiet)])
    return Truth(y, times=when if timed else None), two_columns(said / 2), said


@pytest.mark.parametrize(
    ("folds", "holdout", "timed", "status"),
    [
        ((160, 40, 40), (40, 10, 10), False, "met"),
        ((160, 40, 40), (5, 5, 5), False, "unconfirmed"),
        ((160, 40, 40), (20, 30, 60), False, "refuted"),
        ((160, 40, 40), (0, 50, 0), False, "idle"),
        ((160, 40, 40), (0, 50, 1), False, "idle"),
        ((160, 40, 40), (1, 49, 0), False, "idle"),
        ((9, 191, 0), (3, 47, 0), False, "unassured"),
        ((160, 40, 40), (40, 10, 10), True, "met"),
        ((160, 40, 40), (5, 5, 5), True, "drifting"),
        ((160, 40, 40), (30, 20, 20), True, "drifting"),
    ],
)
def test_what_the_holdout_makes_of_a_precision_floor(folds, holdout, timed, status):
    limit = Limit("precision", 1, 0.55 if folds[0] > 9 else 0.3)
    goal = Goal("f1", 2, 0, (limit,))
    both = (Measures(goal, *outcome(*counts, timed=timed)) for counts in (folds, holdout))
    assert status_of(limit, *both) == status


@pytest.mark.parametrize("fade", [0, 0.6, 1.2])
def test_in_time_order_a_floor_called_met_holds_in_the_next_period(fade):
    rng, limit = np.random.default_rng(0), Limit("recall", 1, 0.7)
    goal, held = Goal("precision", 2, 0, (limit,)), []

    def period(start, end, rows):
        times, y = np.linspace(start, end, rows), (rng.random(rows) < 0.1).astype(int)
        margins = rng.normal(size=rows) + y * (2.5 - fade * times)
        return Truth(y, times=times), two_columns(1 / (1 + np.exp(5 - 2.5 * margins)))

    later, later_p = period(1, 1.2, 20_000)
    for _ in range(50):
        parts = period(0.32, 0.8, 2400), period(0.8, 1, 1000)
        rule = tune(goal, *parts[0])
        if status_of(limit, *(Measures(goal, t, p, rule.decide(p)) for t, p in parts)) in MET:
            held.append(holds([limit], later.labels, rule.decide(later_p)))

    assert len(held) >= 30
    assert np.mean(held) >= 0.85


def test_in_time_order_a_budget_is_not_met_by_flagging_nothing():
    """Without it, the best rule flags middling scores, which drift. The top ones do not."""
    rng, times = np.random.default_rng(0), np.linspace(0, 1, 4000)
    kind = rng.random(4000)
    is_top, is_wave = kind < 0.02, kind > 1 - 0.3 * times**2
    chances = np.select([is_top, is_wave], [0.9, 0.6], 0.01) + rng.uniform(0, 0.01, 4000)
    truth = Truth((rng.random(4000) < chances).astype(int), times=times)
    goal = Goal("f1", 2, 0, (Limit("alerts", 0, 0.04),))
    flagged = tune(goal, truth, two_columns(chances)).decide(two_columns(chances)).mean()
    assert 0.01 < flagged < 0.04


def test_calibration_on_a_sample_of_many_rows_keeps_the_true_frequencies():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=600_000)
    labels = (rng.random(600_000) < 1 / (1 + np.exp(5 - 2 * scores))).astype(int)
    found = fit_calibration(np.column_stack([0 * scores, scores]), Truth(labels))
    assert (found.slope, *np.diff(found.biases)) == pytest.approx((2, -5), abs=0.05)
