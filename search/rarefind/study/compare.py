"""Make a comparison, write it, and log it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from rarefind.config.settings import RUNS_FOLDER
from rarefind.data.columns import NumberColumn
from rarefind.data.sources import read_raw
from rarefind.errors import InputError
from rarefind.readers.conventions import Conventions
from rarefind.record.folder import StudyFolder
from rarefind.report.comparison import compare_studies, compare_table, find_studies
from rarefind.report.comparison_page import write_comparison
from rarefind.tracking.location import chosen_uri
from rarefind.tracking.tracker import Tracker


def compare_any(
    sources: Sequence[Any], metric: str | None, by: Sequence[str], out: Any, uri: str | None
) -> dict[str, Any]:
    if not sources:
        raise InputError("Name the studies to compare.")
    store_folder, default = Path(RUNS_FOLDER), Path(RUNS_FOLDER, "comparison")
    if isinstance(first := sources[0], pd.DataFrame) or Path(first).is_file():
        if len(sources) > 1:
            raise InputError("Compare either studies or one table of scores.")
        comparison = compare_table(_scores(first), metric or "score")
    else:
        folders = find_studies([Path(source).expanduser() for source in sources])
        comparison = compare_studies(folders, metric, by)
        store_folder = folders[0].path.parent
        uri = uri or folders[0].tracking_uri()
        if len(sources) == 1 and not StudyFolder(first).exists():
            default = Path(first)
    with Tracker(chosen_uri(uri), store_folder) as tracker:
        return publish_comparison(comparison, Path(out or default), tracker)


def publish_comparison(comparison: dict[str, Any], out: Path, tracker: Tracker) -> dict[str, Any]:
    write_comparison(comparison, out := out.expanduser().resolve())
    return comparison | {
        "report": str(out / "comparison.html"),
        "mlflow": tracker.log_comparison(out),
    }


def _scores(source: pd.DataFrame | str | os.PathLike[str]) -> pd.DataFrame:
    """In a file, the first column names the data sets."""
    written = Conventions()
    if not isinstance(source, pd.DataFrame):
        raw = read_raw(source)
        source, written = raw.frame.set_index(raw.frame.columns[0]), raw.conventions
    if not source.index.is_unique:
        raise InputError("The table of scores needs one row per data set, and a column per method.")
    numbers = {}
    for name, cells in source.items():
        numbers[name], words = NumberColumn(str(name)).read(cells, written)
        if words:
            raise InputError(f"The scores of {name!r} must be numbers, not {next(iter(words))!r}.")
    return pd.DataFrame(numbers, index=source.index)
