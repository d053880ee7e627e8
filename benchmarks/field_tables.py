"""The tables of the field benchmark, each as a training and a test file."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold

from common import tables
from rarefind.config.settings import DataSettings
from rarefind.data.sources import read_raw
from rarefind.data.table import build_table


@dataclass(frozen=True)
class Contest:
    name: str
    kind: str
    folder: Path  # It has train.parquet and test.parquet.
    target: str
    flags: list[str] = field(default_factory=list)  # What rarefind is told of the columns.
    time_column: str = ""
    scored_from: str = ""  # Earlier test rows are only history.
    labels_arrive: bool = False  # Then the test file keeps its labels, as history.

    def read(self, part):
        return pd.read_parquet(self.folder / f"{part}.parquet")

    @property
    def positive(self):
        """The rarer of two classes."""
        sizes = self.read("train")[self.target].astype(str).value_counts()
        return sizes.index[-1] if len(sizes) == 2 else None

    def is_scored(self, test):
        if not self.scored_from:
            return [True] * len(test)
        return (pd.to_datetime(test[self.time_column]) >= self.scored_from).tolist()


def realistic(data, work):
    index = pd.read_csv(data / "realistic" / "index.csv", keep_default_na=False)
    for row in index.itertuples():
        told = [("--time-column", row.time_column), ("--group", row.group)]
        told += [("--entity", name) for name in row.entities.split(";")]
        told += [("--label-delay", row.label_delay)]
        yield Contest(
            row.name,
            row.kind,
            data / "realistic" / row.name,
            row.target,
            [word for pair in told if pair[1] for word in pair],
            row.time_column,
            row.scored_from,
            bool(row.label_delay),
        )


def small(data, work):
    """Every second table is one that the defaults were tuned on."""
    for index, (file, target) in enumerate(tables(data)):
        if not (folder := work / file.stem).exists():
            train, test = _outer_split(_typed(file, target))
            folder.mkdir(parents=True)
            train.to_parquet(folder / "train.parquet")
            test.to_parquet(folder / "test.parquet")
        yield Contest(file.stem, "kept apart" if index % 2 else "tuned on", folder, "label")


def _typed(file, target):
    """The table with numbers as numbers and categories as text, so that all tools read it alike."""
    table, _ = build_table(read_raw(file), DataSettings(target=target))
    frame = pd.DataFrame(table.values).add_prefix("x")
    for name, column in zip(frame, table.columns, strict=True):
        if column.kind == "category":
            frame[name] = frame[name].map(lambda code: f"level {code}")
    return frame.assign(label=[f"class {label}" for label in table.labels])


def _outer_split(frame):
    """A third of the rows for testing, with identical rows on one side."""
    twins = pd.util.hash_pandas_object(frame.drop(columns="label"), index=False)
    folds = StratifiedGroupKFold(3, shuffle=True, random_state=0)
    train, test = next(folds.split(frame, frame["label"], twins))
    return frame.iloc[train].reset_index(drop=True), frame.iloc[test].reset_index(drop=True)
