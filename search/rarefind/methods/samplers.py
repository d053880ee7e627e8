"""The resamplers as imbalanced-learn samplers, for use outside a search.

Each takes `sampling_strategy` as its namesake does or, in its place, the `ratio` of a search space.
Text columns of a DataFrame are categories, as are those that `categorical_features` lists by
position. After `fit_resample`, `sample_indices_` gives the input row behind each output row.
"""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from imblearn.base import BaseSampler
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.under_sampling.base import BaseCleaningSampler, BaseUnderSampler
from scipy import sparse

from rarefind.arrays import Array
from rarefind.errors import InputError, listed
from rarefind.methods.gan.oversampler import GAN
from rarefind.methods.method import check_settings, estimator
from rarefind.methods.resamplers import cleaning, random_rows, smote
from rarefind.methods.resamplers.resampler import Oversampler, Resampler, Undersampler
from rarefind.methods.resamplers.rows import Rows


@estimator
class _Sampler(BaseSampler, Resampler):
    sampling_strategy: Any = "auto"
    _reads_cells: ClassVar[bool] = True  # One that does not takes gaps and any kind of value.

    def fit(self, X: Any, y: Any) -> Self:
        return super().fit(self._coded(X)[0], y)

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The resampled rows and their labels, in the kinds of container that were given."""
        coded, levels = self._coded(X)
        made, labels = super().fit_resample(coded, y, texts=list(levels))
        for place, words in levels.items():
            made.isetitem(place, words.take(made.iloc[:, place].to_numpy()))
        return made.to_numpy(X.dtype) if levels and isinstance(X, np.ndarray) else made, labels

    def _coded(self, X: Any) -> tuple[Any, dict[int, pd.Index]]:
        """The table with codes in place of text, and the levels behind each column of codes."""
        check_settings(self)
        if getattr(self, "ratio", None) and self.sampling_strategy != "auto":
            raise InputError("Give `ratio` or `sampling_strategy`, not both.")
        is_array = isinstance(X, np.ndarray) and X.ndim == 2
        if not isinstance(X, pd.DataFrame) and (self._reads_cells or not is_array):
            return X, {}
        coded, levels = pd.DataFrame(X), {}
        for place, (_, cells) in enumerate(pd.DataFrame(X).items()):
            if not (self._reads_cells and pd.api.types.is_numeric_dtype(cells)):
                codes, words = pd.factorize(cells, use_na_sentinel=False)
                levels[place] = words.astype(cells.dtype)
                coded.isetitem(place, codes)
        return coded, levels

    def _fit_resample(self, X: Any, y: Array, texts: list[int]) -> tuple[Any, Array]:
        values = X.toarray() if sparse.issparse(X) else X
        self.classes_, codes = np.unique(y, return_inverse=True)
        named = [] if self.categorical_features is None else self.categorical_features
        floats = values if values.dtype.kind == "f" else values.astype(float)
        rows = self.resample(Rows.given(floats, codes, sorted({*texts, *named})))
        self.sample_indices_ = rows.origin
        made = rows.X.astype(X.dtype)
        made[~rows.synthetic] = values[rows.origin[~rows.synthetic]]  # Floats round long integers.
        return type(X)(made) if sparse.issparse(X) else made, self.classes_[rows.y]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        tags.input_tags.allow_nan = tags.input_tags.string = not self._reads_cells
        return tags


@estimator
class _Growing(_Sampler, Oversampler):
    _sampling_type = "over-sampling"
    _parameter_constraints: ClassVar[dict[str, object]] = {}  # `check_settings` has them.

    def sizes(self, counts: Array) -> Array:
        if self.ratio:
            return super().sizes(counts)
        return counts + [self.sampling_strategy_.get(label, 0) for label in self.classes_]


@estimator
class _Shrinking(_Sampler, Undersampler, BaseUnderSampler):
    def sizes(self, counts: Array) -> Array:
        if self.ratio:
            return super().sizes(counts)
        sizes = zip(self.classes_, counts, strict=True)
        return np.array([self.sampling_strategy_.get(label, size) for label, size in sizes])


@estimator
class _Cleaning(_Sampler, cleaning.Cleaner, BaseCleaningSampler):
    def cleaned(self, counts: Array) -> Array:
        return np.array([label in self.sampling_strategy_ for label in self.classes_])


@estimator
class RandomOverSampler(_Growing, random_rows.RandomOverSampler, BaseOverSampler):
    """Repeat random rows of each rare class."""

    _reads_cells = False


@estimator
class RandomUnderSampler(_Shrinking, random_rows.RandomUnderSampler):
    """Keep a random part of each large class."""

    _reads_cells = False


@estimator
class SMOTE(_Growing, smote.SMOTE, BaseOverSampler):
    """Make new rows on the lines between neighbours of a rare class."""


@estimator
class ADASYN(_Growing, smote.ADASYN, BaseOverSampler):
    """SMOTE, mostly from the rows with the most neighbours of other classes."""


@estimator
class BorderlineSMOTE(_Growing, smote.BorderlineSMOTE, BaseOverSampler):
    """SMOTE from the rows with mostly, but not only, neighbours of other classes."""


@estimator
class SVMSMOTE(_Growing, smote.SVMSMOTE, BaseOverSampler):
    """SMOTE from support vectors."""


@estimator
class SMOTETomek(_Growing, cleaning.SMOTETomek):
    """SMOTE, and then drop both rows of every Tomek link."""


@estimator
class SMOTEENN(_Growing, cleaning.SMOTEENN):
    """SMOTE, and then edited nearest neighbours on every class."""


@estimator
class NearMiss(_Shrinking, cleaning.NearMiss):
    """Keep the rows of large classes by their distance to the rarest."""


@estimator
class TomekLinks(_Cleaning, cleaning.TomekLinks):
    """Drop the rows of large classes that pair off as nearest neighbours with another class."""


@estimator
class EditedNearestNeighbours(_Cleaning, cleaning.EditedNearestNeighbours):
    """Drop the rows of large classes that their neighbours disagree with."""


@estimator
class GANOverSampler(_Growing, GAN, BaseOverSampler):
    """Grow rare classes with rows from a GAN that was trained on them.

    `loss="bce"` trains the plain GAN of Goodfellow et al. (2014) for each class, as Raj et al.
    (2025) do. `loss="wgan_gp"` trains one conditional WGAN-GP (Gulrajani et al., 2017) for all.
    `checkpoint` picks the `last` generator, that of `least_loss`, or the `closest` to the real
    rows. `ratio` may be given for `sampling_strategy`. A class of fewer than 10 rows is grown
    with SMOTE, and a warning says so.

    Text columns of a DataFrame are categories, as are those in `categorical_features`. After
    `fit_resample`, `curves_` has each class's losses and distance along the training.
    """

    def resample(self, rows: Rows) -> Rows:
        wanted, classes = self.sizes(rows.counts) - rows.counts, self.classes_
        (generators,) = self.train([rows], wanted)
        if small := [classes[k] for k in np.flatnonzero(wanted) if k not in generators]:
            warnings.warn(
                f"Too few rows for a GAN, so grown with SMOTE: {listed(small)}.", stacklevel=7
            )
        self.curves_ = {
            classes[k]: gan.curves | {"step": gan.steps} for k, (gan, _) in generators.items()
        }
        return self.generate(rows, generators)
