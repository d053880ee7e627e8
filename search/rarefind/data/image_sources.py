"""Find the images in what a user gives: a folder, a list, or a table with a column of paths."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rarefind.data.image_files import is_image_name, is_path
from rarefind.errors import InputError, listed

PATH, CLASS = "path", "class"
_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation"}
_CELLS_SAMPLED = 50


def is_image_folder(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike) or not Path(source).expanduser().is_dir():
        return False
    return any(images_under(Path(source).expanduser()))


def images_under(folder: Path) -> Iterator[Path]:
    """In the order of their names, without what systems and editors hide in a folder."""
    seen = set()
    for place, folders, files in os.walk(folder, followlinks=True):
        is_loop = (real := os.path.realpath(place)) in seen
        seen.add(real)
        folders[:] = [] if is_loop else sorted(filter(_is_visible, folders))
        for name in [] if is_loop else sorted(filter(_is_visible, files)):
            if is_image_name(name):
                yield Path(place, name)


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in ("__MACOSX", "@eaDir")


def folder_frame(source: Any) -> pd.DataFrame:
    """A row per image. Its class is the first folder level at which the images differ."""
    paths = list(images_under(Path(source).expanduser()))
    if odd := [path for path in paths if re.search("[\udc80-\udcff]", str(path))]:
        names = listed(os.fsencode(path).decode(errors="replace") for path in odd)
        raise InputError(f"These names are not in UTF-8, and need renaming: {names}.")
    root = Path(os.path.commonpath([path.parent for path in paths]))
    classes = [next(iter(path.parent.relative_to(root).parts), "") for path in paths]
    return pd.DataFrame({PATH: list(map(str, paths)), CLASS: classes})


def require_class_folders(source: Any, frame: pd.DataFrame) -> None:
    names = sorted(set(frame[CLASS]) - {""})
    if len(names) < 2:
        raise InputError(
            f"{source} needs a folder of images for each class, and at least two. "
            "If the labels are in a table, give that table, with a column of image paths."
        )
    if {name.lower() for name in names} <= _SPLIT_NAMES:
        raise InputError(
            f"The folders {listed(names)} in {source} are splits and not classes. "
            "Give the training folder as the data, and another as --test."
        )


def list_frame(source: Any) -> pd.DataFrame | None:
    """One column of images, if that is what `source` is: one image, or a sequence of them."""
    if is_image_name(source) or _is_pixels(source):
        source = [source]
    if isinstance(source, np.ndarray) and source.ndim > 2:
        return pd.DataFrame({PATH: pd.Series(list(source), dtype=object)})
    if not isinstance(source, list | tuple | pd.Series | np.ndarray) or not len(source):
        return None
    first = next(iter(source))
    if not (is_image_name(first) or _is_pixels(first) or getattr(first, "ndim", 0) > 1):
        return None
    cells = np.fromiter(source, object, len(source))
    return pd.DataFrame({PATH: pd.Series(cells, dtype=object)})


def _is_pixels(source: Any) -> bool:
    return isinstance(source, bytes) or hasattr(source, "getpixel")


def columns_of_image_names(frame: pd.DataFrame) -> list[str]:
    text = frame.head(_CELLS_SAMPLED).select_dtypes(["str", "object", "category"])
    return [name for name in text if np.mean([*map(is_image_name, text[name]), False]) > 0.45]


def located(cells: pd.Series, table: Any) -> list[Any]:
    """Paths in a file are relative to that file, or else to the working directory."""
    is_file = is_path(table) and not is_image_name(table) and not Path(table).expanduser().is_dir()
    beside = Path(table).expanduser().parent if is_file else Path()

    def place(cell: Any) -> Any:
        if not is_path(cell):
            return cell
        path = Path(os.fspath(cell))
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            path = Path(str(path).strip().replace("\\", "/")).expanduser()
        return beside / path if os.path.exists(beside / path) else path  # noqa: PTH110

    return [place(cell) for cell in cells]


def name_of(source: Any, row: int) -> str:
    return os.fspath(source) if is_path(source) and source else f"row {row + 1}"


def unreadable_note(reasons: dict[str, str], outcome: str) -> str:
    shown = [f"{name} ({reason})" for name, reason in list(reasons.items())[:100]]
    rest = f"; and {len(reasons) - len(shown):,} more" if len(reasons) > len(shown) else ""
    return f"Unreadable, and {outcome}: {'; '.join(shown)}{rest}."
