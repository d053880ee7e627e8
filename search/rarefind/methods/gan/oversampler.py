"""The GAN as a resampler: train it for all folds at once, and then draw rows from it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from rarefind.arrays import Array
from rarefind.config.plugins import require_extra
from rarefind.errors import listed
from rarefind.methods.gan.generator import CHECKPOINTS, Lesson, Trained, from_ranks
from rarefind.methods.method import Diagnostics, Work, estimator
from rarefind.methods.resamplers.resampler import Oversampler, resampling
from rarefind.methods.resamplers.rows import Rows
from rarefind.methods.resamplers.smote import SMOTE

if TYPE_CHECKING:
    from rarefind.data.labels import Label

_FEWEST_ROWS = 10

# For each class that has one: its GAN, and the class's number within that GAN.
Generators = dict[int, tuple[Trained, int]]


@estimator
class GAN(Oversampler):
    loss: Literal["bce", "wgan_gp"] = "wgan_gp"
    latent_size: PositiveInt = 16
    width: PositiveInt = 64
    depth: PositiveInt = 2
    generator_rate: PositiveFloat = 1e-3
    discriminator_rate: PositiveFloat = 1e-3
    batch_size: PositiveInt = 32
    steps: NonNegativeInt = 1500
    checkpoint: Literal["last", "least_loss", "closest"] = "closest"
    device: str | None = None

    def train(self, folds: Sequence[Rows], wanted: Array | None = None) -> list[Generators]:
        """Train for all folds at once, each on its own rows. The largest class gets no GAN."""
        require_extra("torch", "The GAN")
        from rarefind.methods.gan.training import train

        lessons: list[Lesson] = []
        places: list[dict[int, tuple[int, int]]] = [{} for _ in folds]
        conditional = self.loss == "wgan_gp"
        for rows, place in zip(folds, places, strict=True):
            grown = rows.counts < rows.counts.max() if wanted is None else wanted > 0
            labels = np.flatnonzero(grown & (rows.counts >= _FEWEST_ROWS)).tolist()
            for together in [labels] if conditional and labels else [[label] for label in labels]:
                place |= {label: (len(lessons), inner) for inner, label in enumerate(together)}
                lessons.append(
                    Lesson.of([rows.X[rows.of(k)] for k in together], conditional=conditional)
                )
        trained = train(lessons, self, self.drawn_seed()) if lessons else []
        return [{k: (trained[at], inner) for k, (at, inner) in place.items()} for place in places]

    def generate(self, rows: Rows, generators: Generators) -> Rows:
        wanted = self.sizes(rows.counts) - rows.counts
        rng, grown = np.random.default_rng(self.drawn_seed()), []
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

    def diagnostics(self, generators: Generators) -> Diagnostics:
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


def _cost(work: Work) -> float:
    size = work.get("batch_size", 32) * work.get("width", 64) ** 2 * work.get("depth", 2)
    turns = work.classes - 1 if work.params.get("loss") == "bce" else 4
    return work.get("steps", 1500) * turns * (6e-5 + 3e-10 * size)


def _caution(fewest: Mapping[Label, int]) -> str | None:
    if small := [label for label, rows in fewest.items() if rows < _FEWEST_ROWS]:
        return f"Too few rows for a GAN, so `gan` trials grow them with SMOTE: {listed(small)}."
    return None


METHOD = resampling(
    GAN,
    requires=("torch",),
    cost=_cost,
    caution=_caution,
    always_tried=True,
    chosen_after_training=("ratio", "checkpoint"),
)
