"""What the report says of reasons: which way each leading column acts, and a few alerts."""

from collections.abc import Mapping

import numpy as np

from rarefind.arrays import Array
from rarefind.data.table import Table
from rarefind.decision.measures import Measures
from rarefind.features.fitted import Inputs
from rarefind.model.reasons.details import QUANTITIES, shown
from rarefind.model.reasons.explainer import Explainer
from rarefind.record.documents import Direction, ExplainedAlert, Explanation
from rarefind.record.study import Study
from rarefind.study.importance import even_sample

_COLUMNS, _LEAST_IMPORTANCE = 6, 0.02  # As a share of the leading column's.
_ROWS_VARIED, _DONORS = 20, 600
_SHARES = np.array([0.01, 0.04, *np.linspace(0.1, 0.9, 9), 0.96, 0.99])
_LEVELS, _KINDS_OF_CELL = 8, 5
_ALERTS, _REASONS, _LONGEST_VALUE = 10, 3, 120
ROWS_EXPLAINED = _COLUMNS * len(_SHARES) * _ROWS_VARIED + _ALERTS * 100  # About.


def explanation_of(
    study: Study,
    explainer: Explainer,
    inputs: Inputs,
    importance: Mapping[str, float],
    judged: Measures,
) -> Explanation:
    """`inputs` has all rows of the table."""
    rng, least = np.random.default_rng(study.settings.seed), max(importance.values(), default=0)
    leading = [name for name, rise in importance.items() if rise > _LEAST_IMPORTANCE * least]
    # With as many rare rows as common ones, a curve reaches the values that alerts have.
    donors, varied = (
        even_sample(study.splits.scored, study.table.labels, size, rng)[0]
        for size in (_DONORS, _ROWS_VARIED)
    )
    return {
        "directions": [
            _direction(study.table, explainer, inputs, name, donors, varied)
            for name in leading[:_COLUMNS]
        ],
        "alerts": _alerts(study, explainer, inputs, judged),
    }


def _direction(
    table: Table, explainer: Explainer, inputs: Inputs, name: str, donors: Array, varied: Array
) -> Direction:
    """The mean over real rows, each given other rows' cells in turn: its partial dependence."""
    raw, place = explainer.raw, explainer.raw.places[name]
    kind = table.columns[place].kind if place < len(table.columns) else None
    donors = _telling_donors(table, place, kind, donors)
    both = explainer.baseline.after(inputs.take(np.append(varied, donors)))
    given = np.repeat(np.arange(len(varied), len(both)), len(varied))
    rows, is_given = np.resize(np.arange(len(varied)), len(given)), raw.only(given * 0 + place)
    means = explainer.log_odds(raw.mixed(both, rows, given, is_given))
    means = means.reshape(len(donors) + 1, len(varied), -1).mean(axis=1)
    label = int(np.ptp(means, axis=0).argmax())
    effects = (means[:-1, label] - means[-1, label]).round(4)

    values, cells = np.full(len(donors), np.nan), _cells(table, name, donors)
    if kind in QUANTITIES:
        values = table.values[donors, place]
    elif kind != "category":
        cells = explainer.details(name, inputs.take(donors), np.full(len(donors), label), cells)
    others: dict[str, float] = {}
    for at in np.argsort(-effects, kind="stable"):
        if np.isnan(values[at]) and (cells[at] or kind in (*QUANTITIES, "category")):
            others.setdefault(cells[at] or "(missing)", float(effects[at]))
    return {
        "column": name,
        "label": str(table.classes[label]),
        "values": values[~np.isnan(values)].tolist(),
        "effects": effects[~np.isnan(values)].tolist(),
        "others": dict(list(others.items())[: _LEVELS if kind == "category" else _KINDS_OF_CELL]),
    }


def _telling_donors(table: Table, place: int, kind: str | None, donors: Array) -> Array:
    """Rows across a quantity's range, or with the commonest levels, or else just some rare ones."""
    if kind == "category":
        _, first, counts = np.unique(table.values[donors, place], True, return_counts=True)
        return donors[first[np.argsort(-counts, kind="stable")[:_LEVELS]]]
    if kind not in QUANTITIES:
        rare = donors[table.labels[donors] != table.counts.argmax()]
        return rare[:: -(-len(rare) // len(_SHARES))] if len(rare) else donors[:1]
    ordered = donors[np.argsort(table.values[donors, place], kind="stable")]
    known = np.count_nonzero(~np.isnan(table.values[donors, place]))
    picked = np.append(ordered[(_SHARES * known).astype(int)], ordered[known:][:1])
    return picked[np.unique(table.values[picked, place], return_index=True)[1]]


def _alerts(
    study: Study, explainer: Explainer, inputs: Inputs, judged: Measures
) -> list[ExplainedAlert]:
    """Evenly spaced from the surest alert to the least sure, so that none is picked to flatter."""
    flagged = np.flatnonzero(judged.decisions != judged.goal.common)
    flagged = flagged[np.argsort(judged.probabilities[flagged, judged.goal.common], kind="stable")]
    places = flagged[np.linspace(0, len(flagged) - 1, min(len(flagged), _ALERTS)).astype(int)]
    rows = (study.splits.holdout if len(study.splits.holdout) else study.splits.scored)[places]
    labels, amounts = judged.decisions[places], judged.truth.take(places).amounts

    def cells(name: str, some: Array) -> list[str]:
        if name == study.table.cost_column and amounts is not None:
            return [f"{amount:.12g}" for amount in amounts[some]]
        return _cells(study.table, name, rows[some])

    found = explainer.reasons(inputs.take(rows), labels, cells, _REASONS, amounts)
    return [
        {
            "place": place,
            "label": label,
            "reasons": [r._replace(value=r.value[:_LONGEST_VALUE])._asdict() for r in reasons],
        }
        for place, label, reasons in zip(places.tolist(), labels.tolist(), found, strict=True)
    ]


def _cells(table: Table, name: str, rows: Array) -> list[str]:
    """As near as the table has them. It keeps no ids."""
    if name in table.texts:
        return [table.texts[name][row] for row in rows]
    if name == table.image_column and table.image_paths is not None:
        return list(map(str, table.image_paths[rows]))
    stored = [*zip(table.columns, table.values.T, strict=True), (table.time_column, table.times)]
    for column, values in stored:
        if column and values is not None and column.name == name:
            return [shown(column, value) for value in values[rows].tolist()]
    return [""] * len(rows)
