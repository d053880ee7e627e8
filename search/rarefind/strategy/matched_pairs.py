"""Trials for the verdict on resampling: a leading trial again, with only its resampler changed."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from rarefind.config.configuration import Choice, Config
from rarefind.config.space import Space
from rarefind.methods.toolkit import describe, stand_in
from rarefind.strategy import configurations

_FIRST_TURN, _EARLY_TRIALS = 9, 20
_EARLY_GAP, _LATER_GAP = 5, 8  # One trial in so many is for the verdict.
_LATER_SHARE = 0.15  # Of the computing.
_LEARNERS = 2
_RESAMPLERS_EACH = 2


def is_turn(number: int) -> bool:
    """It depends on no budget, so that an extended study is the same as one long run."""
    gap = _EARLY_GAP if number < _EARLY_TRIALS else _LATER_GAP
    return number >= _FIRST_TURN and (number - _FIRST_TURN) % gap == 0


class MatchedPairs:
    def __init__(self, space: Space, is_new: Callable[[Config], bool]) -> None:
        self._space, self._is_new = space, is_new
        self._saved = 0.0  # In estimated seconds.
        # The portfolio's resamplers are the likeliest to help, and at sound settings.
        wishes = [*space.portfolio, *({"resampler": name} for name in space.resamplers)]
        choices: dict[str, Choice] = {}
        for wish in wishes:
            if wish.get("resampler") in space.resamplers:
                choices.setdefault(wish["resampler"], configurations.closest(space, wish).resampler)
        self._resampled = [own for own in choices.values() if self._resamples(own)]
        self._plain = [own for own in choices.values() if not self._resamples(own)]

    def note_start(self, number: int, seconds: float) -> None:
        self._saved += _LATER_SHARE * seconds - (seconds if is_turn(number) else 0)
        if number < _EARLY_TRIALS:
            self._saved = max(self._saved, 0)

    def allowance(self, number: int) -> float:
        """Each new leader lacks its partners, and leaders grow dearer as a search goes on."""
        return math.inf if number < _EARLY_TRIALS else self._saved

    def partners(self, leaders: Sequence[Config]) -> Iterator[Config]:
        """The missing ones, the most needed first: each leader's opposite, and then the others."""
        if not (self._resampled and self._plain):
            return
        anchors = [
            config
            for config in leaders
            if not describe(self._space, "learner", config.learner.name).resamples
        ]
        each = [self._partners_of(config) for config in anchors[:_LEARNERS]]
        opposites = [partner for partners in each for partner in partners[:1]]
        others = [partner for partners in each for partner in partners[1:]]
        yield from filter(self._is_new, [*opposites, *others])

    def _partners_of(self, config: Config) -> list[Config]:
        learner = config.learner.name
        plain = [own for own in self._plain if not stand_in(self._space, own.name, learner)]
        resampled = self._resampled[:_RESAMPLERS_EACH]
        choices = (
            [*plain, *resampled] if self._resamples(config.resampler) else [*resampled, *plain]
        )
        others = (own for own in choices if own.name != config.resampler.name)
        return [replace(config, resampler=own) for own in others]

    def _resamples(self, resampler: Choice) -> bool:
        return describe(self._space, "resampler", resampler.name).resamples
