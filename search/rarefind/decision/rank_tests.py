"""Compare methods over many data sets by their ranks (Demsar, 2006)."""

import itertools
from typing import Any

import numpy as np
from scipy import stats

from rarefind.arrays import Array

ALPHA = 0.05


def rank_tests(scores: Array, names: list[str]) -> dict[str, Any]:
    """`scores` has a row per data set and a column per method. Higher is better; rank 1 is best."""
    sets, methods = scores.shape
    ranks = stats.rankdata(-scores.round(12), axis=1)  # A rounding error breaks no tie.
    means = ranks.mean(axis=0)
    order = np.lexsort((-scores.mean(axis=0), means))  # Of equal ranks, the better score first.
    found: dict[str, Any] = {"mean_ranks": {names[i]: float(means[i]) for i in order}, "sets": sets}
    if sets < 2 or methods < 2:
        return found | {"friedman": None, "critical_difference": None, "pairs": []}

    # Friedman's statistic, corrected for ties. SciPy's own refuses two methods.
    within = ((ranks - ranks.mean()) ** 2).sum() / (sets * (methods - 1))
    chi_square = float(sets * ((means - ranks.mean()) ** 2).sum() / within) if within else 0.0
    error = np.sqrt(methods * (methods + 1) / (12 * sets))
    pairs = list(itertools.combinations(order, 2))
    gaps = np.array([means[worse] - means[better] for better, worse in pairs])
    nemenyi = stats.studentized_range.sf(gaps / error, methods, np.inf)
    holm = _holm(np.array([_wilcoxon(scores[:, a] - scores[:, b]) for a, b in pairs]))
    return found | {
        "friedman": {"chi_square": chi_square, "p": float(stats.chi2.sf(chi_square, methods - 1))},
        "critical_difference": float(stats.studentized_range.isf(ALPHA, methods, np.inf) * error),
        "pairs": [
            {
                "better": names[a],
                "worse": names[b],
                "nemenyi_p": float(p),
                "wilcoxon_holm_p": float(q),
            }
            for (a, b), p, q in zip(pairs, nemenyi, holm, strict=True)
        ],
    }


def _wilcoxon(differences: Array) -> float:
    differences = differences.round(12)  # Or equal gaps would be told apart by rounding error.
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0
    tied = len(np.unique(np.abs(differences))) < len(differences)
    return float(
        stats.wilcoxon(
            differences, method="asymptotic" if tied and len(differences) > 9 else "auto"
        ).pvalue
    )


def _holm(p_values: Array) -> Array:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
