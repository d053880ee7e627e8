"""Oversampling with a generative adversarial network."""

import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.utils import check_target_type
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import validate_data

from rarefind.arrays import Array
from rarefind.config.plugins import require_extra
from rarefind.errors import listed
from rarefind.methods.catalog import FEWEST_ROWS_FOR_A_GAN
from rarefind.methods.gan_generator import CHECKPOINTS, Lesson, Trained, from_ranks
from rarefind.methods.ratios import oversampled
from rarefind.methods.sampling import Rows
from rarefind.methods.smote import SMOTE

# For each class that has one: its GAN, and the class's number within that GAN.
Generators = dict[int, tuple[Trained, int]]


class GANOverSampler(BaseOverSampler):
    """Grow rare classes with rows from a GAN that was trained on them.

    `loss="bce"` trains the plain GAN of Goodfellow et al. (2014) for each class, as Raj et al.
    (2025) do. `loss="wgan_gp"` trains one conditional WGAN-GP (Gulrajani et al., 2017) for all.
    `checkpoint` picks the `last` generator, that of `least_loss`, or the `closest` to the real
    rows. `ratio`, if given, replaces `sampling_strategy`. A class of fewer than 10 rows is grown
    with SMOTE, and a warning says so.

    Text columns of a DataFrame are categories, as are those in `categorical_features`. After
    `fit_resample`, `curves_` has each class's losses and distance along the training.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseOverSampler._parameter_constraints,
        "ratio": [Interval(Real, 0, 1, closed="right"), None],
        "loss": [StrOptions({"bce", "wgan_gp"})],
        "checkpoint": [StrOptions(set(CHECKPOINTS))],
        "steps": [Interval(Integral, 0, None, closed="left")],
        **{
            name: [Interval(Integral, 1, None, closed="left")]
            for name in ("latent_size", "width", "depth", "batch_size")
        },
        **{
            name: [Interval(Real, 0, None, closed="neither")]
            for name in ("generator_rate", "discriminator_rate")
        },
        "categorical_features": ["array-like", None],
        "device": [str, None],
    }

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        ratio: float | None = None,
        loss: str = "wgan_gp",
        latent_size: int = 16,
        width: int = 64,
        depth: int = 2,
        generator_rate: float = 1e-3,
        discriminator_rate: float = 1e-3,
        batch_size: int = 32,
        steps: int = 1500,
        checkpoint: str = "closest",
        categorical_features: Sequence[int] | None = None,
        device: str | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.ratio = ratio
        self.loss = loss
        self.latent_size = latent_size
        self.width = width
        self.depth = depth
        self.generator_rate = generator_rate
        self.discriminator_rate = discriminator_rate
        self.batch_size = batch_size
        self.steps = steps
        self.checkpoint = checkpoint
        self.categorical_features = categorical_features
        self.device = device
        self.random_state = random_state

    def train(self, folds: Sequence[Rows], wanted: Array | None = None) -> list[Generators]:
        """Train for all folds at once, each on its own rows. The largest class gets no GAN."""
        require_extra("torch", "The GAN")
        from rarefind.methods.gan_training import train

        lessons: list[Lesson] = []
        places: list[dict[int, tuple[int, int]]] = [{} for _ in folds]
        conditional = self.loss == "wgan_gp"
        for rows, place in zip(folds, places, strict=True):
            grown = rows.counts < rows.counts.max() if wanted is None else wanted > 0
            labels = np.flatnonzero(grown & (rows.counts >= FEWEST_ROWS_FOR_A_GAN)).tolist()
            for together in [labels] if conditional and labels else [[label] for label in labels]:
                place |= {label: (len(lessons), inner) for inner, label in enumerate(together)}
                lessons.append(
                    Lesson.of([rows.X[rows.of(k)] for k in together], conditional=conditional)
                )
        trained = train(lessons, self, self._seed()) if lessons else []
        return [{k: (trained[at], inner) for k, (at, inner) in place.items()} for place in places]

    def resample(self, rows: Rows, generators: Generators, wanted: Array | None = None) -> Rows:
        if wanted is None:
            wanted = oversampled(rows.counts, self.ratio or 1.0) - rows.counts
        rng, grown = np.random.default_rng(self._seed()), []
        whole = (rows.X % 1 == 0).all(axis=0)
        discrete = whole | (pd.DataFrame(rows.X).nunique().to_numpy() <= len(rows.X) / 2)
        discrete[list(rows.nominal)] = True
        for label in np.flatnonzero(wanted).tolist():
            if label not in generators:
                block, seeds, partners = SMOTE().grow(rows, label, wanted[label], rng)
                grown.append((np.where(whole, block.round(), block), seeds, partners))
                continue
            trained, inner = generators[label]
            ranks = trained.generators[self.checkpoint].ranks(np.full(wanted[label], inner), rng)
            block = from_ranks(ranks, rows.X[rows.of(label)], discrete)
            grown.append((block, rng.choice(rows.of(label), len(block)), np.full(len(block), -1)))
        return rows.with_grown(grown)

    def diagnostics(self, generators: Generators) -> dict[str, list[float]]:
        """What a search records: the curves, and the distance of the generator that was used."""
        gans = [trained for trained, _ in generators.values()]
        if not gans:
            return {}
        by = CHECKPOINTS[self.checkpoint]
        used = [gan.curves["distance"][np.argmin(gan.curves[by]) if by else -1] for gan in gans]
        curves = {
            f"gan_{name}": np.mean([gan.curves[name] for gan in gans], axis=0).tolist()
            for name in gans[0].curves
        }
        return curves | {"gan_sample_distance": [float(np.mean(used))]}

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _check_X_y(self, X: Any, y: Any) -> tuple[Any, Array, bool]:
        y, binarize_y = check_target_type(y, indicate_one_vs_all=True)
        if isinstance(X, pd.DataFrame) and _text_columns(X):
            validate_data(self, X, y, skip_check_array=True)
            return X, y, binarize_y
        return *validate_data(self, X, y, accept_sparse=["csr", "csc"]), binarize_y

    def _fit_resample(self, X: Any, y: Array) -> tuple[Any, Array]:
        values, levels = _as_numbers(X)
        classes, codes = np.unique(y, return_inverse=True)
        nominal = sorted(
            {*levels, *([] if self.categorical_features is None else self.categorical_features)}
        )
        rows = Rows.given(values, codes, nominal)
        wanted = np.array([self.sampling_strategy_.get(label, 0) for label in classes])
        if self.ratio:
            wanted = oversampled(rows.counts, self.ratio) - rows.counts
        (generators,) = self.train([rows], wanted)
        if small := [classes[k] for k in np.flatnonzero(wanted) if k not in generators]:
            warnings.warn(
                f"Too few rows for a GAN, so grown with SMOTE: {listed(small)}.", stacklevel=4
            )
        self.curves_ = {
            classes[k]: gan.curves | {"step": gan.steps} for k, (gan, _) in generators.items()
        }
        rows = self.resample(rows, generators, wanted)
        if levels:
            made = rows.X.astype(object)
            for column, words in levels.items():
                made[:, column] = np.asarray(words, object)[rows.X[:, column].astype(int)]
            return made, classes[rows.y]
        made = rows.X.astype(X.dtype)
        return type(X)(made) if sparse.issparse(X) else made, classes[rows.y]


def _text_columns(frame: pd.DataFrame) -> list[int]:
    return [i for i, dtype in enumerate(frame.dtypes) if not pd.api.types.is_numeric_dtype(dtype)]


def _as_numbers(X: Any) -> tuple[Array, dict[int, Any]]:
    """The table as floats, and the levels behind the codes of each text column."""
    if not isinstance(X, pd.DataFrame):
        return (X.toarray() if sparse.issparse(X) else X).astype(float), {}
    columns, levels = [cells for _, cells in X.items()], {}
    for index in _text_columns(X):
        columns[index], levels[index] = pd.factorize(columns[index], use_na_sentinel=False)
    values = np.column_stack(columns).astype(float)
    if not np.isfinite(values).all():
        raise ValueError("GANOverSampler needs finite numbers. Impute missing values first.")
    return values, levels
