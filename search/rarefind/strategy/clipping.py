"""Fit a space to the data, so that no trial is spent on a setting that cannot work."""

import math
from dataclasses import replace

import numpy as np

from rarefind.arrays import Array
from rarefind.config.space import Component, Space
from rarefind.methods.resamplers.ratios import oversampled, rare_size
from rarefind.methods.toolkit import describe


def narrowed(space: Space, fold_counts: Array) -> Space:
    """`fold_counts` holds the training rows of each class, a row per fold."""
    fewest = np.maximum(fold_counts.min(axis=0), 1)
    resamplers, idle = {}, {}
    for name, option in space.resamplers.items():
        # Built-in resamplers lower k by themselves for a tiny class. A plug-in may not.
        rare = int(fewest.min()) if option.plugin else rare_size(fewest)
        bounds = {"k_neighbors": (1.0, max(rare - 1.0, 1.0))}
        if name == "near_miss":
            bounds["n_neighbors"] = (1, fewest.min())
        if sizes := describe(space, "resampler", name).sizes:
            smallest = fewest.min() if sizes is oversampled else rare
            bounds["ratio"] = (min(1.1 * smallest / fewest.max(), 1.0), math.inf)
        option = resamplers[name] = _within(option, bounds)
        ratio = option.parameters["ratio"].nearest(1.0) if "ratio" in option.parameters else 1.0
        if sizes and all(
            np.abs(sizes(counts, ratio) - counts).max() <= 1 for counts in fold_counts
        ):
            idle[name] = resamplers.pop(name)
    rows = {"n_neighbors": (1.0, float(fold_counts.sum(axis=1).min()))}
    learners = {name: _within(option, rows) for name, option in space.learners.items()}
    if fold_counts.shape[1] == 2:  # One pair is just its base learner.
        learners = {
            k: v for k, v in learners.items() if k != "boosted_ovo" or space.grid
        } or learners
    return replace(space, resamplers=resamplers or idle, learners=learners)


def _within(option: Component, bounds: dict[str, tuple[float, float]]) -> Component:
    changed = {key: p.within(*bounds[key]) for key, p in option.parameters.items() if key in bounds}
    return replace(option, parameters=option.parameters | changed)
