"""A table whose rows have images: read each once, to check it and to know its look-alikes."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rarefind import allocation
from rarefind.arrays import Array
from rarefind.config.settings import ReadSettings, Settings
from rarefind.data import image_files, image_sources, look_alikes
from rarefind.data.sources import find_name, read_raw
from rarefind.data.table import Table, build_table
from rarefind.errors import InputError, listed
from rarefind.readers.conventions import Conventions
from rarefind.readers.raw_table import RawTable

_PATHS_TRIED = 50


def read_rows(source: Any, settings: ReadSettings | None = None, model: Any = None) -> RawTable:
    """A table, or the images of a folder or a list as one."""
    if image_sources.is_image_folder(source):
        frame = image_sources.folder_frame(source)
        return RawTable(frame, Conventions("text"), target=image_sources.CLASS)
    images = image_sources.list_frame(source)
    return read_raw(source, settings, model) if images is None else RawTable(images)


def image_column(frame: pd.DataFrame, source: Any, settings: Settings) -> str | None:
    """File names count only where the files are there: a table of ready features has them too."""
    if settings.image_column:
        return find_name(frame.columns, settings.image_column, "image column")
    if image_sources.is_image_folder(source) or image_sources.list_frame(source) is not None:
        return image_sources.PATH
    taken = [*settings.drop, *settings.categorical, settings.target or "", settings.group or ""]
    found = [
        name
        for name in image_sources.columns_of_image_names(frame)
        if name.casefold() not in map(str.casefold, taken)
        and any(
            image_files.is_path(path) and os.path.isfile(path)  # noqa: PTH113
            for path in image_sources.located(frame[name].head(_PATHS_TRIED), source)
        )
    ]
    if len(found) > 1:
        raise InputError(f"The columns {listed(found)} hold images. Pick one with --image-column.")
    return next(iter(found), None)


def build_image_table(
    parts: list[tuple[RawTable, Any]], column: str, settings: Settings, like: Table | None
) -> tuple[Table, list[str]]:
    """`parts` are the data and any test set, each with where it was read from."""
    frames, surveys = [], []
    unreadable: dict[str, str] = {}
    for raw, source in parts:
        if image_sources.is_image_folder(source):
            image_sources.require_class_folders(source, raw.frame)
        survey = _survey(image_sources.located(raw.cells(column), source))
        failed = survey["problem"].notna().to_numpy()
        problems = dict(survey.loc[failed, ["name", "problem"]].to_numpy())
        if failed.all():
            first = dict(list(problems.items())[:3])
            raise InputError(image_sources.unreadable_note(first, "so are all the other images"))
        frames.append(raw.with_frame(raw.frame[~failed]))
        surveys.append(survey)
        unreadable |= problems
    table, notes = build_table(
        frames[0],
        settings,
        test=frames[1] if len(frames) > 1 else None,
        like=like,
        cost_column=settings.cost_column,
        image_column=column,
    )
    positions = np.split(table.positions, [table.own_rows])
    rows = pd.concat([survey.iloc[at] for survey, at in zip(surveys, positions, strict=False)])
    digests = rows["digest"].to_numpy(str)
    table = replace(
        table,
        image_paths=rows["path"].to_numpy(str),
        image_digests=digests,
        look_alikes=look_alikes.look_alike_codes(np.stack(rows["signature"]), digests),
    )
    if unreadable:
        notes.insert(0, image_sources.unreadable_note(unreadable, "left out"))
    return table, notes


def _survey(sources: list[Any]) -> pd.DataFrame:
    def look(row: int, source: Any) -> tuple[str, str, str | None, str, Array | None]:
        name = image_sources.name_of(source, row)
        if not image_files.is_path(source) and not pd.api.types.is_scalar(source):
            raise InputError("A search needs its images as files. Save them, and give the paths.")
        try:
            content = image_files.content_of(source if image_files.is_path(source) else None)
            signature = look_alikes.signature(image_files.decoded(content, look_alikes.SIDE))
        except image_files.UnreadableImage as error:
            return name, "", str(error), "", None
        return name, str(Path(source).absolute()), None, image_files.digest_of(content), signature

    with image_files.quietly(), ThreadPoolExecutor(allocation.cores()) as pool:
        found = list(pool.map(look, range(len(sources)), sources))
    return pd.DataFrame(found, columns=["name", "path", "problem", "digest", "signature"])
