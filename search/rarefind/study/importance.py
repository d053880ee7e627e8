"""Which columns the delivered model leans on, by shuffling each in turn."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from rarefind.arrays import Array
from rarefind.data.checks import single_column_skill
from rarefind.decision.ensemble import TiltedLoss
from rarefind.decision.truth import Truth
from rarefind.evaluation.workspace import Problem
from rarefind.features.fitted import Encoder, Inputs
from rarefind.features.screening import chances_of_noise
from rarefind.model.members import Member
from rarefind.model.raw_columns import RawColumns
from rarefind.model.scorer import fold_probabilities

_ROWS_PREDICTED = 8000
_MOST_COLUMNS = 40
_MOST_CELLS = 4_000_000


def column_importance(
    problem: Problem, members: list[Member], encoders: Sequence[Encoder], inputs: Inputs
) -> dict[str, float]:
    """The rise in log loss on one fold's validation rows. The holdout is not touched.

    `inputs` has all rows of the table. A column is shuffled with the blocks that come from it.
    """
    table, rng, fold = problem.table, np.random.default_rng(problem.seed), len(problem.splits) - 1
    columns = np.arange(len(table.columns))
    if len(columns) > _MOST_COLUMNS:
        columns = _likeliest(problem)[:_MOST_COLUMNS]
    raw = RawColumns(table.columns, encoders)
    places = list(dict.fromkeys([*columns, *chain(*raw.owners.values())]))
    names = [raw.names[place] for place in places]
    most = min(_ROWS_PREDICTED, _MOST_CELLS // (len(table.columns) + 1)) // (len(names) + 1)
    rows, weights = even_sample(problem.splits.validation(fold), table.labels, most, rng)

    # A copy of the rows for each name, and a last one that is left as it is.
    copies = np.array([*places, -1])
    donors = np.concatenate([rng.choice(problem.splits.scored, len(rows)) for _ in copies])
    is_given = raw.only(np.repeat(copies, len(rows)))
    predicted = fold_probabilities(
        members, raw.mixed(inputs, np.tile(rows, len(copies)), donors, is_given), -1
    )

    loss = TiltedLoss(Truth(table.labels[rows], weights), len(table.classes))
    *shuffled, intact = (loss(loss.terms(part)) for part in np.split(predicted, len(copies)))
    rises = {name: value - intact for name, value in zip(names, shuffled, strict=True)}
    return dict(sorted(rises.items(), key=lambda item: -item[1]))


def rows_predicted(problem: Problem) -> int:
    """About how many rows `column_importance` has the model predict."""
    copies = min(len(problem.table.columns), _MOST_COLUMNS) + 2
    validated = len(problem.splits.scored) * problem.splits.repeats // len(problem.splits)
    return min(_ROWS_PREDICTED, copies * validated)


def _likeliest(problem: Problem) -> Array:
    """The columns in order of their better place in two rankings, which miss different signals."""
    table, rows = problem.table, problem.splits.scored
    rankings = chances_of_noise(table.values, rows, table.labels), -single_column_skill(table, rows)
    return np.argsort(rankings).argsort().min(axis=0).argsort(kind="stable")


def even_sample(
    rows: Array, labels: Array, size: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """About as many rows of each class, and weights that restore the true shares."""
    sizes = np.bincount(labels[rows])
    each = max(size // int(np.count_nonzero(sizes)), 1)
    sample = np.concatenate(
        [rng.permutation(rows[labels[rows] == k])[:each] for k in range(len(sizes))]
    )
    return sample, np.maximum(sizes / each, 1)[labels[sample]]
