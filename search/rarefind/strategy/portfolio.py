"""The trials that a search starts with."""

from collections.abc import Iterator, Sequence

from rarefind.config.configuration import COLUMNS, Config, Options, Params
from rarefind.config.space import Space
from rarefind.features.feature_set import FeatureSet
from rarefind.methods.toolkit import describe, stand_in
from rarefind.strategy import configurations
from rarefind.strategy.column_fidelity import ColumnLadder
from rarefind.strategy.halving import RowLadder


class Portfolio:
    def __init__(
        self,
        space: Space,
        features: FeatureSet,
        rows: RowLadder,
        columns: ColumnLadder,
        carried: Sequence[Params],
    ) -> None:
        self._space, self._features, self._rows, self._columns = space, features, rows, columns
        self.entries = list(self._nearest(_wishes(space), columns.start))
        self.carried = list(self._nearest(carried, 0))  # Another study's best trials.
        self.own = [] if features.extractions else self.entries  # Those that can run by now.
        self._tried: list[tuple[str, Options]] = []

    def add_ready_features(self) -> None:
        """The first extracted features get the whole portfolio, and each later kind one trial."""
        runnable = self._features.runnable
        for name, extraction in self._features.extractions.items():
            for options in extraction.ready:
                if (name, options) in self._tried:
                    continue
                entries = self.entries[:1] if self._tried else self.entries
                if not self._tried:
                    self.carried = list(map(runnable, self.carried))
                self.own += [runnable(entry).with_features(name, options) for entry in entries]
                self._tried.append((name, options))

    def _nearest(self, wishes: Sequence[Params], usual_columns: int) -> Iterator[Config]:
        for wish in wishes:
            if wish.get("learner") not in (None, *self._space.learners):
                continue
            config = configurations.closest(self._space, wish)
            if not stand_in(self._space, config.resampler.name, config.learner.name):
                columns = self._columns.nearest(wish.get(COLUMNS, usual_columns))
                yield self._columns.at(self._rows.lowest(config), columns)


def _wishes(space: Space) -> list[Params]:
    """The space's portfolio, then what it lacks of the methods that every study must try."""
    wishes = list(space.portfolio)
    for role in ("learner", "resampler"):
        for name in space.options(role):
            is_due = describe(space, role, name).always_tried
            is_listed = any(wish.get(role) == name for wish in space.portfolio)
            if (is_due or not space.portfolio) and not is_listed:
                wishes.append({role: name})
    return wishes
