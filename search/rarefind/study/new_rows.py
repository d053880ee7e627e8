"""Later or outside rows: what a study's model answers, and what is known to be true of them."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.config.settings import ReadSettings
from rarefind.data import image_files, image_sources
from rarefind.data.columns import encode, encode_amounts, texts_of
from rarefind.data.episodes import episodes
from rarefind.data.image_table import read_rows
from rarefind.data.labels import UNLABELLED, class_index, encode_labels
from rarefind.data.positions import TARGET
from rarefind.data.sources import with_target
from rarefind.data.table import Table, group_codes
from rarefind.decision.truth import Truth
from rarefind.errors import InputError
from rarefind.model.input_checks import InputCheck
from rarefind.model.storage import load_model
from rarefind.monitoring.overlap import Recognised, recognise, row_keys
from rarefind.readers.cells import find_name, folded
from rarefind.readers.raw_table import RawTable
from rarefind.record.study import Study

_GIVEN_LABELS = "(y)"
_TIME_DIGITS = 5  # Of days, which is about a second.


@dataclass(frozen=True)
class Answers:
    """What one model makes of the rows."""

    values: Array  # As its columns encode them.
    probabilities: Array
    decisions: Array  # `UNLABELLED` where it has none, as for an unreadable image.
    recognised: Recognised

    def take(self, rows: Array) -> Answers:
        return Answers(
            self.values[rows],
            self.probabilities[rows],
            self.decisions[rows],
            self.recognised.take(rows),
        )


class NewRows:
    """Some data, read as a study's model reads it. `notes` gathers what the user should know."""

    def __init__(self, study: Study, data: object, how: ReadSettings, *, trust: bool) -> None:
        self._study, self._data, self._how = study, data, how
        self._model = load_model(study.folder.model_file, trust=trust)
        self.raw = read_rows(data, how, self._model)
        self.notes: list[str] = []
        if self.raw.frame.empty:
            raise InputError("The data has no rows.")

    def answers(self, like: Table, labels: pd.Series | None, history: list[object]) -> Answers:
        """With the classes in the order of `like`. Shifted input is what is being looked for."""
        model, table = self._model, self._study.table
        order = [class_index(model.classes, label, "`against`") for label in like.classes]
        reading = self._how.model_dump(exclude_none=True)
        source = self._data if table.image_column else self.raw  # Paths start from their file.
        if any(encoder.keeps_history for encoder in model.encoders):
            reading["history"] = history
            if labels is not None:  # Once its delay is over, a label is history for later rows.
                name = _spelt(self.raw, table.target) or table.target
                source = self.raw.with_frame(self.raw.frame.assign(**{name: labels}))
        elif history:
            self.notes.append("The model uses no history, so --history is not read.")
        with warnings.catch_warnings(record=True, action="always") as caught:
            frame = model.predict_frame(source, allow_shift=True, **reading)
        self.notes += [
            str(warning.message)
            for warning in caught
            if warning.category.__module__.startswith("rarefind")
        ]
        values = encode(self.raw, table.columns)
        return Answers(
            values,
            frame[[f"proba_{model.classes[at]}" for at in order]].to_numpy(float),
            encode_labels(frame["prediction"], like.classes),
            self._recognised(values),
        )

    def truth(self, cells: pd.Series | None, cost_column: str | None) -> Truth:
        """Labels, and the weights, amounts and groups that the study has, where the data does."""
        raw, settings, table = self.raw, self._study.settings, self._study.table
        weights, amounts, groups = None, None, None
        unlabelled = np.full(len(raw.frame), UNLABELLED)
        labels = unlabelled if cells is None else encode_labels(cells, table.classes)
        if name := self._column(settings.weight, "every row counts once"):
            weights = encode_amounts(raw, name, "weight", table.columns)
        if name := self._column(cost_column, "there is no cost"):
            amounts = InputCheck(table.columns, self._model.profile).amounts(raw, name)
        if name := self._column(settings.group, "intervals take the rows to be independent"):
            groups = group_codes([raw], name)
        times = self._times()
        if groups is None and times is not None:
            groups = self._episodes(labels, times)
        return Truth(labels, weights, amounts, groups, times)

    def _episodes(self, labels: Array, times: Array) -> Array | None:
        """As in the study, the rare rows of one entity are not independent evidence."""
        table = self._study.table
        coders = table.events.coders[: table.events.entities] if table.events else []
        ids = [own.codes(self.raw.cells(own.name)) for own in coders if _spelt(self.raw, own.name)]
        is_rare = ~np.isin(labels, [UNLABELLED, int(table.counts.argmax())])
        return episodes(np.array(ids), times, is_rare) if ids else None

    def _times(self) -> Array | None:
        """None unless every row has one."""
        clock = self._study.table.time_column
        if not clock or not _spelt(self.raw, clock.name):
            return None
        times = encode(self.raw, [clock])[:, 0]
        return times if np.isfinite(times).all() else None

    def label_cells(self, y: object, target: str | None) -> pd.Series | None:
        raw, table = self.raw, self._study.table
        if y is not None:
            raw = with_target(raw, y, target := _GIVEN_LABELS)
        elif target:
            target = find_name(list(raw.frame.columns), target, "target column")
        elif image_sources.is_image_folder(self._data):
            target = raw.target
        else:
            target = _spelt(raw, table.target) or _spelt(raw, TARGET)
        if not target:
            self.notes.append(
                f"The data has no column {table.target!r}. If another holds the labels, name it "
                "with --target."
            )
            return None
        return raw.cells(target)

    def _column(self, name: str | None, otherwise: str) -> str | None:
        found = name and _spelt(self.raw, name)
        if name and not found:
            self.notes.append(f"The data has no column {name!r}, so {otherwise}.")
        return found

    def _recognised(self, values: Array) -> Recognised:
        table, holdout = self._study.table, self._study.splits.holdout
        if table.image_column and table.image_digests is not None:
            name = _spelt(self.raw, table.image_column) or self.raw.frame.columns[0]
            sources = image_sources.located(self.raw.cells(name), self._data)
            new, known = np.array([*map(_digest, sources)]), table.image_digests
        else:
            given: list[list[str] | Array] = [texts_of(self.raw.cells(n)) for n in table.texts]
            stored: list[list[str] | Array] = list(table.texts.values())
            # Two events with the same features are still two events.
            clock = table.time_column
            if clock and table.times is not None and _spelt(self.raw, clock.name):
                given.append(encode(self.raw, [clock])[:, 0].round(_TIME_DIGITS))
                stored.append(table.times.round(_TIME_DIGITS))
            new, known = row_keys(values, *given), row_keys(table.values, *stored)
        return recognise(new, np.delete(known, holdout), known[holdout])


def _spelt(raw: RawTable, name: str) -> str | None:
    """The column of this name, as the data spells it."""
    if name in raw.frame.columns:
        return name
    return next((column for column in raw.frame.columns if folded(column) == folded(name)), None)


def _digest(image: object) -> str:
    try:
        return image_files.digest_of(image_files.content_of(image))
    except image_files.UnreadableImage:
        return ""
