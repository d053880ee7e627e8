"""The image features of a study: which views fit its budget, and their extraction in shards."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from rarefind.arrays import Array
from rarefind.config.settings import DEFAULT_TRIALS, CallSettings
from rarefind.config.space import load_space, shipped_spaces
from rarefind.data.image_files import digest_of
from rarefind.errors import InputError, SearchError
from rarefind.evaluation.extract_task import ExtractTask
from rarefind.execution.executor import Executor, Outcome
from rarefind.features.images.backbones import Backbone, Extractor, View, find_backbone
from rarefind.features.images.feature_cache import Shelf, cache_folder
from rarefind.methods.toolkit import Params
from rarefind.record.study import Study
from rarefind.strategy import configurations

_SHARE_OF_THE_TIME = 0.6
_SECONDS_PER_TRIAL = 3.0  # What a trial is taken to be worth, where there is no time limit.
_FEWEST_SECONDS = 60.0
_PAST_GIVING_UP = 0.25  # A view that is this far along gets finished.
_FIRST_SHARD, _LARGEST_SHARD = 8, 1024
_SECONDS_PER_SHARD = 2.0
_BYTES_PER_SHARD = 64 * 2**20
_LOSSES_ALLOWED = 3


class ImageSupply:
    """Cached views count against the budget too, so the same study again extracts nothing."""

    def __init__(self, study: Study, call: CallSettings) -> None:
        table, space = study.table, load_space(study.manifest["space"])
        assert table.image_digests is not None
        assert table.image_paths is not None
        self._digests, firsts, self._rows = np.unique(
            table.image_digests, return_index=True, return_inverse=True
        )
        self._paths, self._own_copy = table.image_paths[firsts], study.folder.features_folder
        self.backbones = _backbones(study, call)
        self._settings = list(configurations.image_settings(space))
        folders = [self._own_copy, cache_folder()]
        views = (view for each in self._settings for view in _extractor(each).views)
        self._shelves = {
            view: Shelf(self.backbones[view.backbone], view, self._digests, folders)
            for view in dict.fromkeys(views)
        }
        self._sent = {view: np.zeros(len(firsts), bool) for view in self._shelves}
        self._is_shipped = is_shipped = study.manifest["space_name"] in shipped_spaces()
        worth = max(_SECONDS_PER_TRIAL * (call.trials or DEFAULT_TRIALS), _FEWEST_SECONDS)
        per_trial = worth if is_shipped else math.inf
        self._seconds = _SHARE_OF_THE_TIME * call.time if call.time else per_trial
        self._seconds = math.inf if space.grid else self._seconds
        self._core_seconds = math.inf
        # Which speeds count: a guess until the first shard is back.
        self._on_gpu = any(shelf.seconds_each(on_gpu=True) for shelf in self._shelves.values())
        self._shared: dict[str | Extractor, Callable[[], object]] = {}
        self._losses: Counter[tuple[View, int]] = Counter()
        self._failed: dict[View, str] = {}
        self._trouble: str | None = None
        self._extracted = np.zeros(len(firsts), bool)
        self._wanted: list[View] = []
        self.ready: list[Params] = []  # The image settings whose features are all here.
        self._take_stock()

    @property
    def is_busy(self) -> bool:
        return bool(self._wanted)

    @property
    def doing(self) -> tuple[str, str]:
        done = self._shelves[view := self._wanted[0]].has
        return f"extracting with {view}", f": {done.sum():,}/{len(done):,} images"

    def plan_for(self, executor: Executor) -> None:
        if self._core_seconds != (
            given := self._seconds * (executor.gpu_workers or executor.cores)
        ):
            self._on_gpu |= executor.gpu_workers > 0 and not self._extracted.any()
            self._core_seconds = given
            self._wanted = self._affordable()

    def submit_one(self, executor: Executor) -> bool:
        """Give a shard to a free worker: one with a GPU, if the cluster has any."""
        view = next((view for view in self._wanted if self._unsent(view).any()), None)
        on_gpu = executor.gpu_workers > 0
        if view is None or not executor.has_room(on_gpu=on_gpu):
            return False
        rows, contents = self._shard(view)
        if contents:
            name = view.backbone
            self._shared[name] = self._shared.get(name) or executor.share(self.backbones[name])
            self._sent[view][rows] = True
            task = ExtractTask(view, self._shared[name], rows, contents)  # type: ignore[arg-type]
            executor.submit(task, seconds=math.inf, on_gpu=on_gpu)
        return bool(contents)

    def receive(self, outcome: Outcome) -> None:
        task, found = outcome.task, outcome.attempt.value
        self._sent[task.view][task.rows] = False
        if found is None:
            self._losses[task.view, task.rows[0]] += outcome.mishap != "evicted"
            if not outcome.mishap or self._losses[task.view, task.rows[0]] > _LOSSES_ALLOWED:
                problem = f"Extracting with {task.view} failed. {outcome.attempt.error}"
                if not self.ready:
                    raise SearchError(problem)
                self._failed[task.view] = problem
                self._wanted = self._affordable()
            return
        shelf, self._on_gpu = self._shelves[task.view], found.on_gpu
        shelf.put(task.rows, found.pools, found.seconds_each, found.on_gpu)
        self._extracted[task.rows] = True
        with suppress(OSError):  # A cache that cannot be written only costs time.
            shelf.save(task.rows, cache_folder())
        self._take_stock()

    def finish(self, executor: Executor, tick: Callable[[], None]) -> None:
        """Extract all that the budget allows, with no trials meanwhile."""
        while self.is_busy:
            self.plan_for(executor)
            while self.submit_one(executor):
                pass
            tick()
            for outcome in executor.collect(timeout=0.2):
                self.receive(outcome)
        executor.abandon()
        self.forget_shards()

    def forget_shards(self) -> None:
        """Those that were sent will not come back, once the executor has abandoned them."""
        for sent in self._sent.values():
            sent[:] = False

    def features(self, extractor: Extractor) -> Array:
        """A row for each row of the table."""
        if missing := [view for view in extractor.views if not self._shelves[view].has.all()]:
            raise SearchError(f"The features of {missing[0]} are gone from {self._own_copy}.")
        pools = {view: self._shelves[view].pools for view in extractor.views}
        return extractor.features(pools)[self._rows]

    def shared(self, params: Params, executor: Executor) -> Callable[[], Array]:
        """A trial's features, where its workers can get them."""
        if (extractor := _extractor(params)) not in self._shared:
            self._shared[extractor] = executor.share(self.features(extractor))
        return self._shared[extractor]  # type: ignore[return-value]

    def width(self, params: Params) -> int:
        pools = self._shelves[(extractor := _extractor(params)).views[0]].pools
        return sum(pools[name].shape[1] for name in extractor.pooling.split("+") if pools)

    def account(self) -> dict[str, object]:
        whole = {str(view): shelf.has.all() for view, shelf in self._shelves.items()}
        return {
            "images": len(self._digests),
            "extracted": int(self._extracted.sum()),
            "views": [view for view, has in whole.items() if has],
            "left_out": [view for view, has in whole.items() if not has],
        }

    def notes(self) -> list[str]:
        if self._trouble:
            return [f"{self._trouble} The search used the features that it had."]
        if self._failed:
            return [
                f"{problem} The search went on without it." for problem in self._failed.values()
            ]
        lacking = [view for view, shelf in self._shelves.items() if not shelf.has.all()]
        if not lacking or self._is_shipped:
            return []
        return [f"There was no time to extract with: {'; '.join(map(str, lacking))}."]

    def _take_stock(self) -> None:
        whole = [view for view, shelf in self._shelves.items() if shelf.has.all()]
        for shelf in map(self._shelves.__getitem__, whole):
            if not shelf.is_in(self._own_copy):  # The study must not depend on a cache.
                shelf.save(np.flatnonzero(shelf.has), self._own_copy)
        self.ready = [each for each in self._settings if set(_extractor(each).views) <= {*whole}]
        self._wanted = self._affordable()

    def _affordable(self) -> list[View]:
        """The unfinished views that fit, in order. One of unknown speed is tried, to find out."""
        if self._trouble:
            return []
        costs = {view: self._cost(view) for view in self._shelves}
        whole = [view for view, shelf in self._shelves.items() if shelf.has.all()]
        spent = sum(costs[view] or 0 for view in whole)
        wanted: list[View] = []
        first = next(iter(self._shelves)).size
        for view in (view for view in self._shelves if view not in (*whole, *self._failed)):
            coming = [*whole, *wanted]
            if view.mirrored and View(view.backbone, view.size, False) not in coming:
                continue
            if (
                self._is_shipped
                and view.size < first
                and any(other.size >= first for other in coming)
            ):
                continue  # A smaller size is only a way to make do with little time.
            if (cost := costs[view]) is None:
                return [*wanted, view]
            if spent + cost <= self._core_seconds or self._progress(view) > _PAST_GIVING_UP:
                wanted, spent = [*wanted, view], spent + cost
        if wanted or self.ready:
            return wanted
        cheapest = min(self._settings, key=lambda each: costs[_extractor(each).views[0]] or 0)
        return [view for view in _extractor(cheapest).views if view not in whole]

    def _progress(self, view: View) -> float:
        return float(self._shelves[view].has.mean())

    def _cost(self, view: View) -> float | None:
        """Core seconds for all images, from the speed of this view or another of its backbone."""
        for other in (view, *self._shelves):
            each = self._shelves[other].seconds_each(on_gpu=self._on_gpu)
            if each is not None and other.backbone == view.backbone:
                return each * (view.size / other.size) ** 2 * len(self._digests)
        return None

    def _unsent(self, view: View) -> Array:
        return ~self._shelves[view].has & ~self._sent[view]

    def _shard(self, view: View) -> tuple[Array, list[bytes]]:
        rows, cost = np.flatnonzero(self._unsent(view)), self._cost(view)
        size = _SECONDS_PER_SHARD * len(self._digests) / cost if cost else 0
        size = int(min(max(size // _FIRST_SHARD, 1) * _FIRST_SHARD, _LARGEST_SHARD))
        contents: list[bytes] = []
        room = _BYTES_PER_SHARD
        for row in rows[: max(size >> self._losses[view, rows[0]], 1)]:
            try:
                content = Path(self._paths[row]).read_bytes()
            except OSError:
                content = b""
            if digest_of(content) != self._digests[row]:
                self._give_up(f"The image {self._paths[row]} has changed or is gone.")
                return rows[:0], []
            contents.append(content)
            if (room := room - len(content)) < 0:
                break
        return rows[: len(contents)], contents

    def _give_up(self, reason: str) -> None:
        if not self.ready:
            raise InputError(f"{reason} Restore it, or give --study a new folder.")
        self._trouble, self._wanted = reason, []


def _extractor(params: Params) -> Extractor:
    extractor = Extractor.of(params)
    assert extractor is not None
    return extractor


def _backbones(study: Study, call: CallSettings) -> dict[str, Backbone]:
    found = {name: find_backbone(name, call.weights) for name in study.manifest["backbones"]}
    for name, digest in study.manifest["backbones"].items():
        if found[name].digest != digest:
            raise InputError(
                f"The study in {study.folder.path} began with other weights for {name}. "
                "Give those with --weights, or give --study a new folder."
            )
    return found
