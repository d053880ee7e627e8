"""The images given to a model, as the features that its members were fitted on."""

import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd

from rarefind.data import image_sources
from rarefind.data.columns import matched
from rarefind.data.image_files import is_path
from rarefind.data.image_table import read_rows
from rarefind.errors import InputError
from rarefind.methods.backbones import Backbone, find_backbone
from rarefind.methods.feature_cache import cache_folder
from rarefind.methods.image_extraction import Extracted, extract
from rarefind.model.members import Member


class UnreadableImagesWarning(UserWarning):
    """Some rows got no prediction."""


def image_rows(data: Any, column: str) -> pd.DataFrame:
    frame = read_rows(data)
    if image_sources.is_image_folder(data) or frame.shape[1] == 1:
        return frame.iloc[:, :1].set_axis([column], axis=1)
    return frame


def given_paths(frame: pd.DataFrame, column: str) -> list[str]:
    return [str(cell) if is_path(cell) else "" for cell in matched(frame, [column])[column]]


def image_features(
    frame: pd.DataFrame,
    data: Any,
    column: str,
    members: Sequence[Member],
    backbones: Sequence[Backbone],
) -> Extracted:
    found = extract(
        image_sources.located(matched(frame, [column])[column], data),
        list(dict.fromkeys(member.extractor for member in members if member.extractor)),
        [own if len(own.weights) else find_backbone(own.name) for own in backbones],
        cache=cache_folder(),
        may_write=False,  # A server would fill the disk with its requests.
    )
    if found.problems:
        note = image_sources.unreadable_note(found.problems, "given no prediction")
        if not len(found.readable):
            raise InputError(note)
        warnings.warn(note, UnreadableImagesWarning, stacklevel=4)
    return found
