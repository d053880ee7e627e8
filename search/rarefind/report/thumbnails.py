"""The worst mistakes of each rare class, as small pictures inside the page."""

import base64
import io
from pathlib import Path
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.data import image_files
from rarefind.data.table import Table

_MOST_CLASSES, _PER_CLASS, _SIDE = 20, 6, 150


def worst_mistakes(
    table: Table, common: int, rows: Array, probabilities: Array, decisions: Array
) -> list[dict[str, Any]]:
    """Rarest class first, and in each the images that the model was furthest from finding."""
    assert table.image_paths is not None
    labels, found = table.labels[rows], []
    rare = [label for label in np.argsort(table.counts, kind="stable") if label != common]
    for label in rare[:_MOST_CLASSES]:
        missed = np.flatnonzero((labels == label) & (decisions != label))
        worst = missed[np.argsort(probabilities[missed, label], kind="stable")][:_PER_CLASS]
        images = [
            {
                "path": (path := str(table.image_paths[rows[at]])),
                "name": Path(path).name,
                "picture": _picture(path),
                "called": str(table.classes[decisions[at]]),
                "chance": float(probabilities[at, label]),
            }
            for at in worst
        ]
        counts = {"missed": len(missed), "rows": int((labels == label).sum())}
        found.append({"label": str(table.classes[label]), "images": images} | counts)
    return found


def _picture(path: str) -> str | None:
    """None where the study has been moved away from its images."""
    try:
        with image_files.quietly():
            image = image_files.decoded(image_files.content_of(path), _SIDE)
    except image_files.UnreadableImage:
        return None
    image.thumbnail((_SIDE, _SIDE))
    image.save(file := io.BytesIO(), "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
