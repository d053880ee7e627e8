"""Features for more rows than fit in memory, in whatever order they come: a merge on disk.

Each piece is sorted by time and kept in files. The pieces are then read together, a period at a
time, with only the history that the period needs in memory.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from functools import reduce
from itertools import pairwise
from pathlib import Path

import numpy as np

from rarefind.arrays import Array
from rarefind.features.history.events import Events

ROWS_PER_PERIOD = 400_000
_SAMPLES_PER_PERIOD = 100
_END = np.iinfo(np.int64).max

# Gives the blocks of the first so many events.
Blocks = Callable[[Events, int], dict[str, Array]]


class Run:
    """One piece's events, and their features once those are made."""

    def __init__(self, folder: Path, events: Events) -> None:
        folder.mkdir()
        self._folder, order = folder, events.times.argsort()
        np.save(folder / "order", order)
        for part, array in zip(fields(Events), events.take(order).arrays, strict=True):
            np.save(folder / part.name, array)
        self.sample = events.times[order[:: max(ROWS_PER_PERIOD // _SAMPLES_PER_PERIOD, 1)]]
        self._widths: dict[str, int] = {}

    def between(self, start: int, end: int) -> Events:
        rows = slice(*self._mapped("times").searchsorted([start, end]))
        return Events(*(np.array(self._mapped(part.name)[..., rows]) for part in fields(Events)))

    def append(self, blocks: dict[str, Array]) -> None:
        """The features of the next rows in time."""
        self._widths = {name: block.shape[1] for name, block in blocks.items()}
        for number, block in enumerate(blocks.values()):
            with (self._folder / f"block{number}").open("ab") as file:
                block.tofile(file)

    def blocks(self) -> dict[str, Array]:
        """In the piece's own order."""
        order, blocks = self._mapped("order"), {}
        for number, (name, width) in enumerate(self._widths.items()):
            blocks[name] = np.empty((len(order), width), np.float32)
            found = np.fromfile(self._folder / f"block{number}", np.float32)
            blocks[name][order] = found.reshape(-1, width)
        return blocks

    def _mapped(self, name: str) -> Array:
        return np.load(self._folder / f"{name}.npy", mmap_mode="r")


def fill(
    scored: Sequence[Run],
    others: Sequence[Sequence[Run]],
    blocks: Blocks,
    reach: int,
    entities: int,
) -> None:
    """Make the features of the scored runs. `others` are sets of history, from the oldest."""
    past = scored[0].between(0, 0)
    for start, end in _periods([run for runs in (scored, *others) for run in runs]):
        asked = [run.between(start, end) for run in scored]
        sets = [Events.joined([run.between(start, end) for run in runs]) for runs in others]
        period = reduce(Events.over, reversed(sets), Events.joined(asked))
        past, edges = Events.joined([period, past]), np.cumsum([0, *map(len, asked)])
        found = blocks(past, int(edges[-1]))
        for run, (first, last) in zip(scored, pairwise(edges), strict=True):
            run.append({name: block[first:last] for name, block in found.items()})
        del found
        if end < _END:
            past = past.since(end - reach, entities)


def _periods(runs: Sequence[Run]) -> Iterator[tuple[int, int]]:
    sample = np.sort(np.concatenate([run.sample for run in runs]))
    edges = np.unique(sample[_SAMPLES_PER_PERIOD::_SAMPLES_PER_PERIOD])
    return pairwise([-_END, *edges.tolist(), _END])
