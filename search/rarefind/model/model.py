"""The delivered model: raw columns in, probabilities and the tuned decision out."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rarefind.arrays import Array
from rarefind.config.keywords import Names
from rarefind.config.settings import PredictSettings, validated
from rarefind.data.columns import Column
from rarefind.data.labels import Label, label_array
from rarefind.data.profile import Profile
from rarefind.data.sources import read_pieces, read_raw
from rarefind.decision.rule import Rule
from rarefind.decision.truth import Costs
from rarefind.errors import InputError
from rarefind.features.fitted import Encoder, Inputs, Piece, Request
from rarefind.model.copied import with_copied
from rarefind.model.input_checks import InputCheck, InputWarning
from rarefind.model.members import Member
from rarefind.model.one_row import RowReader
from rarefind.model.reasons.baseline import Baseline
from rarefind.model.reasons.columns import check_count, of_piece, of_record
from rarefind.model.reasons.explainer import Explainer
from rarefind.model.scorer import Scorer
from rarefind.readers.raw_table import RawTable

_CELLS_PER_PIECE = 3_000_000
_ROWS_PER_ENCODED_PIECE = 20_000  # Of rows that an encoder reads, each of which becomes very wide.


@dataclass(frozen=True, repr=False)
class Model:
    """Its methods take a DataFrame, an array, one row or a table's path. Columns match by name.

    A feature source may take more, such as a folder of photos or a list of their paths.
    `reading` takes the settings that say how a file is read, such as `sheet`; `allow_shift`;
    and `history`, the rows between training and these.
    """

    classes: list[Label]
    columns: list[Column]
    members: list[Member]
    rule: Rule
    inputs: list[str]  # All columns of the training table but the target, in order.
    cost_column: str | None = None
    encoders: list[Encoder] = field(default_factory=list)
    target_position: int | None = None  # Among the columns of the training table.
    profile: Profile | None = None  # Of its columns in training.
    savings: Costs | None = None  # With costs, what each kind of alert saves.
    baseline: Baseline | None = None  # Up to format 3 there is none, and so no reasons.

    @property
    def classes_(self) -> Array:
        return label_array(self.classes)

    @property
    def input_names(self) -> list[str]:
        names = [column.name for column in self.columns]
        names += [self.cost_column] if self.cost_column else []
        names += [name for encoder in self.encoders for name in encoder.input_names()]
        return list(dict.fromkeys(names))

    @property
    def output_names(self) -> list[str]:
        added = [name for encoder in self.encoders for name in encoder.output_names()]
        added += ["expected_saving"] if self.savings else []
        return ["prediction", *self._probability_names, *added]

    @property
    def requirements(self) -> list[str]:
        """The packages that its learners, plug-ins and features need, beyond rarefind's readers."""
        predictors = [fold.predictor for member in self.members for fold in member.folds]
        learners = {name for one in predictors if one for name in one.packages()}
        return sorted(learners.union(*(encoder.requirements() for encoder in self.encoders)))

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.members)

    @cached_property
    def explainer(self) -> Explainer:
        assert self.baseline is not None
        return Explainer(self.scorer, self.columns, self.encoders, self.baseline, self.cost_column)

    @cached_property
    def _row_reader(self) -> RowReader:
        return RowReader(self.columns, self.encoders, self.input_names, self.cost_column)

    @cached_property
    def _probability_names(self) -> list[str]:
        return [f"proba_{label}" for label in self.classes]

    def predict(self, data: Any, **reading: Any) -> Array:
        """The class that the tuned rule gives each row. It need not be the likeliest."""
        pieces = list(self._pieces(data, reading, in_one=True))
        if any(piece.unusable for piece in pieces):
            return pd.concat(map(self._answer, pieces))["prediction"].to_numpy()
        decisions = [self.rule.decide(self._probabilities(p), p.amounts) for p in pieces]
        return self.classes_[np.concatenate(decisions)]

    def predict_proba(self, data: Any, **reading: Any) -> Array:
        """Calibrated probabilities, in the order of `classes_`."""
        pieces = self._pieces(data, reading, in_one=True, decides=False)
        return np.vstack(list(map(self._probabilities, pieces)))

    def predict_one(self, record: Mapping[str, object], *, reasons: int = 0) -> dict[str, Any]:
        """One row's raw values by name, to a dict with the columns of `predict_frame`."""
        if reasons:
            self._check_reasons(reasons)
        if (row := self._row_reader.read(record)) is None:
            frame = self.predict_frame([dict(record)], reasons=reasons)
            return frame.astype(object).where(frame.notna(), None).to_dict("records")[0]
        probabilities = self.scorer.probabilities(row.inputs)
        decisions = self.rule.decide(probabilities, row.amounts)
        answer = {"prediction": self.classes[decisions[0]]}
        answer.update(zip(self._probability_names, probabilities[0].tolist(), strict=True))
        if self.savings:
            saved = self.savings.expected(probabilities, row.amounts)
            answer["expected_saving"] = float(saved.max())
        if reasons:
            answer |= of_record(self.explainer, row, decisions, reasons)
        return answer

    def predict_frame(
        self, data: Any, *, copy: Names = None, reasons: int = 0, **reading: Any
    ) -> pd.DataFrame:
        """`prediction`, then `proba_<class>` for each class, and then any column of a source.

        With costs, `expected_saving` follows, and then up to so many `reasons` for each alert.
        Last come the input columns named in `copy`.
        """
        pieces = self.predict_pieces(data, copy=copy, reasons=reasons, **reading)
        frame = pd.concat(pieces, ignore_index=True)
        return frame.set_axis(data.index) if isinstance(data, pd.DataFrame) else frame

    def predict_pieces(
        self, data: Any, *, copy: Names = None, reasons: int = 0, **reading: Any
    ) -> Iterator[pd.DataFrame]:
        """`predict_frame` a piece at a time, for a file that need not fit in memory."""
        self._check_reasons(reasons)
        for piece in self._pieces(data, reading, in_one=False):
            yield self._answer(piece, copy, reasons)

    def updated(self, rows: Any, **reading: Any) -> Self:
        """This model with newer rows, or newer labels of its rows, in its history. No refit."""
        self._expect_history()
        request = Request(rows, validated(PredictSettings, reading), self)
        return replace(self, encoders=[encoder.updated(request) for encoder in self.encoders])

    def _expect_history(self) -> None:
        """No error, since a search may find history of no use, and the same job must then run."""
        if not any(encoder.keeps_history for encoder in self.encoders):
            warnings.warn("This model uses no history, so that is not read.", InputWarning, 2)

    def frame(self, decisions: Array, probabilities: Array) -> pd.DataFrame:
        frame = pd.DataFrame(probabilities, columns=self._probability_names)
        frame.insert(0, "prediction", self.classes_[decisions])
        return frame

    def _pieces(
        self, data: object, reading: dict[str, Any], *, in_one: bool, decides: bool = True
    ) -> Iterator[Piece]:
        how = validated(PredictSettings, reading)
        if how.history:
            self._expect_history()
        request = Request(data, how, self)
        check = InputCheck(self.columns, self.profile, how.allow_shift)
        cost = self.cost_column if decides else None
        pieces: Iterator[Piece] = (
            Piece(
                raw, Inputs(check.encode(raw)), amounts=check.amounts(raw, cost) if cost else None
            )
            for raw in self._read(request, in_one)
        )
        for encoder in self.encoders:
            pieces = encoder.encode(pieces, request)
        yield from pieces
        check.report()

    def _read(self, request: Request, in_one: bool) -> Iterable[RawTable]:
        for encoder in self.encoders:
            if (raw := encoder.read(request, self)) is not None:
                return read_pieces(raw, None, _ROWS_PER_ENCODED_PIECE)
        if in_one:
            return [read_raw(request.data, request.how, self)]
        rows = max(_CELLS_PER_PIECE // (len(self.inputs) + len(self.classes)), 1)
        return read_pieces(request.data, request.how, rows, self)

    def _probabilities(self, piece: Piece) -> Array:
        """NaN in the rows that can get no prediction."""
        if not piece.unusable:
            return self.scorer.probabilities(piece.inputs)
        probabilities = np.full((len(piece.raw.frame), len(self.classes)), np.nan)
        usable = np.setdiff1d(np.arange(len(piece.raw.frame)), piece.unusable)
        probabilities[usable] = self.scorer.probabilities(piece.inputs.take(usable))
        return probabilities

    def _answer(self, piece: Piece, copy: Names = None, reasons: int = 0) -> pd.DataFrame:
        probabilities = self._probabilities(piece)
        decisions = self.rule.decide(probabilities, piece.amounts)
        frame = self.frame(decisions, probabilities)
        if piece.unusable:  # Whole numbers and booleans stay what they are, beside the gaps.
            frame["prediction"] = frame["prediction"].convert_dtypes().drop(index=piece.unusable)
        outputs: dict[str, object] = dict(piece.outputs)
        if self.savings:
            saved = self.savings.expected(probabilities, piece.amounts)
            outputs["expected_saving"] = saved.max(axis=1)
        if reasons:
            outputs |= of_piece(self.explainer, piece, decisions, reasons)
        return with_copied(frame.assign(**outputs) if outputs else frame, piece.raw, copy)

    def _check_reasons(self, count: int) -> None:
        check_count(count)
        if count and self.baseline is None:
            raise InputError(
                "This model is from before rarefind 0.4, and lacks the typical row that reasons "
                "start from. Extend its study by one trial with `rarefind resume DIR --trials N`."
            )

    def __repr__(self) -> str:
        learners = ", ".join(member.config.learner.name for member in self.members)
        return (
            f"<rarefind.Model of {learners}: {len(self.columns)} columns, classes {self.classes}>"
        )
