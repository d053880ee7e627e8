"""How the model does from one period to the next, and the money that it saves."""

from dataclasses import dataclass

import numpy as np

from rarefind.arrays import Array
from rarefind.config.spans import SECONDS
from rarefind.data.clock import Clock
from rarefind.data.table import Table
from rarefind.decision.measures import Measures
from rarefind.decision.queue import periods_of, periods_spanned, start_of
from rarefind.decision.truth import Truth
from rarefind.report.svg import Chart, padded

_MOST_PERIODS, _EVEN_PERIODS = 60, 20
_RARE_ROWS_PER_PERIOD = 5


@dataclass(frozen=True)
class Figure:
    title: str
    chart: Chart
    legend: list[str]
    caption: str


@dataclass(frozen=True)
class _Periods:
    name: str
    of_rows: Array  # From 0.
    start: float

    def sums(self, values: Array) -> Array:
        return np.bincount(self.of_rows, values)


def savings(measures: Measures) -> Array:
    """What each row would have cost with nothing flagged, less what it costs under the rule."""
    goal, truth = measures.goal, measures.truth
    assert goal.costs is not None
    unflagged = goal.costs.incurred(truth, goal.common)
    return truth.weighted(unflagged - goal.costs.incurred(truth, measures.decisions))


def money_saved(judged: Measures, where: str) -> str:
    if not judged.goal.costs or judged.counts.cost is None:
        return ""
    saved, cost = float(savings(judged).sum()), float(judged.counts.cost)
    return (
        f"On {where}, flagging nothing would cost {_money(saved + cost)} and the model costs "
        f"{_money(cost)}, so it {'saves' if saved >= 0 else 'loses'} {_money(abs(saved))}."
    )


def figures(parts: list[Measures], table: Table) -> list[Figure]:
    """`parts` are the folds, and then any holdout."""
    if table.times is None:
        return []
    rows, held_out = _joined(parts), sum(len(part.decisions) for part in parts[1:])
    truth, common, clock, budget = rows.truth, rows.goal.common, table.clock, rows.goal.quota
    times = truth.times
    assert times is not None
    is_flagged, is_rare = rows.decisions != common, truth.labels != common
    periods = _periods(times, clock, int(is_rare.sum()))
    kinds = is_flagged, is_rare, is_rare & (rows.decisions == truth.labels)
    flagged, rare, found = (periods.sums(truth.weighted(kind)) for kind in kinds)

    def chart(title: str, own: _Periods, y: tuple[float, float], y_label: str) -> Chart:
        drawn = Chart(title, (0, max(own.of_rows.max(), 1)), y)
        since = clock.moment(int(clock.ticks(np.array(own.start))))
        drawn.axes(f"{own.name.capitalize()}s since {since}", y_label)
        return (
            drawn.line([own.of_rows[-held_out:].min() - 0.5] * 2, y, "chance")
            if held_out
            else drawn
        )

    scores = chart("Scores over time", periods, (0, 1), "Score")
    for name, out_of, style in (("precision", flagged, "first"), ("recall", rare, "second")):
        at = np.flatnonzero(out_of)
        _line(scores, at, found / np.where(out_of, out_of, 1), style)
        for one in at.tolist():
            tip = f"{name}: {found[one]:,.0f} of {out_of[one]:,.0f}"
            scores.dot(one, found[one] / out_of[one], tip, style)
    caption = (
        "On the folds, and from the dashed line on the holdout." if held_out else "On the folds."
    )
    drawn = [Figure("Scores over time", scores, ["precision", "recall"], caption)]

    queue = _calendar(times, budget.period) if budget else periods
    alerts, cases = (queue.sums(truth.weighted(kind)) for kind in kinds[:2])
    at, title = _whole(queue), f"Alerts per {queue.name}"
    top = 1.08 * max(alerts.max(), cases.max(), budget.rows if budget else 1)
    counts = chart(title, queue, (0, top), "Rows")
    _line(counts, at, cases, "second")
    _line(counts, at, alerts, "first")
    legend, caption = ["alerts", "rare rows"], f"The busiest {queue.name} had {alerts.max():,.0f}."
    if budget:
        counts.line(at[[0, -1]], [budget.rows] * 2, "third")
        legend.append("budget")
        caption += f" The budget was passed in {(alerts > budget.rows).sum():,} of {len(at):,}."
    drawn.append(Figure(title, counts, legend, caption))

    if rows.goal.costs:
        saved = periods.sums(savings(rows)).cumsum()
        money = chart("Money saved", periods, padded(np.append(saved, 0)), "Running total")
        money.line(np.arange(len(saved)), saved)
        drawn.append(Figure("Money saved", money, [], "Against flagging nothing."))
    return drawn


def _joined(parts: list[Measures]) -> Measures:
    known = [name for name, own in vars(parts[0].truth).items() if own is not None]
    truth = {name: np.concatenate([getattr(p.truth, name) for p in parts]) for name in known}
    probabilities = np.vstack([part.probabilities for part in parts])
    decisions = np.concatenate([part.decisions for part in parts])
    return Measures(parts[0].goal, Truth(**truth), probabilities, decisions)


def _whole(periods: _Periods) -> Array:
    """Those with rows, but for a stub at either end of a stretch, which would look like a fall."""
    sizes = np.bincount(periods.of_rows)
    padded_sizes = np.pad(sizes, 1)
    is_at_an_end = (padded_sizes[:-2] == 0) | (padded_sizes[2:] == 0)
    is_stub = is_at_an_end & (sizes < np.median(sizes[sizes > 0]) / 2)
    return np.flatnonzero((sizes > 0) & ~is_stub)


def _line(chart: Chart, at: Array, values: Array, style: str) -> None:
    """It breaks where periods have no rows, as in the label delay before the holdout."""
    for run in np.split(at, np.flatnonzero(np.diff(at) > 1) + 1):
        chart.line(run, values[run], style)


def _periods(times: Array, clock: Clock, rare_rows: int) -> _Periods:
    """The shortest period of the calendar that has rare rows enough, or else even stretches."""
    most = np.clip(rare_rows // _RARE_ROWS_PER_PERIOD, 2, _MOST_PERIODS)
    for name in ("hour", "day", "week") if clock.column.kind == "date" else ():
        is_resolved = (
            np.diff(np.unique(times)).min(initial=np.inf) <= SECONDS[name] / SECONDS["day"]
        )
        if is_resolved and most / 8 <= periods_spanned(times, name) <= most:
            return _calendar(times, name)
    count, span = min(most, _EVEN_PERIODS), np.ptp(times) or 1.0
    of_rows = np.minimum(((times - times.min()) / span * count).astype(int), count - 1)
    return _Periods("period", of_rows, times.min())


def _calendar(days: Array, name: str) -> _Periods:
    numbers = periods_of(days, name)
    return _Periods(name, numbers - numbers.min(), start_of(numbers.min(), name))


def _money(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) >= 100 else f"{amount:.3g}"
