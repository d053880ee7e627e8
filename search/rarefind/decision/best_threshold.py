"""The best cut on scores from anywhere, outside any study."""

from typing import Any

import numpy as np
import pandas as pd

from rarefind.decision.counts import judges_decisions
from rarefind.decision.goal import Goal
from rarefind.decision.rule import CutRule
from rarefind.decision.truth import Truth
from rarefind.decision.tuning import best_cut
from rarefind.errors import InputError, listed


def best_threshold(
    y: Any, scores: Any, *, metric: str = "f1", positive: Any = None, sample_weight: Any = None
) -> float:
    """The cut for `scores >= cut` that is best of all possible ones on these very rows.

    `scores` rise with the `positive` class, by default the later of the two in sorted order.
    """
    y, scores = np.asarray(y), np.asarray(scores, float)
    weights = None if sample_weight is None else np.asarray(sample_weight, float)
    if (
        y.ndim != 1
        or scores.shape != y.shape
        or np.shape(y if weights is None else weights) != y.shape
    ):
        raise InputError("Give one label, one score and any weight for each row.")
    if not np.isfinite(scores).all():
        raise InputError("The scores must be finite numbers.")
    if metric == "cost" or not judges_decisions(metric):
        raise InputError(f"A cut cannot be chosen by {metric!r}. Use the likes of f1, f2 or mcc.")
    classes = sorted(pd.unique(y).tolist())
    if len(classes) != 2 or positive not in (None, *classes):
        raise InputError(f"Two classes are needed, one of them `positive`, not {listed(classes)}.")
    truth = Truth((y == (classes[1] if positive is None else positive)).astype(np.intp), weights)
    return best_cut(CutRule(1, 0.5), Goal(metric, classes=2, common=0), truth, scores, []).cut
