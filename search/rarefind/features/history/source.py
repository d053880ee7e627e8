"""History as a feature source. Its blocks are made once, and each fold keeps the best of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.config.configuration import USE, Options, key_of
from rarefind.config.parameter import Parameter
from rarefind.config.settings import Settings
from rarefind.config.space import Component
from rarefind.data.class_sample import at_most_per_class
from rarefind.data.clock import Clock
from rarefind.data.event_log import Coder
from rarefind.data.table import Table
from rarefind.features.fitted import Feature, Inputs, Transform, figure
from rarefind.features.history.aggregates import blocks_of, features_of
from rarefind.features.history.coverage import Coverage, Stretches
from rarefind.features.history.encoder import HistoryEncoder
from rarefind.features.history.events import Events
from rarefind.features.history.followed import events_of, recipe_for
from rarefind.features.history.recipe import Quantity, Recipe
from rarefind.features.history.windows import spans_in, window_choices, window_lengths
from rarefind.features.source import FeatureSource, FoldRows, StudyContext, optional

_FEATURES = [8, 20, 50]
_SCREENING_ROWS = 4000  # Per class.
_SECONDS_PER_SCREENED_CELL = 3e-7
_FOLLOWS_THE_CLOCK, _ROWS_CORRELATED = 0.9, 1000  # Rank correlation.


@dataclass(frozen=True)
class HistoryFeatures:
    """Some columns of each entity's block."""

    blocks: list[str]
    places: list[Array]
    described: list[Feature]

    def apply(self, inputs: Inputs) -> Array:
        both = zip(self.blocks, self.places, strict=True)
        return np.hstack([inputs.blocks[name].take(places, axis=1) for name, places in both])

    def features(self) -> list[Feature]:
        return self.described

    def tell(self, place: int, inputs: Inputs) -> list[str]:
        feature, values = self.described[place], self.apply(inputs)[:, place].tolist()
        if len(feature.saying) == 1:  # It is true or false.
            return [("" if value == 1 else "not ") + feature.saying[0] for value in values]
        return [
            figure(value).join(feature.saying)
            if feature.saying and not np.isnan(value)
            else f"{feature.name}: {figure(value)}"
            for value in values
        ]


