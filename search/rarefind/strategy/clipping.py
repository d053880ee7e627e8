"""Fit a space to the data, so that no trial is spent on a setting that cannot work."""

from dataclasses import replace

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import ROLES
from rarefind.config.space import Component, Space
from rarefind.methods.method import Bounds, Method
from rarefind.methods.toolkit import describe


def clipped(space: Space, fold_counts: Array) -> Space:
    """`fold_counts` holds the training rows of each class, a row per fold."""
    resamplers, learners = (
        {
            name: _within(option, describe(space, role, name).bounds(fold_counts))
            for name, option in space.options(role).items()
        }
        for role in ROLES
    )
    active = {
        name: option
        for name, option in resamplers.items()
        if not _changes_nothing(describe(space, "resampler", name), option, fold_counts)
    }
    distinct = {
        name: option
        for name, option in learners.items()
        if space.grid or describe(space, "learner", name).fewest_classes <= fold_counts.shape[1]
    }
    return replace(space, resamplers=active or resamplers, learners=distinct or learners)


def _changes_nothing(resampler: Method, option: Component, fold_counts: Array) -> bool:
    """Whether the classes are as even already as its highest ratio would make them."""
    if not (sizes := resampler.sizes):
        return False
    ratio = option.parameters["ratio"].nearest(1.0) if "ratio" in option.parameters else 1.0
    return all(np.abs(sizes(counts, ratio) - counts).max() <= 1 for counts in fold_counts)


def _within(option: Component, bounds: Bounds) -> Component:
    changed = {key: p.within(*bounds[key]) for key, p in option.parameters.items() if key in bounds}
    return replace(option, parameters=option.parameters | changed)
