"""Coordinate search over the feature sources: one change at a time, on the leading trial.

Each change is a matched pair, which is far more telling than a draw that changes everything.
Extracted features that every trial needs are left to TPE: which exist changes as the search runs.
"""

from collections.abc import Iterator
from dataclasses import replace

from rarefind.config.configuration import USE, Config, Options, key_of
from rarefind.config.space import Component, Space
from rarefind.features.feature_set import FeatureSet


class FeatureSearch:
    def __init__(self, space: Space, features: FeatureSet) -> None:
        self._extractions = features.extractions
        self.components = {
            name: part
            for name, part in space.features.items()
            if name not in features.extractions or USE in part.parameters
        }
        self._tried: set[str] = set()

    def note_start(self, config: Config) -> None:
        self._tried.update(key_of(name, config.features[name]) for name in self.components)

    def changes(self, config: Config) -> Iterator[Config]:
        """The trial with one parameter of one source at another of its values."""
        for name, component in self.components.items():
            own, extraction = config.features[name], self._extractions.get(name)
            for options in extraction.ready if extraction else _neighbours(component, own):
                if options != own:
                    yield config.with_features(name, options)

    def untried_changes(self, config: Config) -> Iterator[Config]:
        for changed in self.changes(config):
            if any(key_of(n, changed.features[n]) not in self._tried for n in self.components):
                yield changed

    def like(self, config: Config, leader: Config | None) -> Config:
        """The trial with the leader's features."""
        if leader is None:
            return config
        inherited = {name: leader.features[name] for name in self.components}
        return replace(config, features={**config.features, **inherited})

    def without(self, config: Config) -> Config:
        """What is left to tell a trial by, whichever features it inherits."""
        others = {name: own for name, own in config.features.items() if name not in self.components}
        return replace(config, features=others)


def _neighbours(component: Component, options: Options) -> Iterator[Options]:
    for name, value in options.items():
        for other in component.parameters[name].extremes():
            if other != value:
                yield _completed(component, {**options, name: other})


def _completed(component: Component, wish: Options) -> Options:
    options: dict[str, object] = {}
    for name, parameter in component.parameters.items():
        if parameter.applies(options):
            options[name] = wish.get(name, parameter.middle())
    return options
