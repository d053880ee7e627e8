"""Rows as history sees them, and how two sets of them become one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rarefind.arrays import Array
from rarefind.data.event_log import NO_CODE
from rarefind.data.labels import UNLABELLED
from rarefind.features.history.timeline import changes, grouped, mixed

_MOST_IDLE_ENTITIES = 500_000  # Of each column. One that has been idle for longer counts as new.


@dataclass(frozen=True)
class Events:
    """In any order. Rows run along the last axis of each array."""

    times: Array  # In ticks.
    codes: Array  # Entities, and then categories.
    values: Array
    labels: Array

    def __len__(self) -> int:
        return len(self.times)

    @property
    def arrays(self) -> tuple[Array, ...]:
        return self.times, self.codes, self.values, self.labels

    def take(self, rows: Array) -> Self:
        return type(self)(*(part.take(rows, axis=-1) for part in self.arrays))

    def emptied(self) -> Self:
        return self.take(np.empty(0, int))

    def sharing_an_entity(self, others: Events, entities: int) -> Self:
        found = [np.empty(0, int)]
        for entity in range(entities if len(self) else 0):
            if entity not in self._indexes:
                self._indexes[entity] = (
                    order := self.codes[entity].argsort(),
                    self.codes[entity, order],
                )
            order, ordered = self._indexes[entity]
            ids = _distinct(others.codes[entity, others.codes[entity] != NO_CODE])
            starts, ends = ordered.searchsorted(ids), ordered.searchsorted(ids, "right")
            sizes = ends - starts
            found.append(order[np.repeat(ends - sizes.cumsum(), sizes) + np.arange(sizes.sum())])
        return self.take(_distinct(np.concatenate(found)))

    @cached_property
    def _indexes(self) -> dict[int, tuple[Array, Array]]:
        return {}

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        fields = zip(*(part.arrays for part in parts), strict=True)
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in fields))

    def over(self, older: Self) -> Self:
        """These rows, and then those of `older` that are not among them.

        Identical rows within one set are different events. A row that lacks its label takes it
        from its copy.
        """
        if not len(self) or not len(older) or self.times.min() > older.times.max():
            return self.joined([self, older])
        _, own, copies = np.intersect1d(
            self._identities(), older._identities(), assume_unique=True, return_indices=True
        )
        labels = self.labels.copy()
        labels[own] = np.where(labels[own] == UNLABELLED, older.labels[copies], labels[own])
        others = np.delete(np.arange(len(older)), copies)
        return self.joined([replace(self, labels=labels), older.take(others)])

    def since(self, start: int, entities: int) -> Self:
        """The rows from `start` on, and of the earlier ones each entity's first and last."""
        kept = self.times >= start
        old = np.flatnonzero(~kept)
        if not len(old):
            return self
        old = old[np.argsort(self.times[old], kind="stable")]
        for ids in self.codes[:entities]:
            order, starts = grouped(ids[old])
            firsts, lasts = old[order[starts]], old[order[np.roll(starts, -1)]]
            is_idle = ~np.isin(ids[lasts], ids[self.times >= start])
            latest = np.lexsort((-self.times[lasts], is_idle))
            wanted = latest[: np.count_nonzero(~is_idle) + _MOST_IDLE_ENTITIES]
            kept[firsts[wanted]] = kept[lasts[wanted]] = True
        return self.take(np.flatnonzero(kept))

    def _identities(self) -> Array:
        """A hash of each row but its label, which also counts the row's copies."""
        with np.errstate(over="ignore"):  # In single precision, which any file keeps.
            values = np.nan_to_num(self.values.astype(np.float32) + 0, nan=np.inf, posinf=np.inf)
        hashes = self.times.astype(np.uint64)
        for part in (*self.codes, *values.view(np.uint32)):
            hashes = mixed(hashes, part)
        by_label = np.argsort(-self.labels, kind="stable")
        order, starts = grouped(hashes[by_label])
        places, copies = np.arange(len(self)), np.empty(len(self), np.uint64)
        copies[by_label[order]] = places - np.maximum.accumulate(places * starts)
        return mixed(hashes, copies)


def _distinct(values: Array) -> Array:
    """On few values, `np.unique` takes several times as long."""
    ordered = np.sort(values)
    return ordered[changes(ordered)]
