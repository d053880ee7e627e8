"""A leading booster again, with more of what only costs time: rounds, and then larger trees.

Random draws seldom find these, since they are a corner of the space and too dear to try blindly.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from rarefind.config.configuration import Choice, Config
from rarefind.config.space import Space

_SLOWER = {"n_estimators": 3, "max_iter": 3, "learning_rate": 0.5}
_LARGER = {"num_leaves": 3, "max_leaves": 3, "max_leaf_nodes": 3, "max_depth": 1.5, "depth": 1.4}


def grown(space: Space, config: Config) -> Iterator[Config]:
    """Within the space. A step that gains makes a new leader, which is then grown in its turn."""
    if "learning_rate" in config.learner.options:
        for factors in (_SLOWER, _LARGER):
            yield _scaled(space, config, factors)


def _scaled(space: Space, config: Config, factors: Mapping[str, float]) -> Config:
    name, options = config.learner.name, dict(config.learner.options)
    parameters = space.learners[name].parameters
    for key in factors.keys() & options.keys():
        has_dependants = any(key in other.when for other in parameters.values())
        if isinstance(options[key], int | float) and not has_dependants:
            options[key] = parameters[key].nearest(options[key] * factors[key])
    return replace(config, learner=Choice(name, options))
