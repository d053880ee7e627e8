"""The settings as Python keywords, with the types that a caller may give.

Editors and type checkers read these classes, and `documented` shows them to `help()`. There is one
line here for each field in settings.py, which has the checks and the descriptions.
"""

import inspect
import os
import textwrap
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypedDict, get_args

from rarefind.config.settings import Group

type PathLike = str | os.PathLike[str]
type Names = str | Sequence[str] | None
type Duration = float | str | timedelta | None
type Share = float | str | None
type Floors = float | str | Sequence[str] | Mapping[Any, float | str] | None


class ReadKeywords(TypedDict, total=False):
    header: bool | None
    sheet: str | None
    delimiter: Literal[",", ";", "|", "tab", "space"] | None
    decimal: Literal[".", ","] | None
    date_order: Literal["dmy", "mdy"] | None
    encoding: str | None


class PredictKeywords(ReadKeywords, total=False):
    allow_shift: bool | None
    history: object  # A path or a DataFrame, or a list of them.


class DataKeywords(ReadKeywords, total=False):
    target: str | None
    positive: object
    drop: Names
    keep: Names
    categorical: Names
    numeric: Names
    text: Names
    weight: str | None
    group: str | None
    time_column: str | None
    entity: Names
    label_delay: Duration
    image_column: str | None


class GoalKeywords(TypedDict, total=False):
    metric: str | Callable[..., float] | None
    min_precision: Floors
    min_recall: Floors
    max_fpr: Share
    alert_budget: Share
    confidence: Share
    costs: object  # A path, a DataFrame, or a mapping of mappings.
    rule: Literal["tuned", "plain"] | None
    cost_column: str | None


class CallKeywords(TypedDict, total=False):
    trials: int | None
    time: Duration
    trial_time: Duration
    ensemble: int | bool | None
    max_latency: str | timedelta | None
    workers: int | None
    device: Literal["auto", "cpu"] | None
    verbose: bool | None
    address: str | None
    tracking_uri: str | None
    experiment: str | None
    registered_model: str | None
    register_unmet: bool
    weights: PathLike | None
    start_from: PathLike | None


class SearchKeywords(TypedDict, total=False):
    space: PathLike | Mapping[str, Any] | None
    backbone: Names
    seed: int | None
    pruning: bool | None
    name: str | None
    variant: str | None
    study: PathLike | None


class SplitKeywords(TypedDict, total=False):
    holdout: Share
    test: object  # A path, a DataFrame, or an (X, y) pair.
    folds: int | None
    repeats: int | None
    duplicates: Literal["together", "split"] | None
    by: Names
    nested: int | None


class Keywords(DataKeywords, GoalKeywords, CallKeywords, SearchKeywords, SplitKeywords): ...


class FeatureKeywords(TypedDict, total=False):
    """The parameters of `TimmFeatures`."""

    backbone: str
    size: int
    pooling: str
    flip: bool
    weights: PathLike | None
    cache: bool | PathLike
    device: Literal["auto", "cpu"]


def documented[Function: Callable[..., object]](
    *groups: type[Group],
) -> Callable[[Function], Function]:
    """Spell out a function's `**settings: Unpack[...]` in its signature and its docstring."""
    descriptions: dict[str, str | None] = {}
    for group in reversed(groups):  # Of two groups with the same setting, the first describes it.
        descriptions |= {name: field.description for name, field in group.model_fields.items()}

    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
        *named, rest = signature.parameters.values()
        (keywords,) = get_args(rest.annotation)
        types = keywords.__annotations__
        spelled = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in types.items()
        ]
        lines = [
            textwrap.fill(f"{name}: {descriptions[name]}", 92, subsequent_indent="    ")
            for name in types
        ]
        function.__signature__ = signature.replace(parameters=[*named, *spelled])  # type: ignore[attr-defined]
        function.__doc__ = "\n".join(
            [
                inspect.getdoc(function) or "",
                "",
                "Settings, where None means not given:",
                "",
                *lines,
            ]
        )
        return function

    return spell_out
