"""The stretches of time that a history covers, and the gaps in it that would bend features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rarefind.arrays import Array
from rarefind.data.labels import UNLABELLED
from rarefind.features.history.events import Events
from rarefind.features.history.recipe import Recipe

_NEVER = 2**61
_LONGER_THAN_ANY = 1.5  # A gap is this many times the longest silence of training,
_SHARE_OF_WINDOW = 0.25  # and at least this much of the shortest window.


class HistoryGapWarning(UserWarning):
    """Rows were scored without a part of the history that their features are made of."""


@dataclass(frozen=True)
class Stretches:
    """Sorted periods in which no silence is longer than `patience`."""

    starts: Array
    ends: Array
    patience: int

    @classmethod
    def of_training(cls, times: Array, window: int) -> Self:
        """Training saw nothing before its first row either, so that time counts as covered."""
        silence = np.diff(np.sort(times)).max(initial=0)
        patience = int(max(silence * _LONGER_THAN_ANY, window * _SHARE_OF_WINDOW))
        return cls(np.array([-_NEVER]), times.max(keepdims=True), patience)

    def emptied(self) -> Self:
        return replace(self, starts=self.starts[:0], ends=self.ends[:0])

    def including(self, times: Array) -> Self:
        if not len(times):
            return self
        # Sorted apart, the k-th end is before the next start only where no period spans the two.
        starts, ends = np.sort(np.append(self.starts, times)), np.sort(np.append(self.ends, times))
        is_gap = starts[1:] - ends[:-1] > self.patience
        return replace(
            self, starts=starts[np.append(True, is_gap)], ends=ends[np.append(is_gap, True)]
        )

    def without(self, start: int, end: int) -> Self:
        before, after = self.starts < start, self.ends >= end
        starts = np.append(self.starts[before], np.maximum(self.starts[after], end))
        ends = np.append(np.minimum(self.ends[before], start), self.ends[after])
        return replace(self, starts=starts, ends=ends)

    def worst_gap(self, starts: Array, ends: Array) -> tuple[int, int] | None:
        """The gap that takes most from one of these periods, up to that period's end."""
        opens, closes = self.ends, np.append(self.starts[1:], _NEVER)
        last = starts.searchsorted(closes).clip(1) - 1  # The period that is nearest to each gap.
        first = ends.searchsorted(opens).clip(max=len(ends) - 1)
        nearest = np.stack([first, last])
        until = np.minimum(closes, ends[nearest])
        lost = until - np.maximum(opens, starts[nearest])
        worst = np.unravel_index(lost.argmax(), lost.shape)
        return (int(opens[worst[1]]), int(until[worst])) if lost[worst] > self.patience else None


@dataclass(frozen=True)
class Coverage:
    rows: Stretches
    labels: Stretches | None  # None where no label is used.

    @classmethod
    def of_training(cls, events: Events, recipe: Recipe) -> Self:
        rows = Stretches.of_training(events.times, recipe.windows[0])
        if recipe.delay is None:
            return cls(rows, None)
        return cls(rows, Stretches.of_training(_labelled(events), recipe.windows[0]))

    def including(self, events: Events) -> Self:
        labels = self.labels and self.labels.including(_labelled(events))
        return type(self)(self.rows.including(events.times), labels)

    def without(self, start: int, end: int) -> Self:
        return type(self)(
            self.rows.without(start, end), self.labels and self.labels.without(start, end)
        )

    def gaps(self, scored: Stretches, recipe: Recipe) -> Iterator[str]:
        """What the scored rows lack, in sentences."""
        if not len(scored.starts):
            return
        clock, starts = recipe.clock, scored.starts - recipe.reach
        advice = "with --history FILE, or in Python with model.updated(rows)."
        if gap := self.rows.worst_gap(starts, scored.ends):
            yield (
                f"The history has a gap: no rows for {clock.words(gap[1] - gap[0])} after "
                f"{clock.moment(gap[0])}. Features look back {clock.words(recipe.reach)}, so the "
                f"scores that follow it are bent. Give the rows in between {advice}"
            )
        late = self.labels and self.labels.worst_gap(starts, scored.ends - (recipe.delay or 0))
        if late and not (gap and late[1] - late[0] <= gap[1] - gap[0] + self.rows.patience):
            yield (
                f"The history has a gap: no labels for {clock.words(late[1] - late[0])} after "
                f"{clock.moment(late[0])}, though they should have arrived, so the scores that "
                f"follow it are bent. Put them in the column {recipe.target!r}, or give them "
                f"{advice}"
            )


def _labelled(events: Events) -> Array:
    return events.times[events.labels != UNLABELLED]
