"""The study as tables, for pandas and for spreadsheets."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from rarefind.decision.measures import PER_CLASS
from rarefind.files import replacing
from rarefind.record.trial import Trial

_FORMULA = re.compile(r"\s*([=@\t\r]|[-+](?![\d.]*$))")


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
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    with replacing(path) as file:
        frame.map(as_text).rename(columns=as_text).to_csv(file, index=False, encoding="utf-8-sig")
