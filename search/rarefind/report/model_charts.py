"""Charts of the delivered model: its curves, its operating point and its calibration."""

import numpy as np

from rarefind.decision.counts import judges_decisions, share
from rarefind.decision.measures import Measures, count
from rarefind.decision.rule import CutRule, OffsetRule
from rarefind.decision.sweep import Sweep
from rarefind.report.sentences import capitalised, metric_name
from rarefind.report.svg import Chart, padded

_SMALL = (150, 130)
_BINS = 10


def curves(judged: Measures, label: int, *, small: bool) -> tuple[Chart, Chart]:
    """Precision against recall, and the ROC curve, each with the rule's own point."""
    found, mistaken = (np.append(part, 0) for part in judged.ranks(label).at_or_above())
    recall, false_rate = share(found, found[0]), share(mistaken, mistaken[0])
    flagged = found + mistaken > 0
    counts, size = judged.counts, _SMALL if small else (440, 300)
    own_precision, own_recall = (counts.per_class(kind)[label] for kind in ("precision", "recall"))
    own_rate = share(counts.predicted[label] - counts.hits[label], mistaken[0])
    precision = share(found, found + mistaken)[flagged]
    chance = found[0] / (found[0] + mistaken[0])
    precision_recall = (
        Chart("Precision against recall", size=size)
        .axes(*(() if small else ("Recall", "Precision")))
        .line([0, 1], [chance, chance], "chance")
        .line(np.append(recall[flagged], 0), np.append(precision, precision[-1]))
        .dot(own_recall, own_precision, f"recall {own_recall:.3f}, precision {own_precision:.3f}")
    )
    roc = (
        Chart("ROC curve", size=size)
        .axes(*(() if small else ("False-positive rate", "Recall")))
        .line([0, 1], [0, 1], "chance")
        .line(false_rate, recall)
        .dot(
            float(own_rate),
            own_recall,
            f"false-positive rate {own_rate:.3g}, recall {own_recall:.3f}",
        )
    )
    return precision_recall, roc


def against_threshold(folds: Measures, rule: CutRule) -> tuple[Chart, list[str]]:
    """The chart, and the names of its lines."""
    goal, truth = folds.goal, folds.truth
    margins = rule.margins(folds.probabilities, truth.amounts)
    own = margins[truth.labels == rule.positive]
    low, high = np.quantile(np.append(own, rule.cut), [0, 0.9]) if rule.costs else (0.0, 1.0)
    log = not rule.costs and 0 < rule.cut < 0.03
    low, high = rule.cut / 30 if log else min(low, rule.cut), max(high, rule.cut)
    cuts = np.geomspace(low, high, 200) if log else np.linspace(low, high, 200)
    cuts = np.union1d(cuts, rule.cut)
    cuts = cuts[cuts <= max(margins.max(), rule.cut)]
    counts = Sweep(goal, truth, rule.positive, margins, np.full(len(margins), goal.common)).counts(
        cuts
    )
    metric = _drawable(folds)
    names = [metric] if metric == "cost" else list(dict.fromkeys([metric, "precision", "recall"]))
    lines = [counts.metric(name, goal.positive) for name in names]
    chart = Chart(
        "Metric against threshold",
        (low, high),
        padded(lines[0]) if metric == "cost" else (0, 1),
        log_x=log,
    )
    chart.axes(
        "Expected saving needed to flag" if rule.costs else "Threshold",
        "Cost per row" if metric == "cost" else "Score",
    )
    for values, style in reversed(list(zip(lines, ("first", "second", "third"), strict=False))):
        chart.line(cuts, values, style)
    chart.dot(rule.cut, lines[0][np.searchsorted(cuts, rule.cut)], f"threshold {rule.cut:.4g}")
    return chart, [metric_name(name, 2) for name in names]


def against_lean(folds: Measures, rule: OffsetRule) -> tuple[Chart, list[str]]:
    """Many classes have no one threshold, so this leans the rule towards or away from rare ones."""
    goal, truth, metric = folds.goal, folds.truth, _drawable(folds)
    sizes = np.maximum(np.bincount(truth.labels, minlength=goal.classes), 1)
    leans = np.linspace(-1, 1, 21)
    values = []
    for lean in leans:
        tilted = folds.probabilities * sizes.astype(float) ** -lean
        decisions = rule.decide(tilted / tilted.sum(axis=1, keepdims=True), truth.amounts)
        values.append(float(count(truth, decisions, goal).metric(metric, None)))
    name = metric_name(metric, goal.classes)
    chart = Chart("Metric against class weights", (-1, 1), padded(values))
    chart.axes("Lean towards rare classes (exponent on class size)", capitalised(name))
    return chart.line(leans, values).dot(0, values[10], "the model's rule"), [name]


def reliability(judged: Measures) -> Chart:
    """How often a probability comes true. With many classes, all but the largest are pooled."""
    goal, truth = judged.goal, judged.truth
    rare = np.delete(np.arange(goal.classes), goal.common)
    predicted, happened = (
        judged.probabilities[:, rare].ravel(),
        (truth.labels[:, None] == rare).ravel(),
    )
    weights = np.repeat(truth.weighted(np.ones(len(truth.labels))), len(rare))
    order = np.argsort(predicted)
    # Each bin expects as many rare rows, or nearly all bins would sit at zero.
    expected = np.cumsum((predicted * weights)[order])
    count_of_bins = int(np.clip(happened.sum() // 8, 3, _BINS))
    bins = np.minimum(
        (share(expected, expected[-1]) * count_of_bins).astype(int), count_of_bins - 1
    )
    mass, *sums = (np.bincount(bins, (weights * part)[order]) for part in (1, predicted, happened))
    said, seen = (part[mass > 0] / mass[mass > 0] for part in sums)
    top = min(1.0, 1.1 * max(said.max(), seen.max()))
    chart = Chart("Calibration", (0, top), (0, top)).axes("Predicted probability", "Observed share")
    chart.line([0, top], [0, top], "chance").line(said, seen)
    for x, y in zip(said, seen, strict=True):
        chart.dot(x, y, f"predicted {x:.3g}, observed {y:.3g}", "first")
    return chart


def _drawable(measures: Measures) -> str:
    return measures.goal.rule_metric if judges_decisions(measures.goal.rule_metric) else "f1"
