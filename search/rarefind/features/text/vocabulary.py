"""The n-grams that a fold's texts have, and TF-IDF over them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rarefind.arrays import Array
from rarefind.features.text.ngrams import BUCKETS

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FEWEST_TEXTS = 2
_MOST_NGRAMS = 30_000
_MOST_SEARCHED = 20_000  # For more cells than this, a table of all buckets is quicker.
_DAMPED_COUNTS = 1 + np.log(np.arange(256, dtype=np.float32).clip(min=1))


@dataclass(frozen=True)
class Vocabulary:
    block: str
    buckets: Array  # In order.
    idf: Array

    def tf_idf(self, counts: csr_array) -> csr_array:
        """Texts by this vocabulary's n-grams. A row has length 1, unless it has none of them."""
        from scipy.sparse import csr_array

        places = self._places(counts.indices)
        known = np.flatnonzero(places >= 0)
        places, starts = places[known], np.searchsorted(known, counts.indptr).astype(np.int32)
        cells = _DAMPED_COUNTS[counts.data[known]] * self.idf[places]
        sizes = np.diff(starts)
        lengths = np.sqrt(np.add.reduceat(cells**2, starts[:-1][sizes > 0]))
        cells /= np.repeat(lengths, sizes[sizes > 0])
        return csr_array((cells, places, starts), shape=(len(sizes), len(self.buckets)))

    def _places(self, buckets: Array) -> Array:
        """Of each bucket in the vocabulary, or -1."""
        if len(buckets) > _MOST_SEARCHED or not len(self.buckets):
            places = np.full(BUCKETS, -1, np.int32)
            places[self.buckets] = np.arange(len(self.buckets))
            return places[buckets]
        at = np.searchsorted(self.buckets, buckets).clip(max=len(self.buckets) - 1)
        return np.where(self.buckets[at] == buckets, at, -1).astype(np.int32)


def fit_vocabulary(block: str, counts: csr_array) -> Vocabulary:
    """The commonest of the n-grams that come in more than one text."""
    texts = np.bincount(counts.indices)
    kept = np.flatnonzero(texts >= _FEWEST_TEXTS)
    kept = np.sort(kept[np.argsort(-texts[kept], kind="stable")[:_MOST_NGRAMS]])
    idf = 1 + np.log((counts.shape[0] + 1) / (texts[kept] + 1))
    return Vocabulary(block, kept.astype(np.int32), idf.astype(np.float32))
