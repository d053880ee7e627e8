"""Calibrate the model as a whole, once its members are chosen.

Each member is calibrated to be as unsure as one noisy fold model should be. Averaging members, and
then folds, takes much of that noise away and leaves the average less sure than it could be.
"""

from dataclasses import replace

import numpy as np

from rarefind.arrays import Array
from rarefind.data.splits import TRAIN
from rarefind.decision.calibration import (
    Calibration,
    fit_calibration,
    logarithms,
    sharpened,
    sharpening_for,
)
from rarefind.decision.tuning import shortfall, tune
from rarefind.features.fitted import Inputs
from rarefind.model.members import Member
from rarefind.model.scorer import fold_probabilities
from rarefind.record.array_files import load_scores
from rarefind.record.study import Study

_ROWS_COMPARED = 600
_ROWS_FOR_HALF_TRUST = 200
_MOST_ROWS_FITTED = 100_000


def recalibrated(
    study: Study,
    members: list[Member],
    out_of_fold: Array,
    inputs: Inputs | None,
    own_scores: list[Array] | None = None,
) -> tuple[list[Member], Array]:
    """The members with the correction in their own calibration, and their out-of-fold mixture.

    The mixture gets the same correction, so a rule that is tuned on it suits the model. With no
    `inputs`, the model is not a mean of folds. `own_scores` stand in for the trials' stored ones.
    """
    goal, truth = study.problem.goal, study.problem.scored
    if not goal.tuned:
        return members, out_of_fold
    rng = np.random.default_rng(study.settings.seed)
    rows = rng.permutation(len(out_of_fold))[:_MOST_ROWS_FITTED]
    stored = (load_scores(study.folder, member.trial)[0] for member in members)
    logs = list(map(logarithms, own_scores or stored))

    def mixture(change: Calibration, rows: Array | slice) -> Array:
        parts = zip(members, logs, strict=True)
        return np.sum([m.weight * change.probabilities(own[rows]) for m, own in parts], axis=0)

    # Members were chosen on these same labels, so on few rare rows they seem better than they are.
    rare = np.count_nonzero(truth.labels != goal.common)
    trust = rare**2 / (rare**2 + _ROWS_FOR_HALF_TRUST**2)
    fitted = fit_calibration(logarithms(out_of_fold[rows]), truth.take(rows))
    change = Calibration(1 + trust * (fitted.slope - 1), trust * fitted.biases)
    noise = 0.0
    if inputs is not None and not study.problem.fits_again:
        noise = _fold_noise(study, members, out_of_fold, inputs, rng)
    factor = sharpening_for(out_of_fold[rows], trust * noise)
    change = sharpened(change, factor, lambda tried: mixture(tried, rows), truth.take(rows))
    mixed = mixture(change, slice(None))

    def misses_limits(probabilities: Array) -> bool:
        decisions = tune(goal, truth, probabilities).decide(probabilities, truth.amounts)
        return bool(shortfall(goal, truth, decisions))

    if goal.limits and misses_limits(mixed) and not misses_limits(out_of_fold):
        return members, out_of_fold
    return [replace(m, calibration=m.calibration.then(change)) for m in members], mixed


def _fold_noise(
    study: Study,
    members: list[Member],
    out_of_fold: Array,
    inputs: Inputs,
    rng: np.random.Generator,
) -> float:
    """The variance of the log-odds that an out-of-fold score has and the mean of all folds lacks.

    The holdout must steer nothing, so folds are compared on rows that they have all trained on.
    Rows count by how unsure the model is of them, as they do in a calibration.
    """
    splits = study.splits
    trained = splits.roles[:, splits.scored] == TRAIN
    doubt = (1 - (out_of_fold**2).sum(axis=1)).clip(0) * (trained.sum(axis=0) > 1)
    if doubt.sum() <= 0:
        return 0.0
    places = rng.choice(len(doubt), _ROWS_COMPARED, p=doubt / doubt.sum())
    some, chances = inputs.take(splits.scored[places]), out_of_fold[places]
    logs = logarithms(np.array([fold_probabilities(members, some, k) for k in range(len(splits))]))
    logs -= (logs * chances).sum(axis=2, keepdims=True)
    between = np.var(logs, axis=0, ddof=1, where=trained[:, places, None])
    per_doubt = np.mean((between * chances).sum(axis=1) / doubt[places])
    per_row = per_doubt * np.mean(1 - (out_of_fold**2).sum(axis=1))
    return float(per_row * (1 / splits.repeats - 1 / len(splits)))