class HistorySource(FeatureSource):
    name = "history"
    title = "entities' history"
    stored = (
        *(HistoryEncoder, HistoryFeatures, Feature, Recipe, Quantity, Clock, Coder),
        *(Events, Coverage, Stretches),
    )

    @classmethod
    def check(cls, given: Component) -> None:
        given.require_names(cls.name, {USE, "windows", "features"}, {USE: (True, False)})
        given.require_numbers(
            cls.name, "features", lambda most: isinstance(most, int) and most > 0, "a whole number"
        )
        if windows := given.parameters.get("windows"):
            for choice in windows.choices or ["a range"]:
                spans_in(choice)

    @classmethod
    def searched(
        cls, given: Component, table: Table, settings: Settings, *, is_grid: bool
    ) -> Component | None:
        if table.events is None or table.times is None:
            return None
        rows = slice(table.own_rows)
        times, ids = (
            table.clock.ticks(table.times[rows]),
            table.events.codes[: table.events.entities],
        )
        usual = {
            USE: [True, False] if table.columns else True,
            "windows": window_choices(table.clock, times, ids[:, rows]),
            "features": _FEATURES,
        }
        if is_grid and not given.parameters:  # `--entity` has asked for it.
            given = Component({USE: Parameter((True,))})
        searched = optional(given, usual, is_grid=is_grid)
        for choice in searched.parameters["windows"].choices if searched else ():
            window_lengths(table.clock, choice)
        return searched

    @classmethod
    def fit(cls, fold: FoldRows, options: Options) -> tuple[Transform, Array]:
        windows = options["windows"]
        recipe, ranks = fold.memo(key_of(cls.name, windows), partial(_ranked, fold, windows))
        places, described, start = [], [], 0
        for entity in range(recipe.entities):
            features = features_of(recipe, entity)
            places.append(
                np.flatnonzero(ranks[start : start + len(features)] < options["features"])
            )
            described += [features[place] for place in places[-1]]
            start += len(features)
        transform = HistoryFeatures(recipe.blocks, places, described)
        return transform, transform.apply(fold.inputs)

    def __init__(self, searched: Component, context: StudyContext) -> None:
        super().__init__(searched, context)
        self._made: dict[str, Array] = {}

    def blocks(self, options: Options) -> dict[str, Callable[[], Array]]:
        recipe = self._recipe(options)
        return {name: partial(self._block, recipe, name) for name in recipe.blocks}

    def width(self, options: Options) -> int:
        return min(options["features"], self._full_width)

    def seconds(self, options: Options, rows: float) -> float:
        return min(rows, 2 * _SCREENING_ROWS) * self._full_width * _SECONDS_PER_SCREENED_CELL

    def encoder(self, used: Sequence[Options], *, for_estimate: bool) -> HistoryEncoder:
        recipes = {recipe.blocks[0]: recipe for recipe in map(self._recipe, used)}
        return HistoryEncoder.of_training(list(recipes.values()), self._events)

    def notes(self) -> Iterator[str]:
        if self._usual.delay is None:
            yield (
                "Earlier labels are not used as history. If they will be known when predicting, "
                "say how long each takes with --label-delay, such as 7d or 0s."
            )

    def _recipe(self, options: Options) -> Recipe:
        return replace(self._usual, windows=window_lengths(self._usual.clock, options["windows"]))

    def _block(self, recipe: Recipe, name: str) -> Array:
        if name not in self._made:
            self._made |= blocks_of(recipe, self._events, len(self.context.table.labels))
        return self._made[name]

    @cached_property
    def _usual(self) -> Recipe:
        return recipe_for(self.context.table, self.component.parameters["windows"].middle())

    @cached_property
    def _events(self) -> Events:
        return events_of(self.context.table, self._usual)

    @cached_property
    def _full_width(self) -> int:
        return self._usual.entities * len(features_of(self._usual, 0))


def _ranked(fold: FoldRows, windows: object) -> tuple[Recipe, Array]:
    """Each feature's rank by its gain in a quick booster, beside the table's own columns."""
    from rarefind.methods.learners.xgboost import XGBoost

    recipe = recipe_for(fold.table, windows)
    rows = at_most_per_class(np.arange(len(fold.rows)), fold.labels, _SCREENING_ROWS)
    history = np.hstack([fold.inputs.blocks[name][rows] for name in recipe.blocks])
    follows = _follows_the_clock(history, fold.table.times[fold.rows[rows]])  # type: ignore[index]
    history[:, follows] = 0
    cells = np.hstack([history, fold.inputs.values[rows].clip(-1e30, 1e30)], dtype=np.float32)
    labels, gains = np.unique(fold.labels[rows], return_inverse=True)[1], np.zeros(cells.shape[1])
    if labels.any():
        booster = XGBoost(
            n_estimators=40,
            max_depth=3,
            learning_rate=0.25,
            max_bin=32,
            colsample_bytree=0.5,
            n_jobs=1,
            random_state=fold.seed,
        )
        booster.fit(cells, labels)
        for name, gain in booster.booster_.get_score(importance_type="total_gain").items():
            gains[int(name[1:])] = np.sum(gain)
    gains = np.where(follows, -1, gains[: history.shape[1]])
    return recipe, np.argsort(-gains, kind="stable").argsort()


def _follows_the_clock(features: Array, times: Array) -> Array:
    """Such as an age, where all entities were there from the start. Later rows leave its range."""
    step = len(times) // _ROWS_CORRELATED + 1
    ranks = pd.DataFrame(np.column_stack([times[::step], features[::step]])).rank()
    with np.errstate(all="ignore"):
        return (ranks.corrwith(ranks[0]).abs() > _FOLLOWS_THE_CLOCK).to_numpy()[1:]
