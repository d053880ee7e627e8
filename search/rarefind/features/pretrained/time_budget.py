"""Which views of a study's items there is time to extract."""

import math
from collections.abc import Collection, Mapping

from rarefind.config.settings import DEFAULT_TRIALS
from rarefind.features.pretrained.feature_cache import Shelf
from rarefind.features.pretrained.views import View
from rarefind.features.source import StudyContext

_SHARE_OF_THE_TIME = 0.6
_SECONDS_PER_TRIAL = 3.0  # What a trial is taken to be worth, where there is no time limit.
_FEWEST_SECONDS = 60.0
_PAST_GIVING_UP = 0.25  # A view that is this far along gets finished.


class ExtractionBudget:
    """Cached views count against it too, so the same study again extracts nothing."""

    def __init__(self, shelves: Mapping[View, Shelf], context: StudyContext) -> None:
        self._shelves, self._is_shipped = shelves, context.is_shipped_space
        self._seconds = _seconds_allowed(context)
        self.workers: float = math.inf  # Those with a GPU, or else the cores. Unknown at first.
        # Which speeds count: a guess until the first shard is back.
        self.on_gpu = any(shelf.seconds_each(on_gpu=True) for shelf in shelves.values())

    def cost(self, view: View) -> float | None:
        """Core seconds for all items, from the speed of this view or another of its backbone."""
        for other in (view, *self._shelves):
            shelf = self._shelves[other]
            each = shelf.seconds_each(on_gpu=self.on_gpu)
            if each is not None and other.backbone == view.backbone:
                return each * view.effort / other.effort * len(shelf.has)
        return None

    def affordable(self, failed: Collection[View]) -> list[View]:
        """The unfinished views that fit, in order. One of unknown speed is tried, to find out."""
        whole = [view for view, shelf in self._shelves.items() if shelf.has.all()]
        spent = sum(self.cost(view) or 0 for view in whole)
        wanted: list[View] = []
        for view, shelf in self._shelves.items():
            if view in (*whole, *failed) or not self._is_of_use(view, [*whole, *wanted]):
                continue
            if (cost := self.cost(view)) is None:
                return [*wanted, view]
            if spent + cost <= self._seconds * self.workers or shelf.has.mean() > _PAST_GIVING_UP:
                wanted.append(view)
                spent += cost
        return wanted

    def _is_of_use(self, view: View, coming: list[View]) -> bool:
        if view.adds_to and view.adds_to not in coming:
            return False
        # In a shipped space, a view cheaper than the first only makes do with little time.
        usual = next(iter(self._shelves)).effort
        is_stopgap = self._is_shipped and view.effort < usual
        return not (is_stopgap and any(other.effort >= usual for other in coming))


def _seconds_allowed(context: StudyContext) -> float:
    call = context.call
    if context.is_grid:
        return math.inf
    if call.time:
        return _SHARE_OF_THE_TIME * call.time
    if context.is_shipped_space:
        return max(_SECONDS_PER_TRIAL * (call.trials or DEFAULT_TRIALS), _FEWEST_SECONDS)
    return math.inf
