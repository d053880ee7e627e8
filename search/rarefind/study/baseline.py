"""Make the typical row that a model's reasons start from."""

from collections.abc import Collection, Sequence

import numpy as np

from rarefind.arrays import Array
from rarefind.data.profile import quantiles
from rarefind.features.fitted import Encoder, Inputs
from rarefind.model.members import Member
from rarefind.model.raw_columns import RawColumns
from rarefind.model.reasons.baseline import Baseline
from rarefind.model.reasons.details import QUANTITIES
from rarefind.model.scorer import Scorer
from rarefind.record.study import Study

_MOST_CELLS, _FEWEST_ROWS, _MOST_ROWS = 2_000_000, 200, 20_000
_CANDIDATES = 15


def baseline_of(
    study: Study,
    members: list[Member],
    encoders: Sequence[Encoder],
    inputs: Inputs,
    leading: Collection[str],
) -> Baseline:
    """Of the common class: each quantity at its median, and each other cell a middling one.

    The commonest of many levels, or the middle date, could be a risky one, against which nothing
    would stand out. So the model picks the cells of the `leading` columns. `inputs` has all rows.
    """
    table, common, scored = study.table, study.problem.goal.common, study.splits.scored
    most = int(np.clip(_MOST_CELLS // (len(table.columns) + 1), _FEWEST_ROWS, _MOST_ROWS))
    rows = np.random.default_rng(study.settings.seed).permutation(scored)
    rows = rows[table.labels[rows] == common][:most] if common in table.labels[rows] else rows
    raw, values = RawColumns(table.columns, encoders), table.values[rows]
    settled = {column.name for column in table.columns if column.kind in QUANTITIES}
    usual = _medians(values)
    for place, column in enumerate(table.columns):
        if column.kind == "category":
            levels, counts = np.unique(values[:, place], return_counts=True)
            usual[0, place] = levels[counts.argmax()]
            if 2 * counts.max() > len(rows) and not any(
                place in own for own in raw.owners.values()
            ):
                settled.add(column.name)
    blocks = {
        name: _medians(block[rows]) if len(raw.owners[name]) > 1 else block[rows[:1]]
        for name, block in inputs.blocks.items()
    }
    baseline = Baseline.of(common, Inputs(usual, blocks))
    places = np.array([raw.places[name] for name in leading if name not in settled], int)
    if not len(places):
        return baseline

    candidates = inputs.take(rows[:_CANDIDATES])
    donors = np.tile(np.arange(len(candidates)), len(places))
    is_given = raw.only(np.repeat(places, len(candidates)))
    tried = raw.mixed(baseline.after(candidates), np.full(len(donors), -1), donors, is_given)
    chances = Scorer(members).probabilities(tried)[:, common].reshape(len(places), -1)
    middling = chances.argsort(axis=1, kind="stable")[:, len(candidates) // 2]
    for place, donor in zip(places[:, None], middling[:, None], strict=True):
        row = raw.mixed(baseline.after(candidates), np.array([-1]), donor, raw.only(place))
        baseline = Baseline.of(common, row)
    return baseline


def _medians(values: Array) -> Array:
    """One row. A column that is mostly gaps is a gap."""
    is_gappy = np.isnan(values).mean(axis=0) > 0.5
    return np.where(is_gappy, np.nan, quantiles(values, np.array([0.5])).T).astype(values.dtype)
