"""TPE over a conditional space, as one small Optuna study per decision.

One study picks the resampler and the learner. Each resampler, learner and feature source has its
own for its parameters, so that an ask models only what it will use, and a learner that is behind
overall still learns from its own better trials.
"""

from collections.abc import Collection
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState, create_trial

from rarefind.config.configuration import ROLES, Config, Options, Params
from rarefind.config.parameter import Parameter
from rarefind.config.space import Space
from rarefind.methods.toolkit import stand_in
from rarefind.record.journal_lines import as_choice
from rarefind.strategy import configurations

_HISTORY = 120  # Trials per study. Beyond this, the best quarter and the latest are kept.


class ConditionalTpe:
    def __init__(self, space: Space, hidden: Collection[str] = ()) -> None:
        """`hidden` are the flat keys that something else chooses."""
        self._space, self._hidden = space, hidden
        self._histories: dict[str, list[FrozenTrial]] = {}
        self._studies: dict[str, optuna.Study] = {}

    def tell(self, config: Config, merit: float | None) -> None:
        """A trial with no merit was pruned or failed."""
        shares: dict[str, dict[str, BaseDistribution]] = {}
        for key, distribution in configurations.distributions(self._space, config).items():
            if not distribution.single() and key not in self._hidden:
                shares.setdefault(_study_name(key, config.params), {})[key] = distribution
        for name, share in shares.items():
            frozen = create_trial(
                # As pruned, a failed trial ranks last; as failed, TPE would not see it at all.
                state=TrialState.PRUNED if merit is None else TrialState.COMPLETE,
                value=merit,
                params={key: as_choice(config.params[key]) for key in share},
                distributions=share,
            )
            self._remember(name, frozen)

    def draw(self, seed: int) -> Config:
        asked: dict[str, optuna.Trial] = {}
        picked: Params = {}

        def choose(key: str, parameter: Parameter) -> object:
            if parameter.count == 1 or key in self._hidden:
                return parameter.middle()
            if (name := _study_name(key, picked)) not in asked:
                asked[name] = self._ask(name, (seed + len(asked)) % 2**32)
            return _suggest(asked[name], key, parameter)

        for role in ROLES:
            picked[role] = choose(role, configurations.choice_of(self._space, role))
        if other := stand_in(self._space, picked["resampler"], picked["learner"]):
            picked["resampler"] = other
        config = configurations.filled(self._space, picked["resampler"], picked["learner"], choose)
        for trial in asked.values():  # Only `tell` teaches, so a resumed study knows the same.
            trial.study.tell(trial, state=TrialState.FAIL)
        return config

    def _remember(self, name: str, frozen: FrozenTrial) -> None:
        history = self._histories.setdefault(name, [])
        history.append(frozen)
        if len(history) > _HISTORY:
            older, latest = history[: -_HISTORY // 4], history[-_HISTORY // 4 :]
            best = sorted((t for t in older if t.value is not None), key=lambda t: -(t.value or 0))
            history[:] = best[: _HISTORY // 4][::-1] + latest
            self._studies.pop(name, None)
        elif name in self._studies:
            self._studies[name].add_trial(frozen)

    def _ask(self, name: str, seed: int) -> optuna.Trial:
        if name not in self._studies:
            self._studies[name] = optuna.create_study(direction="maximize")
            self._studies[name].add_trials(self._histories.get(name, []))
        # A seed for each ask, as a sampler made anew on resuming would repeat its first draws.
        self._studies[name].sampler = optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=5, multivariate=True, group=True, constant_liar=False
        )
        return self._studies[name].ask()


def _study_name(key: str, picked: Options) -> str:
    if key in ROLES:
        return "structure"
    part = key.partition(".")[0]
    part = "learner" if part == "prepare" else part  # Which scaling suits depends on the learner.
    return f"{part} {picked[part]}" if part in ROLES else part


def _suggest(trial: optuna.Trial, key: str, parameter: Parameter) -> object:
    wanted: Any = configurations.distribution(parameter)
    if isinstance(wanted, CategoricalDistribution):
        choice = trial.suggest_categorical(key, wanted.choices)
        return parameter.choices[wanted.choices.index(choice)]
    suggest = trial.suggest_int if parameter.is_integer else trial.suggest_float
    value = suggest(key, wanted.low, wanted.high, step=wanted.step, log=wanted.log)
    return parameter.nearest(value)
