"""Features for images in this process: from the cache where it has them, and else computed."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rarefind import allocation
from rarefind.arrays import Array
from rarefind.data import image_files
from rarefind.data.image_sources import name_of
from rarefind.features.images.views import Extractor
from rarefind.features.pretrained.feature_cache import Shelf
from rarefind.features.pretrained.views import View
from rarefind.features.pretrained.weights import Backbone

_BATCHES_AT_A_TIME = 16  # Per core.
_SMALLEST_DECODE = 8


@dataclass(frozen=True)
class Extracted:
    features: dict[Extractor, Array]  # A row for each readable image.
    readable: Array
    problems: dict[str, str]  # Why each of the others cannot be read, by name.
    computed: int  # Images, of those given, that the cache lacked.


def extract(
    sources: Sequence[Any],
    extractors: Sequence[Extractor],
    backbones: Sequence[Backbone],
    *,
    cache: Path | None,
    may_write: bool = True,
    may_use_gpu: bool = True,
    show: Callable[[str], None] = lambda _: None,
) -> Extracted:
    digests, problems = _checked(sources)
    readable = np.flatnonzero(digests != "")
    distinct, firsts, rows = np.unique(digests[readable], return_index=True, return_inverse=True)
    if not len(readable):
        return Extracted({}, readable, problems, 0)
    named, cores = {backbone.name: backbone for backbone in backbones}, allocation.threads()
    computed = np.zeros(len(distinct), bool)

    def filled(view: View) -> Shelf:
        shelf = Shelf(named[view.backbone], view, distinct, [cache] if cache else [])
        computed[~shelf.has] = True
        while len(missing := np.flatnonzero(~shelf.has)):
            show(f"{view}: {shelf.has.sum():,}/{len(distinct):,} images")
            net = view.network(named[view.backbone], may_use_gpu=may_use_gpu)
            on_gpu, started = net.device == "cuda", time.perf_counter()
            some = missing[: net.batch * (4 if on_gpu else _BATCHES_AT_A_TIME * cores)]
            contents = [image_files.content_of(sources[int(row)]) for row in readable[firsts[some]]]
            pools = net(contents, view, cores)
            shelf.put(some, pools, (time.perf_counter() - started) * cores / len(some), on_gpu)
            if cache and may_write:
                with suppress(OSError):  # A cache that cannot be written only costs time.
                    shelf.save(some, cache)
        return shelf

    views = dict.fromkeys(view for extractor in extractors for view in extractor.views)
    pools = {view: filled(view).pools for view in views}
    features = {extractor: extractor.features(pools)[rows] for extractor in extractors}
    return Extracted(features, readable, problems, int(computed[rows].sum()))


def _checked(sources: Sequence[Any]) -> tuple[Array, dict[str, str]]:
    """Each image's digest, or an empty one if it cannot be read, and then why not."""

    def check(source: Any) -> tuple[str, str]:
        try:
            image_files.decoded(content := image_files.content_of(source), _SMALLEST_DECODE)
        except image_files.UnreadableImage as error:
            return "", str(error)
        return image_files.digest_of(content), ""

    with image_files.quietly(), ThreadPoolExecutor(allocation.threads()) as pool:
        found = list(pool.map(check, sources))
    problems = {name_of(sources[row], row): why for row, (_, why) in enumerate(found) if why}
    return np.array([digest for digest, _ in found], "U32"), problems
