"""The history that a model carries, and the features of new rows against it."""

import pickle
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Self

import numpy as np

from rarefind.arrays import Array
from rarefind.data.sources import read_pieces
from rarefind.features.fitted import Encoder, Inputs, Piece, Request
from rarefind.features.history.aggregates import blocks_of, features_of
from rarefind.features.history.coverage import Coverage, HistoryGapWarning, Stretches
from rarefind.features.history.events import Events
from rarefind.features.history.reading import read_event, read_events
from rarefind.features.history.recipe import Recipe
from rarefind.features.history.spool import ROWS_PER_PERIOD, Run, fill
from rarefind.features.history.windows import MOST_ROWS
from rarefind.readers.conventions import Conventions

_MOST_RECENT_ROWS = 10_000


@dataclass(frozen=True)
class HistoryEncoder(Encoder):
    keeps_history = True

    recipes: list[Recipe]  # They differ in their windows alone, and the last reaches furthest.
    past: Events
    recent: Events  # Kept apart from `past`, so that a small update sorts only these.
    coverage: Coverage

    @classmethod
    def of_training(cls, recipes: list[Recipe], events: Events) -> Self:
        """With the rows that any later row can need."""
        recipes = sorted(recipes, key=lambda recipe: recipe.reach)
        whole = cls(recipes, events, events.emptied(), Coverage.of_training(events, recipes[-1]))
        return whole._since(int(events.times.max()) - recipes[-1].reach)

    def encode(self, pieces: Iterator[Piece], request: Request) -> Iterator[Piece]:
        ahead = list(islice(pieces, 2))
        if len(ahead) > 1 or request.how.history:
            yield from self._through_disk(chain(_drained(ahead), pieces), request)
        elif ahead:
            yield _with_blocks(ahead[0], self._in_memory(read_events(ahead[0].raw, self._recipe)))

    def encode_one(
        self, record: Mapping[str, object], values: Array, written: Conventions
    ) -> dict[str, Array]:
        return self._in_memory(read_event(record, self._recipe, written))

    def updated(self, request: Request) -> Self:
        """It keeps more than new rows need, so that the given rows can be scored as well."""
        given, coverage = self.past.emptied(), self.coverage
        for events in self._read(request.data, request):
            given, coverage = Events.joined([given, events]), coverage.including(events)
            fewer = replace(self, past=given, coverage=coverage)._bounded()
            given, coverage = fewer.past, fewer.coverage
        recent = given.over(self.recent)
        if len(recent) <= _MOST_RECENT_ROWS:
            return replace(self, recent=recent, coverage=coverage)
        past = recent.over(self.past)
        return replace(self, past=past, recent=past.emptied(), coverage=coverage)._bounded()

    def origins(self) -> dict[str, list[str]]:
        entities = self._recipe.coders[: self._recipe.entities]
        return {
            coder.name: [recipe.blocks[entity] for recipe in self.recipes]
            for entity, coder in enumerate(entities)
        }

    def owners(self) -> dict[str, list[str]]:
        return {
            block: [feature.columns[0] for feature in features_of(recipe, entity)]
            for recipe in self.recipes
            for entity, block in enumerate(recipe.blocks)
        }

    def input_names(self) -> list[str]:
        return [self._recipe.clock.column.name, *(coder.name for coder in self._recipe.coders)]

    def optional_names(self) -> list[str]:
        return [] if self._recipe.delay is None else [self._recipe.target]

    @property
    def _recipe(self) -> Recipe:
        return self.recipes[-1]

    def _in_memory(self, events: Events) -> dict[str, Array]:
        self._warn(
            self.coverage.including(events), self.coverage.rows.emptied().including(events.times)
        )
        entities = self._recipe.entities
        recent, past = (own.sharing_an_entity(events, entities) for own in (self.recent, self.past))
        return self._blocks(events.over(recent).over(past), len(events))

    def _through_disk(self, pieces: Iterator[Piece], request: Request) -> Iterator[Piece]:
        """No piece can be scored until all are read, since the last may hold the earliest rows."""
        with tempfile.TemporaryDirectory(prefix="rarefind-") as scratch:
            folder, coverage, times = Path(scratch), self.coverage, self.coverage.rows.emptied()
            others = [[Run(folder / "past", self.past)], [Run(folder / "recent", self.recent)]]
            for number, source in enumerate(request.how.history):
                others.append([])
                for events in self._read(source, request):
                    coverage = coverage.including(events)
                    others[-1].append(Run(folder / f"history{number}-{len(others[-1])}", events))
            scored: list[Run] = []
            with (folder / "pieces").open("w+b") as waiting:
                for piece in pieces:
                    events = read_events(piece.raw, self._recipe)
                    coverage, times = coverage.including(events), times.including(events.times)
                    scored.append(Run(folder / f"scored{len(scored)}", events))
                    pickle.dump(piece, waiting)
                self._warn(coverage, times)
                fill(scored, others, self._blocks, self._recipe.reach, self._recipe.entities)
                waiting.seek(0)
                for run in scored:
                    yield _with_blocks(pickle.load(waiting), run.blocks())

    def _read(self, source: object, request: Request) -> Iterator[Events]:
        for raw in read_pieces(source, request.how, ROWS_PER_PERIOD, request.model):
            yield read_events(raw, self._recipe)

    def _blocks(self, events: Events, count: int) -> dict[str, Array]:
        each = (blocks_of(recipe, events, count) for recipe in self.recipes)
        return {name: block for blocks in each for name, block in blocks.items()}

    def _warn(self, coverage: Coverage, scored: Stretches) -> None:
        for sentence in coverage.gaps(scored, self._recipe):
            warnings.warn(sentence, HistoryGapWarning, stacklevel=2)

    def _bounded(self) -> Self:
        times = self.past.times
        if len(times) <= MOST_ROWS:
            return self
        oldest_that_fits = np.partition(times, -MOST_ROWS)[-MOST_ROWS]
        return self._since(int(min(oldest_that_fits, times.max() - self._recipe.reach)))

    def _since(self, start: int) -> Self:
        if start <= (first := int(self.past.times.min())):
            return self
        past = self.past.since(start, self._recipe.entities)
        return replace(self, past=past, coverage=self.coverage.without(first, start))


def _drained(pieces: list[Piece]) -> Iterator[Piece]:
    """So that the list does not keep them in memory."""
    while pieces:
        yield pieces.pop(0)


def _with_blocks(piece: Piece, blocks: Mapping[str, Array]) -> Piece:
    return replace(piece, inputs=Inputs(piece.inputs.values, {**piece.inputs.blocks, **blocks}))
