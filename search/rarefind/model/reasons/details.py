"""A reason in words: how its value stands, and which feature made from it counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan

import numpy as np

from rarefind.arrays import Array
from rarefind.data.columns import UNSEEN, CategoryColumn, Column
from rarefind.features.fitted import Inputs, Telling, Transform, figure, widened
from rarefind.features.generated import Arithmetic
from rarefind.features.text.wording import TextFeatures
from rarefind.model.members import FoldModel, Member
from rarefind.model.reasons.shapley import first_and_last

QUANTITIES = ("number", "duration")  # The kinds of column that have a size.
_LEAST_SHARE = 0.5  # Of what the cell itself adds. A feature that adds less is not told.
# In log-odds. Many a generated column only stands in for one of its operands, and would puzzle.
_LEAST_FOR_ARITHMETIC = 0.7


@dataclass(frozen=True)
class Cases:
    """Rows that have one raw column as a reason."""

    name: str
    place: int
    inputs: Inputs
    without: Inputs  # The same rows, with the column at its typical value.
    labels: Array
    common: int
    cells: list[str]


def shown(column: Column, value: float) -> str:
    """A value of the table, near enough as it was written. Of a text, it holds only the length."""
    if isnan(value):
        return ""
    if isinstance(column, CategoryColumn):
        return "a new level" if value == UNSEEN else column.levels[int(value)]
    if column.kind in ("date", "time"):
        day, time = str(np.datetime64(round(value * 86400), "s")).split("T")
        return time if column.kind == "time" else f"{day} {time}".removesuffix(" 00:00:00")
    return figure(value, 6) + (" s" if column.kind == "duration" else "")


def against_typical(column: Column, values: Array, typical: float) -> list[str]:
    usual = shown(column, typical)

    def said(value: float) -> str:
        if isnan(value):
            return "" if isnan(typical) else "missing"
        if column.kind == "category" and value == UNSEEN:
            return "not seen in training"
        if value == typical or column.kind not in (*QUANTITIES, "category"):
            return ""
        if isnan(typical):
            return "typically missing"
        if column.kind == "category":
            return f"rather than {usual}"
        return f"{'above' if value > typical else 'below'} the typical {usual}"

    return list(map(said, values.tolist()))


def derived_details(members: Sequence[Member], cases: Cases) -> list[str]:
    """From one fold of the heaviest member that makes features of the column."""
    for member in sorted(members, key=lambda member: -member.weight):
        model = member.folds[-1]
        for transform in model.transforms:
            if isinstance(transform, TextFeatures) and _features_of(cases.name, transform):
                return _words(transform, cases)
        if any(isinstance(t, Telling) and _features_of(cases.name, t) for t in model.transforms):
            return _leading_features(model, member.calibration.slope, cases)
    return [""] * len(cases.inputs)


def _features_of(name: str, transform: Transform) -> dict[str, list[int]]:
    """Their places, by name: the sine and the cosine of an hour are one to a reader."""
    places: dict[str, list[int]] = {}
    for place, feature in enumerate(transform.features()):
        if name in feature.columns:
            places.setdefault(feature.name, []).append(place)
    return places


def _words(transform: TextFeatures, cases: Cases) -> list[str]:
    both = zip(cases.cells, cases.labels.tolist(), strict=True)
    found = (transform.telling_words(cases.name, text, label) for text, label in both)
    # A lone Latin letter is a scrap of some abbreviation.
    kept = ([word for word in words if len(word.encode()) > 1] for words in found)
    return [f"words that counted: {', '.join(words)}" if words else "" for words in kept]


def _leading_features(model: FoldModel, slope: float, cases: Cases) -> list[str]:
    """Each feature is tried alone, and left out alone. So is the cell itself, which comes first."""
    own, typical = (widened(rows, model.transforms) for rows in (cases.inputs, cases.without))
    start, tellers = cases.inputs.values.shape[1], []
    teams = [[cases.place] if cases.place < start else []]
    for transform in model.transforms:
        if isinstance(transform, Telling):
            for places in _features_of(cases.name, transform).values():
                teams.append([start + place for place in places])
                tellers.append((transform, places[0]))
        start += len(transform.features())

    def score(is_own: Array) -> Array:
        mixed = np.where(is_own, own[:, None], typical[:, None])
        prepared = model.preparation.transform(mixed.reshape(-1, own.shape[1]))
        scores = slope * model.scores(prepared).reshape(len(own), is_own.shape[1], -1)
        return scores[np.arange(len(own)), :, cases.labels] - scores[:, :, cases.common]

    team_of = np.full((1, own.shape[1]), -1)
    for team, places in enumerate(teams):
        team_of[0, places] = team
    worth = first_and_last(score, team_of, len(teams)).round(4)
    least = [_LEAST_FOR_ARITHMETIC * isinstance(transform, Arithmetic) for transform, _ in tellers]
    worth[worth < [0, *least]] = 0
    worth[:, 0] = worth[:, 0].clip(0) * _LEAST_SHARE
    best, said = worth.argmax(axis=1), np.full(len(own), "", object)
    for team in np.unique(best[best > 0]):
        transform, place = tellers[team - 1]
        said[best == team] = transform.tell(place, cases.inputs.take(np.flatnonzero(best == team)))
    return said.tolist()
