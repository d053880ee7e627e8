"""The points of a space: build one from wishes, list them all, and describe one to Optuna."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from rarefind.config.parameter import Parameter
from rarefind.config.space import Component, Space
from rarefind.methods.toolkit import ROLES, Params, describe
from rarefind.record.journal_lines import as_choice
from rarefind.strategy.column_fidelity import COLUMNS
from rarefind.strategy.row_fidelity import SAMPLE

Chooser = Callable[[str, Parameter], Any]


def choice_of(space: Space, role: str) -> Parameter:
    return Parameter(tuple(space.options(role)))


def components(space: Space, params: Mapping[str, Any]) -> dict[str, Component]:
    chosen = {role: space.options(role)[params[role]] for role in ROLES}
    return {"image": space.images, "prepare": space.prepare} | chosen


def filled(space: Space, resampler: str, learner: str, choose: Chooser) -> Params:
    """A whole point, asking `choose` for each parameter that applies."""
    params: Params = {"resampler": resampler, "learner": learner}
    for role, component in components(space, params).items():
        own: dict[str, Any] = {}
        for name, parameter in component.parameters.items():
            if parameter.applies(own):
                params[f"{role}.{name}"] = own[name] = choose(f"{role}.{name}", parameter)
    return params


def closest(space: Space, wish: Mapping[str, Any]) -> Params:
    """The point nearest to a portfolio entry. What it leaves open takes a middling value."""
    resampler, learner = (choice_of(space, role).nearest(wish.get(role)) for role in ROLES)
    return filled(
        space,
        resampler,
        learner,
        lambda key, p: p.nearest(wish[key]) if key in wish else p.middle(),
    )


def is_pointless(space: Space, resampler: str, learner: str) -> bool:
    """Class weights for a learner that takes none would repeat the trial without them."""
    return (
        resampler == "class_weights"
        and "none" in space.resamplers
        and not describe(space, "learner", learner).takes_weights
    )


def is_finite(space: Space) -> bool:
    parts = space.components()
    return all(math.isfinite(p.count) for part in parts for p in part.parameters.values())


def image_settings(space: Space) -> list[Params]:
    """Every setting of the image features, in the order in which they are worth extracting."""

    def place(setting: Params) -> list[int]:
        return [
            space.images.parameters[key].values().index(setting[f"image.{key}"])
            for key in ("size", "flip", "backbone")
            if f"image.{key}" in setting
        ]

    return sorted(_settings("image", space.images), key=place)


def every_point(space: Space) -> Iterator[Params]:
    """All points of a finite space. Those that share a resampled fold come together."""
    preparations = itertools.product(image_settings(space), _settings("prepare", space.prepare))
    for prepare in (images | rest for images, rest in preparations):
        for resampler, sampling in space.resamplers.items():
            for balance in _settings("resampler", sampling):
                for learner, learning in space.learners.items():
                    if not is_pointless(space, resampler, learner):
                        for fit in _settings("learner", learning):
                            yield (
                                {"resampler": resampler, "learner": learner}
                                | prepare
                                | balance
                                | fit
                            )


def _settings(role: str, component: Component) -> Iterator[Params]:
    free = {name: p for name, p in component.parameters.items() if not p.when}
    lists = {name: p.values() for name, p in free.items()}
    if "n_estimators" in lists:  # Last, and the most first: XGBoost cuts fewer rounds from more.
        lists["n_estimators"] = sorted(lists.pop("n_estimators"), reverse=True)
    for values in itertools.product(*lists.values()):
        own = dict(zip(lists, values, strict=True))
        rest = {name: p for name, p in component.parameters.items() if p.when and p.applies(own)}
        for more in itertools.product(*(p.values() for p in rest.values())):
            both = own | dict(zip(rest, more, strict=True))
            yield {f"{role}.{name}": value for name, value in both.items()}


def distribution(parameter: Parameter) -> BaseDistribution:
    if parameter.choices:
        return CategoricalDistribution([as_choice(choice) for choice in parameter.choices])
    top = parameter.nearest(parameter.high)
    if parameter.is_integer:
        return IntDistribution(parameter.low, top, parameter.log, parameter.step or 1)
    return FloatDistribution(parameter.low, top, parameter.log, parameter.step)


def distributions(space: Space, params: Params) -> dict[str, BaseDistribution]:
    described = {role: distribution(choice_of(space, role)) for role in ROLES}
    for key in (SAMPLE, COLUMNS):  # Set by the size of the table, unless the space has them too.
        if key in params:
            described[key] = IntDistribution(0, 2**40)
    for role, component in components(space, params).items():
        for name, parameter in component.parameters.items():
            if (key := f"{role}.{name}") in params:
                described[key] = distribution(parameter)
    return described
