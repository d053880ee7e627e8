"""The images given to a model, as the features that its members were fitted on."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from rarefind.config.settings import ReadSettings
from rarefind.data import image_sources
from rarefind.data.columns import matched
from rarefind.data.image_files import is_path
from rarefind.data.image_table import read_rows
from rarefind.errors import InputError
from rarefind.features.images.backbones import Backbone, find_backbone
from rarefind.features.images.extraction import Extracted, extract
from rarefind.features.images.feature_cache import cache_folder
from rarefind.model.members import Member

_IMAGES_PER_PIECE = 20_000


class UnreadableImagesWarning(UserWarning):
    """Some rows got no prediction."""


def image_rows(data: Any, column: str, how: ReadSettings, model: Any) -> pd.DataFrame:
    frame = read_rows(data, how, model)
    if frame.shape[1] == 1 and image_sources.is_image_name(frame.columns[0]):  # A bare list.
        frame = read_rows(data, how.model_copy(update={"header": False}))
    if image_sources.is_image_folder(data) or frame.shape[1] == 1:
        return frame.iloc[:, :1].set_axis([column], axis=1)
    return frame


def given_paths(frame: pd.DataFrame, column: str) -> list[str]:
    return [str(cell) if is_path(cell) else "" for cell in matched(frame, [column])[column]]


def in_pieces(
    frame: pd.DataFrame,
    data: Any,
    column: str,
    members: Sequence[Member],
    backbones: Sequence[Backbone],
) -> Iterator[tuple[pd.DataFrame, Extracted]]:
    sources = image_sources.located(matched(frame, [column])[column], data)
    extractors = list(dict.fromkeys(member.extractor for member in members if member.extractor))
    backbones = [own if len(own.weights) else find_backbone(own.name) for own in backbones]
    problems: dict[str, str] = {}
    readable = 0
    for start in range(0, max(len(frame), 1), _IMAGES_PER_PIECE):
        rows = slice(start, start + _IMAGES_PER_PIECE)
        # A server would fill the disk with its requests, so the cache is only read.
        found = extract(sources[rows], extractors, backbones, cache=cache_folder(), may_write=False)
        problems, readable = problems | found.problems, readable + len(found.readable)
        if problems and rows.stop >= len(frame):
            note = image_sources.unreadable_note(problems, "given no prediction")
            if not readable:
                raise InputError(note)
            warnings.warn(note, UnreadableImagesWarning, stacklevel=2)
        yield frame.iloc[rows], found
