"""Turn parts of a model in an older format into today's."""

from dataclasses import replace
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.features.images.encoder import ImageEncoder, ImageFeatures
from rarefind.features.images.views import Extractor
from rarefind.features.pretrained.weights import Backbone
from rarefind.methods.learners.predictor import Predictor
from rarefind.methods.learners.similarity import Kernel
from rarefind.methods.learners.svm import SupportVectors
from rarefind.model.members import Member
from rarefind.model.model import Model


def kernel_of_format_2(
    rows: Array, coefficients: Array, intercepts: Array, kernel: dict[str, Any], paired_classes: int
) -> Predictor:
    """Formats 1 and 2 give an SVM a coefficient for every row in every pair of classes."""
    if paired_classes < 3:
        return Kernel(rows, coefficients, intercepts, kernel)
    first, second = np.triu_indices(paired_classes, 1)
    strongest = np.abs(coefficients).argmax(axis=1)
    is_first = coefficients[np.arange(len(rows)), strongest] > 0
    owners = np.where(is_first, first[strongest], second[strongest])
    own_pairs = (first == owners[:, None]) | (second == owners[:, None])
    own = coefficients[own_pairs].reshape(len(rows), -1)
    return SupportVectors(rows, owners, own, intercepts, kernel)


def model_of_format_3(image_column: str | None, backbones: list[Backbone], **parts: Any) -> Model:
    """Formats 2 and 3 keep images in the model itself, and not as a feature source."""
    model = Model(**parts)
    if not image_column:
        return model
    extractors = [Extractor(**member.config.features["image"]) for member in model.members]

    def with_transform(member: Member, extractor: Extractor) -> Member:
        width = int(member.folds[0].preparation.numeric.max(initial=0)) + 1 - len(model.columns)
        features = ImageFeatures(str(extractor), image_column, width)
        return replace(member, folds=[replace(f, transforms=[features]) for f in member.folds])

    return replace(
        model,
        members=list(map(with_transform, model.members, extractors)),
        encoders=[ImageEncoder(image_column, list(dict.fromkeys(extractors)), backbones)],
    )
