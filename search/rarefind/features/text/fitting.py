"""Learn a column's wording from the training rows of one fold."""

from typing import TYPE_CHECKING

import numpy as np

from rarefind.arrays import Array
from rarefind.features.source import FoldRows
from rarefind.features.text.encoder import block_name
from rarefind.features.text.vocabulary import fit_vocabulary
from rarefind.features.text.wording import Wording, has_keywords, tf_idf

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PARTS = 3  # More cost more, and score no better.
_TOLERANCE = 0.3  # The order of the scores settles long before the solver's usual stop.


def fit_wording(
    fold: FoldRows, column: str, kinds: list[str], *, penalty_c: float, keywords: int
) -> tuple[Wording, Array]:
    """Also the rows' own features. A row's scores come from a model that has not seen its part.

    New rows are scored by the mean of those models.
    """
    blocks, classes = fold.inputs.blocks, len(fold.table.classes)
    names = [block_name(column, kind) for kind in kinds]
    vocabularies = [fit_vocabulary(name, blocks[name]) for name in names]
    ngrams = tf_idf(vocabularies, blocks)
    parts = fold.parts * PARTS // (fold.parts.max() + 1)
    scored = slice(1 if classes == 2 else 0, None)
    scores, models = np.empty((len(parts), classes), np.float32)[:, scored], []
    for part in np.unique(parts):
        models.append(model := _linear_svm(fold, ngrams, parts != part, penalty_c)[:, scored])
        scores[parts == part] = ngrams[parts == part] @ model[:-1] + model[-1]
    mean = np.mean(models, axis=0)
    scores[np.diff(ngrams.indptr) == 0] = mean[-1]  # Or an empty text would show its part.
    words = len(vocabularies[0].buckets)
    telling = _telling(ngrams[:, :words], fold.labels)[:keywords]
    wording = Wording(
        column=column,
        kinds=kinds,
        vocabularies=vocabularies,
        classes=list(map(str, fold.table.classes)),
        weights=mean[:-1].astype(np.float16),
        biases=mean[-1].copy(),
        keywords=telling,
    )
    return wording, np.hstack([scores, has_keywords(ngrams, telling)])


def _linear_svm(fold: FoldRows, ngrams: csr_array, taken: Array, penalty_c: float) -> Array:
    """Each class against the rest: a row of weights for each n-gram, and then one of biases."""
    from sklearn.svm import LinearSVC

    model = np.zeros((ngrams.shape[1] + 1, len(fold.table.classes)), np.float32)
    model[-1] = -1  # What a class that is not among the rows gets.
    labels, weights = fold.labels[taken], fold.table.weights
    seen = np.unique(labels)
    if len(seen) < 2 or not ngrams.shape[1]:
        return model
    if weights is not None:
        weights = weights[fold.rows[taken]] / weights[fold.rows].mean()
    svm = LinearSVC(C=penalty_c, dual=True, tol=_TOLERANCE, random_state=fold.seed)
    svm.fit(ngrams[taken], labels, weights)
    fitted = np.vstack([svm.coef_.T, svm.intercept_])
    model[:, seen] = fitted if len(seen) > 2 else np.hstack([-fitted, fitted])
    return model


def _telling(words: csr_array, labels: Array) -> Array:
    """The places of the words that go with a class more than any would by chance, best first.

    It is Dunning's likelihood ratio (1993), which one or two rows of a rare class cannot sway.
    """
    from scipy.special import chdtri, xlogy

    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2 or not words.shape[1]:
        return np.zeros(0, int)
    cells = np.repeat(labels * words.shape[1], np.diff(words.indptr)) + words.indices
    having = np.bincount(cells, minlength=len(sizes) * words.shape[1]).reshape(len(sizes), -1)
    ratio = np.zeros(words.shape[1])
    for found in (having, sizes[:, None] - having):
        expected = np.outer(sizes / len(labels), found.sum(axis=0).clip(min=1))
        ratio += 2 * xlogy(found, found / expected).sum(axis=0)
    ranked = np.argsort(-ratio, kind="stable")
    return ranked[ratio[ranked] > chdtri(len(sizes) - 1, 0.1 / len(ratio))]
