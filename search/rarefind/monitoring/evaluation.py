"""What `evaluate` finds: the object that `--json` prints."""

from typing import Literal, TypedDict

from rarefind.decision.intervals import Interval
from rarefind.monitoring.calibration import CalibrationCheck
from rarefind.monitoring.drift import Drift
from rarefind.monitoring.scores import ClassScores, LimitCheck, Scores
from rarefind.monitoring.subgroups import Subgroup

type Reference = Literal["holdout", "folds", "training rows"]


class RateChange(TypedDict):
    now: Interval
    before: float
    before_on: Reference
    moved: bool


class Overlap(TypedDict):
    """Rows whose features equal those of a study's rows."""

    trained_on: int
    in_holdout: int
    by_chance: bool  # Whether as many fresh rows would equal a training row.


class Rival(Overlap):
    """The model of `against`."""

    study: str
    revision: str
    scores: Scores | None
    alert_rate: float
    agreement: float  # The share of rows that both models give the same class.


class Unseen(TypedDict):
    """The labelled rows that no model here was trained on, where others were."""

    rows: int
    scores: Scores | None
    against: Scores | None


class Evaluation(Overlap):
    study: str
    revision: str
    data: str
    metric: str
    sign: int
    labels: list[str]
    positive: str | None
    weighted: bool
    rows: int
    labelled_rows: int
    scores: Scores | None
    holdout: Scores | None  # The study's own.
    classes: dict[str, ClassScores] | None
    limits: list[LimitCheck]
    calibration: dict[str, CalibrationCheck] | None
    groups: dict[str, dict[str, Subgroup]]
    against: Scores | None
    rival: Rival | None
    unseen: Unseen | None
    drift: list[Drift]  # The columns that have moved.
    columns: list[Drift]  # All of them.
    alert_rate: RateChange
    rare_share: RateChange | None
    notes: list[str]
    report: str
    mlflow: dict[str, str] | None
