"""TPE over a conditional space, as one small Optuna study per decision.

One study picks the resampler and the learner. Each resampler and each learner has its own for its
parameters, so that an ask models only what it will use, and a learner that is behind overall
still learns from its own better trials.
"""

from collections.abc import Mapping
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import TrialState, create_trial

from rarefind.config.parameter import Parameter
from rarefind.config.space import Space
from rarefind.methods.toolkit import ROLES, Params
from rarefind.record.journal_lines import as_choice
from rarefind.record.trial import Trial
from rarefind.strategy import configurations

_HISTORY = 120  # Trials per study. Beyond this, the best quarter and the latest are kept.
_OUTSIDE_THE_LIMITS = -1e12


class Sampler:
    def __init__(self, space: Space, sign: int) -> None:
        self._space, self._sign = space, sign
        self._histories: dict[str, list[optuna.trial.FrozenTrial]] = {}
        self._studies: dict[str, optuna.Study] = {}

    def learn(self, trial: Trial, distributions: Mapping[str, BaseDistribution]) -> None:
        shares: dict[str, dict[str, BaseDistribution]] = {}
        for key, distribution in distributions.items():
            if not distribution.single():
                shares.setdefault(_owner(key, trial.params), {})[key] = distribution
        merit = None
        if trial.value is not None:
            missed = trial.shortfall > 0
            merit = (
                _OUTSIDE_THE_LIMITS * (1 + trial.shortfall) if missed else self._sign * trial.value
            )
        for owner, share in shares.items():
            frozen = create_trial(
                # As pruned, a failed trial ranks last; as failed, TPE would not see it at all.
                state=TrialState.PRUNED if merit is None else TrialState.COMPLETE,
                value=merit,
                params={key: as_choice(trial.params[key]) for key in share},
                distributions=share,
            )
            self._remember(owner, frozen)

    def draw(self, seed: int) -> Params:
        asked: dict[str, optuna.Trial] = {}
        picked: Params = {}

        def choose(key: str, parameter: Parameter) -> Any:
            if parameter.count == 1:
                return parameter.middle()
            if (owner := _owner(key, picked)) not in asked:
                asked[owner] = self._ask(owner, (seed + len(asked)) % 2**32)
            return _suggest(asked[owner], key, parameter)

        for role in ROLES:
            picked[role] = choose(role, configurations.choice_of(self._space, role))
        if configurations.is_pointless(self._space, picked["resampler"], picked["learner"]):
            picked["resampler"] = "none"
        params = configurations.filled(self._space, picked["resampler"], picked["learner"], choose)
        for trial in asked.values():  # Only `learn` teaches, so a resumed study knows the same.
            trial.study.tell(trial, state=TrialState.FAIL)
        return params

    def _remember(self, owner: str, frozen: optuna.trial.FrozenTrial) -> None:
        history = self._histories.setdefault(owner, [])
        history.append(frozen)
        if len(history) > _HISTORY:
            older, latest = history[: -_HISTORY // 4], history[-_HISTORY // 4 :]
            best = sorted((t for t in older if t.value is not None), key=lambda t: -(t.value or 0))
            history[:] = best[: _HISTORY // 4][::-1] + latest
            self._studies.pop(owner, None)
        elif owner in self._studies:
            self._studies[owner].add_trial(frozen)

    def _ask(self, owner: str, seed: int) -> optuna.Trial:
        if owner not in self._studies:
            self._studies[owner] = optuna.create_study(direction="maximize")
            self._studies[owner].add_trials(self._histories.get(owner, []))
        self._studies[owner].sampler = optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=5, multivariate=True, group=True, constant_liar=False
        )
        return self._studies[owner].ask()


def _owner(key: str, params: Params) -> str:
    role = key.partition(".")[0]
    if key in ROLES:
        return "structure"
    if role == "image":
        return role
    role = "learner" if role == "prepare" else role
    return f"{role} {params[role]}"


def _suggest(trial: optuna.Trial, key: str, parameter: Parameter) -> Any:
    wanted: Any = configurations.distribution(parameter)
    if isinstance(wanted, CategoricalDistribution):
        return parameter.choices[
            wanted.choices.index(trial.suggest_categorical(key, wanted.choices))
        ]
    suggest = trial.suggest_int if parameter.is_integer else trial.suggest_float
    return parameter.nearest(
        suggest(key, wanted.low, wanted.high, step=wanted.step, log=wanted.log)
    )
