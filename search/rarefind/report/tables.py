"""The study as tables, for pandas and for spreadsheets."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from rarefind.decision.measures import PER_CLASS
from rarefind.files import replacing
from rarefind.record.trial import Trial

_FORMULA = "[ \n]*[-+=@\t\r\uff0b\uff0d\uff1d\uff20]"  # The last four are the first, at full width.
_SIGNED_NUMBER = r" *[-+][\d.,]*([eE][-+]?\d+)?%?"


def trials_frame(trials: list[Trial]) -> pd.DataFrame:
    return pd.DataFrame(
        {"trial": trial.number, "state": trial.state, "value": trial.value}
        | {"seconds": round(sum(trial.seconds.values()), 3), "error": trial.error}
        | {f"cv_{name}": value for name, value in trial.metrics.items()}
        | trial.params
        for trial in trials
    )


def classes_frame(classes: dict[str, dict[str, Any]]) -> pd.DataFrame:
    ends = {"": "value", "_low": "low", "_high": "high"}
    return pd.DataFrame(
        {"class": label, "rows": scores["rows"], "predicted": scores["predicted"]}
        | {
            kind + suffix: (scores[kind] or {}).get(end)
            for kind in PER_CLASS
            for suffix, end in ends.items()
        }
        for label, scores in classes.items()
    )


def write_for_spreadsheets(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path) as file:
        without_formulas(frame).to_csv(file, index=False, encoding="utf-8-sig")


def without_formulas(frame: pd.DataFrame, exact: Collection[str] = ()) -> pd.DataFrame:
    """Text that a spreadsheet would run gets a leading apostrophe, but in the `exact` columns."""
    safe = frame.copy(deep=False)
    for name in frame.select_dtypes(["str", "string", "object", "category"]):
        if name not in exact:
            safe[name] = _as_text(frame[name])
    return safe.set_axis(_as_text(pd.Series(frame.columns)), axis=1)


def _as_text(cells: pd.Series) -> pd.Series:
    text = cells.astype("str")
    return text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_SIGNED_NUMBER), "'" + text)
