"""A network's features on disk, by each item's content and the view.

Each batch is a file of its own that is never changed, so that any number of jobs can share the
cache, also over a network file system, and a crash loses one batch at most.
"""

import os
import uuid
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from rarefind.arrays import Array
from rarefind.features.pretrained.views import Pools, View, are_finite
from rarefind.features.pretrained.weights import Backbone
from rarefind.files import replacing

_DAMAGE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "rarefind")
    return Path(os.environ.get("RAREFIND_CACHE") or usual).expanduser() / "features"


class Shelf:
    """One view of some items, filled from the first of `folders` that has each."""

    def __init__(
        self, backbone: Backbone, view: View, digests: Array, folders: Sequence[Path]
    ) -> None:
        self._name = f"{Path(backbone.name).name}-{backbone.digest}-{view.recipe}"
        self._digests = digests  # Distinct and sorted.
        self.pools: Pools = {}
        self.has = np.zeros(len(digests), bool)
        self._seconds, self._on_gpu = np.zeros(len(digests)), np.zeros(len(digests), bool)
        for file in (
            file for folder in folders for file in sorted((folder / self._name).glob("*z"))
        ):
            with suppress(*_DAMAGE):
                self._take_from(file)

    def put(self, rows: Array, pools: Pools, seconds: float | Array, on_gpu: bool | Array) -> None:
        """`seconds` is what one item took on one core, or on a GPU."""
        for name in pools:
            if name not in self.pools:
                self.pools[name] = np.zeros((len(self.has), pools[name].shape[1]), np.float32)
            self.pools[name][rows] = pools[name]
        self.has[rows], self._seconds[rows], self._on_gpu[rows] = True, seconds, on_gpu

    def seconds_each(self, *, on_gpu: bool) -> float | None:
        known = self._seconds[self.has & (self._on_gpu == on_gpu)]
        return float(np.median(known)) if len(known) else None

    def save(self, rows: Array, folder: Path) -> None:
        (place := folder / self._name).mkdir(parents=True, exist_ok=True)
        arrays = {
            "digests": self._digests,
            "seconds": self._seconds,
            "on_gpu": self._on_gpu,
        }
        with replacing(place / f"{uuid.uuid4().hex}.npz", durable=False) as file:
            np.savez(
                file, allow_pickle=False, **{k: a[rows] for k, a in (arrays | self.pools).items()}
            )

    def is_in(self, folder: Path) -> bool:
        return any((folder / self._name).glob("*z"))

    def _take_from(self, file: Path) -> None:
        held = _digests_in(file)
        at = np.searchsorted(self._digests, held).clip(max=len(self.has) - 1)
        if (new := (self._digests[at] == held) & ~self.has[at]).any():
            with np.load(file) as batch:
                names = set(batch.files) - {"digests", "seconds", "on_gpu"}
                pools = {name: batch[name][new] for name in names}
                if are_finite(pools):
                    self.put(at[new], pools, batch["seconds"][new], batch["on_gpu"][new])


@cache
def _digests_in(file: Path) -> Array:
    with np.load(file) as batch:
        return batch["digests"]
