"""Extract a study's features on its workers, a shard of items at a time."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from rarefind.arrays import Array
from rarefind.config.configuration import Options
from rarefind.errors import InputError, SearchError
from rarefind.features.pretrained.feature_cache import Shelf, cache_folder
from rarefind.features.pretrained.time_budget import ExtractionBudget
from rarefind.features.pretrained.views import Pools, View
from rarefind.features.pretrained.weights import Backbone
from rarefind.features.source import StudyContext
from rarefind.tasks import Capacity, Order, Outcome

_FIRST_SHARD, _LARGEST_SHARD = 8, 1024
_SECONDS_PER_SHARD = 2.0
_BYTES_PER_SHARD = 64 * 2**20
_MOST_HALVINGS = 2  # Of a shard that its workers die on.


@dataclass(frozen=True)
class Shard:
    pools: Pools
    seconds_each: float  # On one core or on a GPU, and without loading the network.
    on_gpu: bool


@dataclass(frozen=True)
class ExtractTask:
    """A worker is sent the items and the weights, so it needs no shared disk."""

    view: View
    backbone: Callable[[], Backbone]
    contents: list[bytes]

    def run(self, workspace: Any) -> tuple[Shard, None]:
        machine = workspace.machine
        with workspace.stage("extract"):
            net = self.view.network(self.backbone(), may_use_gpu=machine.may_use_gpu)
            started = time.perf_counter()
            pools = net(self.contents, self.view, machine.cores)
        on_gpu, seconds = net.device == "cuda", time.perf_counter() - started
        each = seconds * (1 if on_gpu else machine.cores) / len(self.contents)
        return Shard(pools, each, on_gpu), None


class ShardedExtraction:
    """An `Extraction` of the views that some options need."""

    prefers_gpu = True
    items: ClassVar[str]  # What a user calls them.
    likeness: ClassVar[Sequence[str]]  # The keys of options, from the one that matters most.

    def __init__(
        self,
        digests: Array,
        options: list[Options],
        backbones: Mapping[str, Backbone],
        context: StudyContext,
    ) -> None:
        """`digests` are of the items, distinct and sorted."""
        self._digests, self._context = digests, context
        self._options, self._backbones = options, backbones
        folders = [context.folder, cache_folder()]
        views = dict.fromkeys(view for each in options for view in self.views(each))
        self._items = {view: self.items_in(view) for view in views}
        self._shelves = {
            view: Shelf(backbones[view.backbone], view, digests[items], folders)
            for view, items in self._items.items()
        }
        self._budget = ExtractionBudget(self._shelves, context)
        self._sent = {view: np.zeros(len(items), bool) for view, items in self._items.items()}
        self._shared_weights: dict[str, Callable[[], Backbone]] = {}
        self._halvings: Counter[tuple[View, int]] = Counter()
        self._failed: dict[View, str] = {}
        self._changed_file: str | None = None
        self._extracted = np.zeros(len(digests), bool)
        self._wanted: list[View] = []
        self.ready: list[Options] = []
        self._take_stock()

    def views(self, options: Options) -> list[View]:
        raise NotImplementedError

    def items_in(self, view: View) -> Array:
        """In order."""
        return np.arange(len(self._digests))

    def content(self, item: int) -> bytes:
        """Raises `InputError` if the item is no longer what the study began with."""
        raise NotImplementedError

    @property
    def is_busy(self) -> bool:
        return bool(self._wanted)

    @property
    def progress(self) -> tuple[str, str]:
        view = self._wanted[0]
        done = self._shelves[view].has
        return f"extracting with {view}", f": {done.sum():,}/{len(done):,} {self.items}"

    def closest(self, options: Options) -> Options:
        keys = self.likeness
        return max(self.ready, key=lambda own: [own.get(key) == options.get(key) for key in keys])

    def offers(self, capacity: Capacity) -> Iterator[Order]:
        if self._budget.workers != (workers := capacity.gpu_workers or capacity.cores):
            self._budget.workers = workers
            self._budget.on_gpu |= capacity.gpu_workers > 0 and not self._extracted.any()
            self._take_stock()
        view = next((view for view in self._wanted if len(self._unsent(view))), None)
        if view is None or not (contents := self._next_shard(view)):
            return
        rows, name = self._unsent(view)[: len(contents)], view.backbone
        if name not in self._shared_weights:
            self._shared_weights[name] = capacity.share(self._backbones[name])
        self._sent[view][rows] = True
        task = ExtractTask(view, self._shared_weights[name], contents)
        yield Order(task, partial(self.receive, view, rows))

    def receive(self, view: View, rows: Array, outcome: Outcome) -> None:
        self._sent[view][rows] = False
        if shard := outcome.attempt.value:
            self._budget.on_gpu = shard.on_gpu
            self._shelves[view].put(rows, shard.pools, shard.seconds_each, shard.on_gpu)
            self._extracted[self._items[view][rows]] = True
            with suppress(OSError):  # A cache that cannot be written only costs time.
                self._shelves[view].save(rows, cache_folder())
        elif outcome.mishap and self._halvings[view, rows[0]] < _MOST_HALVINGS:
            self._halvings[view, rows[0]] += 1
        else:
            self._failed[view] = f"Extracting with {view} failed. {outcome.attempt.error}"
            if not self.ready:
                raise SearchError(self._failed[view])
        self._take_stock()

    def forget_sent(self) -> None:
        for sent in self._sent.values():
            sent[:] = False

    def pools(self, view: View) -> Pools:
        if view not in self._whole():
            raise SearchError(f"The features of {view} are gone from {self._context.folder}.")
        return self._shelves[view].pools

    def width(self, view: View, pool: str) -> int:
        """0 until the first shard is back."""
        pools = self._shelves[view].pools
        return pools[pool].shape[1] if pools else 0

    def account(self) -> dict[str, object]:
        return {
            self.items: len(self._digests),
            "extracted": int(self._extracted.sum()),
            "views": list(map(str, self._whole())),
            "left_out": self._left_out(),
        }

    def notes(self) -> Iterator[str]:
        if self._changed_file:
            yield f"{self._changed_file} The search used the features that it had."
        elif self._failed:
            yield from (f"{why} The search went on without it." for why in self._failed.values())
        elif self._left_out() and not self._context.is_shipped_space:
            yield f"There was no time to extract with: {'; '.join(self._left_out())}."

    def _whole(self) -> list[View]:
        return [view for view, shelf in self._shelves.items() if shelf.has.all()]

    def _left_out(self) -> list[str]:
        return [str(view) for view in self._shelves if view not in self._whole()]

    def _take_stock(self) -> None:
        whole, own_folder = self._whole(), self._context.folder
        for view in whole:
            shelf = self._shelves[view]
            if not shelf.is_in(own_folder):  # The study must not depend on a cache.
                shelf.save(np.flatnonzero(shelf.has), own_folder)
        self.ready = [each for each in self._options if set(self.views(each)) <= set(whole)]
        self._wanted = [] if self._changed_file else self._budget.affordable(self._failed)
        if not self._wanted and not self.ready:  # Some features are needed, whatever they cost.
            each = map(self.views, self._options)
            cheapest = min(each, key=lambda views: self._budget.cost(views[0]) or 0)
            self._wanted = [view for view in cheapest if view not in whole]
        elif self._wanted and not whole:  # A search starts with the features, if it can have them.
            self.ready = []

    def _unsent(self, view: View) -> Array:
        return np.flatnonzero(~self._shelves[view].has & ~self._sent[view])

    def _next_shard(self, view: View) -> list[bytes]:
        """The first unsent items, or none if one of them has changed."""
        rows, cost = self._unsent(view), self._budget.cost(view)
        size = _SECONDS_PER_SHARD * len(self._items[view]) / cost if cost else 0
        size = int(min(max(size // _FIRST_SHARD, 1) * _FIRST_SHARD, _LARGEST_SHARD))
        size = max(size // 2 ** self._halvings[view, rows[0]], 1)
        contents: list[bytes] = []
        room = _BYTES_PER_SHARD
        for row in rows[:size]:
            try:
                contents.append(content := self.content(self._items[view][row]))
            except InputError as error:
                self._give_up(str(error))
                return []
            if (room := room - len(content)) < 0:
                break
        return contents

    def _give_up(self, reason: str) -> None:
        if not self.ready:
            raise InputError(f"{reason} Restore it, or give --study a new folder.")
        self._changed_file, self._wanted = reason, []
