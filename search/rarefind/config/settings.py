"""The settings of a study: the same keys as flags, as YAML and as Python keywords."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from rarefind.config.spans import Quota, in_milliseconds, latency_seconds, seconds_in, written
from rarefind.config.yes_no import yes_or_no
from rarefind.errors import InputError, unknown

DEFAULT_TRIALS = 60
NO_LATENCY = "none"
RUNS_FOLDER = "rarefind-runs"

_MEMBERS = 6


def as_list(value: Any) -> list[Any]:
    """Where a list is expected, one value may stand for it."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple | set) else [value]


def _seconds(value: Any) -> Any:
    if hasattr(value, "total_seconds"):
        return value.total_seconds()
    if not isinstance(value, str) or re.fullmatch(r"[-\d.\s]+", value):
        return value
    if (seconds := seconds_in(value)) is None:
        raise ValueError("write a duration such as 90s, 5m or 1h30m")
    return seconds


def _delay(value: Any) -> Any:
    """In one spelling. A bare number is in the unit of a time column that holds plain numbers."""
    if value is None:
        return None
    if re.fullmatch(r"\d+(\.\d*)?|\.\d+", text := str(value).strip()):
        return f"{float(text):.15g}"
    seconds = value.total_seconds() if hasattr(value, "total_seconds") else seconds_in(text)
    if seconds is None or seconds < 0:
        raise ValueError("write a duration such as 0s, 12h or 7d")
    return written(seconds)


def _latency(value: Any) -> Any:
    if hasattr(value, "total_seconds"):
        value = in_milliseconds(value.total_seconds())
    if (text := str(value).strip().lower()) in (NO_LATENCY, "false", "off", "no"):
        return NO_LATENCY
    return in_milliseconds(latency_seconds(text))


def _share(value: Any) -> Any:
    if isinstance(value, str) and value.strip().endswith("%"):
        return float(value.strip()[:-1]) / 100
    return value


def _budget(value: Any) -> Any:
    if quota := Quota.parse(value):
        return str(quota)
    with suppress(ValueError, TypeError):
        if value is None or 0 < (value := float(_share(value))) < 1:
            return value
    raise ValueError("give a share of all rows such as 2%, or rows per hour, day or week: 100/day")


def _text(value: Any) -> Any:
    """Names and labels may arrive as numbers or booleans, and paths as objects."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value if value is None or isinstance(value, list | dict) else str(value)


def _names(value: Any) -> Any:
    return sorted({str(name) for name in as_list(value)})


def _floors(value: Any) -> Any:
    """`0.7`, `fraud=0.7`, a list of those, or a mapping. The key "" means every rare class."""
    if isinstance(value, Mapping):
        return {str(label): floor for label, floor in value.items()}
    entries = (str(entry).rpartition("=") for entry in as_list(value))
    return {label: floor for label, _, floor in entries}


def _members(value: Any) -> Any:
    wanted = yes_or_no(value)
    if wanted is None:
        return value
    return _MEMBERS if wanted else 1


def _costs(value: Any) -> Any:
    if hasattr(value, "to_dict"):
        value = value.to_dict(orient="index")
    if isinstance(value, Mapping) and all(isinstance(row, Mapping) for row in value.values()):
        return {str(true): {str(k): v for k, v in row.items()} for true, row in value.items()}
    return _text(value)


Text = Annotated[str, BeforeValidator(_text)]
Names = Annotated[list[str], BeforeValidator(_names)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_seconds)]
Share = Annotated[float, Field(gt=0, lt=1), BeforeValidator(_share)]
Floors = Annotated[dict[str, Share], BeforeValidator(_floors)]
CostTable = Annotated[str | dict[str, dict[str, float]], BeforeValidator(_costs)]


class Trait(Enum):
    """What the rest of the program needs to know about a setting."""

    PATH = auto()  # In a YAML file, it is relative to that file.
    REPEATABLE = auto()  # Its flag may be given several times.
    NOT_IDENTITY = auto()  # Changing it does not make a study a different study.
    WHOLE_BATCH = auto()  # The studies of a batch share one value.
    LIMIT = auto()  # It bounds the operating point, and `decide` replaces all limits together.


def setting(default: Any, placeholder: str, description: str, *traits: Trait) -> Any:
    """A setting, with its flag's placeholder and help. A list or a mapping is repeatable."""
    if isinstance(default, list | dict):
        traits = (*traits, Trait.REPEATABLE)
    return Field(
        default,
        title=placeholder,
        description=description,
        json_schema_extra={trait.name: True for trait in traits},
    )


