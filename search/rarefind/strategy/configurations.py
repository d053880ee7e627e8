"""The configurations in a space: build one, list them all, and describe one to Optuna."""

import itertools
import math
from collections.abc import Callable, Iterator

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from rarefind.config.configuration import COLUMNS, ROLES, ROWS, Choice, Config, Options, Params
from rarefind.config.parameter import Parameter
from rarefind.config.space import Component, Space
from rarefind.features.feature_set import FeatureSet
from rarefind.methods.toolkit import describe, stand_in
from rarefind.record.journal_lines import as_choice


def choice_of(space: Space, role: str) -> Parameter:
    return Parameter(tuple(space.options(role)))


def filled(
    space: Space, resampler: str, learner: str, choose: Callable[[str, Parameter], object]
) -> Config:
    """A whole configuration, asking `choose` for each parameter that applies, by its flat key."""
    params: Params = {"resampler": resampler, "learner": learner}
    for part, component in _components(space, resampler, learner).items():
        own: Params = {}
        for name, parameter in component.parameters.items():
            if parameter.applies(own):
                params[f"{part}.{name}"] = own[name] = choose(f"{part}.{name}", parameter)
    return Config.of(params)


def closest(space: Space, wish: Options) -> Config:
    """The one nearest to a portfolio entry. What that leaves open takes a middling value."""

    def choose(key: str, parameter: Parameter) -> object:
        return parameter.nearest(wish[key]) if key in wish else parameter.middle()

    resampler, learner = (choice_of(space, role).nearest(wish.get(role)) for role in ROLES)
    return filled(space, resampler, learner, choose)


def is_finite(space: Space) -> bool:
    parts = space.components()
    return all(math.isfinite(p.count) for part in parts for p in part.parameters.values())


def every_config(space: Space, features: FeatureSet) -> Iterator[Config]:
    """All of a finite space. Those that share a resampled fold come together."""
    each_source = [source.every_option() for source in features.sources.values()]
    for *chosen, prepare in itertools.product(*each_source, space.prepare.combinations()):
        options = dict(zip(features.sources, chosen, strict=True))
        for resampler in _every_choice(space, "resampler"):
            for learner in _every_choice(space, "learner"):
                if not stand_in(space, resampler.name, learner.name):
                    # Through the flat form, which tells the fidelity from the preparation.
                    yield Config.of(Config(resampler, learner, prepare, options).params)


def _every_choice(space: Space, role: str) -> Iterator[Choice]:
    for name, component in space.options(role).items():
        for options in component.combinations(describe(space, role, name).descending):
            yield Choice(name, options)


def distribution(parameter: Parameter) -> BaseDistribution:
    if parameter.choices:
        return CategoricalDistribution([as_choice(choice) for choice in parameter.choices])
    top = parameter.nearest(parameter.high)
    if parameter.is_integer:
        return IntDistribution(parameter.low, top, parameter.log, parameter.step or 1)
    return FloatDistribution(parameter.low, top, parameter.log, parameter.step)


def distributions(space: Space, config: Config) -> dict[str, BaseDistribution]:
    described = {role: distribution(choice_of(space, role)) for role in ROLES}
    for key in (ROWS, COLUMNS):  # Set by the size of the table, unless the space has them too.
        if key in config.params:
            described[key] = IntDistribution(0, 2**40)
    for part, component in _components(space, config.resampler.name, config.learner.name).items():
        for name, parameter in component.parameters.items():
            if (key := f"{part}.{name}") in config.params:
                described[key] = distribution(parameter)
    return described


def _components(space: Space, resampler: str, learner: str) -> dict[str, Component]:
    chosen = {"resampler": space.resamplers[resampler], "learner": space.learners[learner]}
    return space.features | {"prepare": space.prepare} | chosen
