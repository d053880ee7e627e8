"""The JSON documents of a study folder. A key that is not required is absent in older formats."""

from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict

from rarefind.config.configuration import Params
from rarefind.data.overview import Overview

if TYPE_CHECKING:  # `status` and `--help` load no NumPy.
    from rarefind.decision.new_ids import NewIds


class Budget(TypedDict, total=False):
    """The `CallSettings` of the last call. Empty before the first."""

    trials: int | None
    time: float | None
    trial_time: float
    ensemble: int
    max_latency: str
    workers: int | None
    device: str
    tracking_uri: str | None
    experiment: str | None
    registered_model: str | None
    register_unmet: bool
    weights: str | None


class Manifest(TypedDict):
    """`study.json`: what the study is."""

    format: int
    id: str
    name: str
    metric: str
    sign: int  # 1 where more of the metric is better, and -1 for a loss.
    settings: Params
    identity: Params  # The settings that a resumed study must share with this one.
    budget: Budget
    space: Params
    space_name: str
    is_outer: NotRequired[bool]  # Whether it is an outer fold of another study.
    backbones: NotRequired[dict[str, str]]  # The digest of each pretrained network's weights.
    starts: NotRequired[list[Params]]  # Another study's best trials.
    import_roots: list[str]
    plugin_files: list[str]
    data: Overview
    folds: int
    fingerprint: str
    fingerprints: dict[str, str]
    files: dict[str, str]  # The digest of each source file.
    warnings: list[str]
    table: dict[str, Any]  # The fields of `Table` and `Splits` that are not arrays.


class Interval(TypedDict):
    value: float
    low: float
    high: float


class MemberEntry(TypedDict):
    trial: int
    weight: float
    title: str


class EnsembleEntry(TypedDict):
    members: list[MemberEntry]
    seconds: float


class Latency(TypedDict):
    """Times are for one row, on the machine that made the model."""

    limit: str
    met: bool
    seconds: float
    ensemble: EnsembleEntry | None  # That which the model stands in for.
    least: NotRequired[float]  # About the tightest limit that could be met, where this one is not.


class ModelEntry(TypedDict):
    members: list[MemberEntry]
    metric: str
    cv: float
    own_rule: NotRequired[bool]  # Whether the operating point is the one that was searched for.
    on_folds: NotRequired[Interval | None]  # `cv` with its interval, where there is no holdout.
    worse_than_folds: NotRequired[bool]  # Whether the holdout is, by far.
    positive: str | None
    threshold: float | None
    rule: dict[str, Any]
    judged_on: Literal["holdout", "folds"]
    judged_rows: int
    revision: NotRequired[str]  # Set when the model is saved.


class Interface(TypedDict):
    """What a served model takes and gives."""

    inputs: list[str]
    optional_inputs: NotRequired[list[str]]
    outputs: list[str]
    classes: list[Any]
    image_column: NotRequired[str | None]
    requirements: NotRequired[list[str]]


class Judgement(TypedDict):
    """The part of the result that depends on the operating point."""

    model: ModelEntry
    interface: Interface
    holdout: dict[str, Interval] | None
    classes: dict[str, dict[str, Any]]
    confusion: list[list[int]]
    limits: list[dict[str, Any]]
    new_ids: NotRequired[NewIds | None]
    given_up: NotRequired[dict[str, Interval] | None]  # Each score, minus that of the ensemble.


class Spread(TypedDict):
    mean: float
    std: float
    folds: list[float]


class Side(TypedDict):
    trial: int
    title: str
    cv: float


class MatchedPair(TypedDict):
    outcome: str
    by_limits: bool  # Whether a trial misses the limits, so that they are compared by ranking.
    difference: Interval
    resampled: Side
    plain: Side
    metric: NotRequired[str]
    learner: NotRequired[str]
    resamplers: NotRequired[int]  # How many the resampled side is the best of.


class Verdict(MatchedPair):
    pairs: NotRequired[list[MatchedPair]]  # Its own, and then those of the next learners.


class FeatureEffect(TypedDict, total=False):
    kind: str
    outcome: str
    metric: str
    difference: Interval
    used: Side
    unused: Side
    share: float  # The weight of the model's members that use it.
    columns: list[str]


class Direction(TypedDict):
    """How the log-odds of a class change with a column, against its typical value."""

    column: str
    label: str
    values: list[float]  # Of a quantity, in order, and then the effect of each.
    effects: list[float]
    others: dict[str, float]  # Levels, gaps and kinds of cell, in words.


class ExplainedAlert(TypedDict):
    place: int  # Among the rows that the model is judged on.
    label: int
    reasons: list[dict[str, Any]]


class Explanation(TypedDict):
    directions: list[Direction]
    alerts: list[ExplainedAlert]


class Findings(TypedDict):
    """The part of the result that holds at any operating point."""

    trials: int
    budget: Budget
    verdict: Verdict | None
    features: NotRequired[dict[str, FeatureEffect]]  # By source.
    estimate: Interval | None  # Where there is no holdout.
    nested: dict[str, Spread] | None
    importance: dict[str, float]
    explanation: NotRequired[Explanation]
    images: NotRequired[dict[str, Any] | None]
    versions: NotRequired[dict[str, str]]  # Of Python and the libraries that made the model.
    latency: NotRequired[Latency]
    notes: list[str]


class StudyResult(Findings, Judgement):
    """`result.json`: what the study found."""