class Group(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def having(cls, trait: Trait) -> list[str]:
        """The names of the settings that have this trait."""
        return [
            name
            for name, field in cls.model_fields.items()
            if isinstance(field.json_schema_extra, dict) and trait.name in field.json_schema_extra
        ]


class ReadSettings(Group):
    """Files (needed only where a message asks for one)"""

    header: bool | None = setting(None, "yes|no", "whether the first row names the columns")
    sheet: Text | None = setting(None, "NAME", "the sheet to read, in a workbook with several")
    delimiter: Literal[",", ";", "|", "tab", "space"] | None = setting(
        None, "MARK", "what is between the fields: `,` `;` `|` `tab` or `space`"
    )
    decimal: Literal[".", ","] | None = setting(None, "MARK", "the decimal mark: `.` or `,`")
    date_order: Literal["dmy", "mdy"] | None = setting(
        None, "dmy|mdy", "whether the day or the month comes first in 01/02/2024"
    )
    encoding: Text | None = setting(
        None, "NAME", "the code page of text that is not Unicode (default cp1252)"
    )


class PredictSettings(ReadSettings):
    """Input"""

    allow_shift: bool | None = setting(
        None, "", "predict even if a column is plainly unlike the training data"
    )
    history: Annotated[list[Any], BeforeValidator(as_list)] = setting(
        [], "FILE", "the rows since training, as their entities' history; repeatable"
    )


class DataSettings(ReadSettings):
    """Data"""

    target: Text | None = setting(
        None, "COL", "the column that holds the class", Trait.NOT_IDENTITY
    )
    positive: Text | None = setting(
        None, "LABEL", "the class to find against the rest (default: the rarer of two)"
    )
    drop: Names = setting([], "COL", "leave a column out; repeat for more")
    keep: Names = setting([], "COL", "use a column as it is, though it looks like an identifier")
    categorical: Names = setting([], "COL", "read a column of numbers as category codes")
    numeric: Names = setting([], "COL", "read a column as numbers, though it looks like codes")
    text: Names = setting([], "COL", "read a column as free text, though it looks like a category")
    weight: Text | None = setting(None, "COL", "row weights, for fitting and for every metric")
    group: Text | None = setting(None, "COL", "rows with the same value stay on one side")
    time_column: Text | None = setting(
        None, "COL", "always test on later rows than were trained on"
    )
    entity: Names = setting(
        [], "COL", "a customer, card or machine whose earlier rows become features; repeatable"
    )
    label_delay: Annotated[str | None, BeforeValidator(_delay)] = setting(
        None, "T", "how long a label takes to arrive, such as 7d; lets labels be history"
    )
    image_column: Text | None = setting(
        None,
        "COL",
        "the column of image paths (default: found by its file names)",
        Trait.NOT_IDENTITY,
    )

    @model_validator(mode="after")
    def _history_needs_time(self) -> Self:
        for key in ("entity", "label_delay"):
            if getattr(self, key) and not self.time_column:
                raise ValueError(f"`{key}` needs `time_column`, to tell which rows came earlier")
        return self


class SplitSettings(Group):
    """Estimates"""

    holdout: Annotated[float, Field(ge=0, lt=1), BeforeValidator(_share)] = setting(
        0.2, "SHARE", "rows kept from the search to score the model (default 0.2; 0 for none)"
    )
    test: Text | None = setting(
        None, "FILE", "a given test set, in place of the holdout", Trait.PATH, Trait.NOT_IDENTITY
    )
    folds: Annotated[int, Field(ge=2, le=100)] | None = setting(
        None, "N", "cross-validation folds (default 5)"
    )
    repeats: Annotated[int, Field(ge=1, le=20)] | None = setting(
        None, "N", "rounds of folds (default: up to 3 on small data, 1 with --folds)"
    )
    duplicates: Literal["together", "split"] = setting(
        "together", "HOW", "identical rows stay `together` (default) or may be `split`"
    )
    by: Names = setting([], "COL", "report on each subgroup of a column", Trait.NOT_IDENTITY)
    nested: Annotated[int, Field(ge=2, le=20)] | None = setting(
        None, "N", "also repeat the whole search in N outer folds"
    )


class GoalSettings(Group):
    """Goal"""

    metric: Text | None = setting(
        None, "NAME", "what to optimise (default f1, or cost with costs), or module:function"
    )
    min_precision: Floors = setting(
        {}, "P", "a floor for each rare class, or CLASS=P; repeatable", Trait.LIMIT
    )
    min_recall: Floors = setting(
        {}, "R", "a floor for each rare class, or CLASS=R; repeatable", Trait.LIMIT
    )
    max_fpr: Share | None = setting(
        None, "RATE", "flag at most this share of the common class", Trait.LIMIT
    )
    alert_budget: Annotated[float | str | None, BeforeValidator(_budget)] = setting(
        None,
        "SHARE|N/day",
        "flag at most this share of all rows, or N per hour, day or week",
        Trait.LIMIT,
    )
    confidence: Annotated[float, Field(ge=0.5, lt=1), BeforeValidator(_share)] = setting(
        0.9, "C", "how sure it must be that the limits hold on new data (default 0.9)"
    )
    costs: CostTable | None = setting(
        None,
        "FILE",
        "a cost matrix: a row per true class, a column per predicted class",
        Trait.PATH,
    )
    rule: Literal["tuned", "plain"] = setting(
        "tuned", "HOW", "`tuned` (default), or `plain`: the learner's own answers, as in papers"
    )
    cost_column: Text | None = setting(None, "COL", "multiplies the cost of missing a rare row")


class SearchSettings(Group):
    """Search"""

    space: Annotated[str | dict[str, Any], BeforeValidator(_text)] = setting(
        "default", "NAME|FILE", "the search space (see `rarefind spaces`)", Trait.PATH
    )
    backbone: Names = setting(
        [], "NAME", "a timm model for images, or a sentence encoder for text; repeatable"
    )
    seed: Annotated[int, Field(ge=0, lt=2**32)] = setting(0, "N", "the random seed (default 0)")
    pruning: bool = setting(True, "yes|no", "stop weak trials between folds (default yes)")
    name: Text | None = setting(
        None, "NAME", "what to call the data (default: its file's name)", Trait.NOT_IDENTITY
    )
    variant: Text | None = setting(
        None, "NAME", "what `compare` calls this way of searching", Trait.NOT_IDENTITY
    )
    study: Text | None = setting(
        None,
        "DIR",
        f"the study folder (default: under {RUNS_FOLDER}/)",
        Trait.PATH,
        Trait.NOT_IDENTITY,
    )


class CallSettings(Group):
    """Budget and resources (these may change when a study resumes)"""

    trials: Annotated[int, Field(ge=1)] | None = setting(
        None, "N", f"the study's total of trials (default {DEFAULT_TRIALS}, or no cap with --time)"
    )
    time: Seconds | None = setting(None, "T", "wall clock for this call, such as 90s or 2h")
    trial_time: Seconds = setting(3600.0, "T", "fail a trial that computes for longer (default 1h)")
    ensemble: Annotated[int, Field(ge=1), BeforeValidator(_members)] = setting(
        _MEMBERS,
        "N",
        f"the most trials in the model (default {_MEMBERS}; false for the single best)",
    )
    max_latency: Annotated[str, BeforeValidator(_latency)] = setting(
        NO_LATENCY,
        "T",
        "deliver the best model that scores one row in this time, such as 0.5ms (`none`: any)",
    )
    workers: Annotated[int, Field(ge=0)] | None = setting(
        None, "N", "Ray workers (default: one per core; 0 runs in this process)", Trait.WHOLE_BATCH
    )
    device: Literal["auto", "cpu"] = setting(
        "auto", "auto|cpu", "`auto` uses GPUs where they help; `cpu` uses none", Trait.WHOLE_BATCH
    )
    verbose: bool = setting(False, "", "show the study's log as it is written", Trait.WHOLE_BATCH)
    address: Text | None = setting(
        None, "RAY", "an existing Ray cluster to run on", Trait.WHOLE_BATCH
    )
    tracking_uri: Text | None = setting(
        None,
        "URI",
        "the MLflow store (default: beside the study; `none` for no tracking)",
        Trait.WHOLE_BATCH,
    )
    experiment: Text | None = setting(None, "NAME", "the MLflow experiment (default: data name)")
    registered_model: Text | None = setting(
        None, "NAME", "add the model to MLflow's registry under this name"
    )
    register_unmet: bool = setting(False, "", "register the model even if it misses its limits")
    weights: Text | None = setting(
        None,
        "PATH",
        "the backbones' weights, as a folder or one file (default: the model hub)",
        Trait.PATH,
    )
    start_from: Text | None = setting(
        None, "DIR", "try another study's best trials first", Trait.PATH
    )

    @model_validator(mode="after")
    def _registry_takes_the_name(self) -> Self:
        if re.search("[/:]", self.registered_model or ""):
            raise ValueError("MLflow does not allow `/` or `:` in `registered_model`")
        return self

    @model_validator(mode="after")
    def _cluster_needs_workers(self) -> Self:
        if self.address and self.workers == 0:
            raise ValueError("`address` needs workers, but `workers` is 0. Leave one out")
        return self


class Settings(CallSettings, SearchSettings, GoalSettings, SplitSettings, DataSettings):
    data: Text | None = setting(None, "DATA", "the table or images", Trait.PATH, Trait.NOT_IDENTITY)

    @model_validator(mode="after")
    def _time_has_one_order(self) -> Self:
        if self.time_column and (self.repeats or 1) > 1:
            raise ValueError("`repeats` cannot reshuffle folds that follow `time_column`")
        return self


GROUPS = (DataSettings, GoalSettings, CallSettings, SearchSettings, SplitSettings)


def validated[G: Group](kind: type[G], values: Mapping[str, Any]) -> G:
    """Check settings, and refuse the first bad one in plain words. None means not given."""
    given = {str(key).replace("-", "_"): value for key, value in values.items()}
    if strays := [key for key in given if key not in kind.model_fields]:
        if strays[0] in Settings.model_fields:
            raise InputError(
                f"The setting {strays[0]!r} cannot be changed here. Start a new study."
            )
        raise unknown("setting", strays[0], kind.model_fields)
    try:
        return kind(**{key: value for key, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if not first["loc"]:
            raise InputError(f"{reason}.") from None
        raise InputError(f"`{first['loc'][0]}` cannot be {first['input']!r}: {reason}.") from None


def is_study_file(data: object) -> bool:
    return isinstance(data, str | os.PathLike) and Path(data).suffix.lower() in (".yaml", ".yml")
