"""Refuse a space whose names or values no estimator would accept."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from rarefind.config import plugins
from rarefind.config.configuration import ROLES
from rarefind.config.parameter import Parameter
from rarefind.config.space import Component, Space
from rarefind.data.columns import CategoryColumn, Column
from rarefind.errors import InputError, listed, unknown
from rarefind.features import preparation
from rarefind.features.catalog import SOURCES
from rarefind.methods.catalog import CATALOG
from rarefind.methods.learners.one_vs_one import DEFAULT_BASE
from rarefind.methods.method import Method, check_setting
from rarefind.methods.plugin import keywords
from rarefind.methods.toolkit import (
    STOPPING_KEYWORDS,
    Toolkit,
    asks_to_stop,
    base_method,
    describe,
    part,
    requests,
)
from rarefind.signatures import parameters_of

Parameters = Mapping[str, Parameter]


def check_space(space: Space) -> None:
    for role in ROLES:
        for name, option in space.options(role).items():
            if not option.plugin and name not in CATALOG[role]:
                raise unknown(role, name, CATALOG[role])
    toolkit = Toolkit.for_space(space)
    _check_preparation(space.prepare)
    for role in ROLES:
        for name, option in space.options(role).items():
            method, parameters = describe(space, role, name), option.parameters
            if role == "learner":
                parameters = _without_requests(toolkit, name, method, option)
            _check_method(toolkit, name, method, parameters)
    for entry in space.portfolio:
        _check_entry(space, entry)
    for name, given in space.features.items():
        if name not in SOURCES:
            raise unknown("feature source", name, SOURCES)
        SOURCES[name].check(given)
    for key, parameter in (item for c in space.components() for item in c.parameters.items()):
        if space.grid and parameter.count == float("inf"):
            raise InputError(
                f"A grid needs a list or a `step` for {key!r}, not a continuous range."
            )


def check_named_categories(space: Space, columns: Sequence[Column]) -> None:
    """A plug-in's `cat_features` is `auto`, or has names or places of the table's categories."""
    known: list[object] = ["auto"]
    for place, column in enumerate(columns):
        if isinstance(column, CategoryColumn):
            known += [place, column.name]
    for name, learner in space.learners.items():
        parameter = learner.parameters.get("cat_features")
        for value in filter(None, parameter.extremes() if parameter else ()):
            named = value if isinstance(value, list | tuple) else [value]
            if others := [one for one in named if one not in known]:
                raise InputError(
                    f"{name}.cat_features has {listed(others)}, not among the table's categories. "
                    "Name such columns with --categorical."
                )


def _check_preparation(prepare: Component) -> None:
    names = {*preparation.CHOICES, "outliers", "sample", "columns"}
    prepare.require_names("prepare", names, preparation.CHOICES)
    prepare.require_numbers("prepare", "outliers", lambda share: 0 <= share <= 0.5, "from 0 to 0.5")
    prepare.require_numbers(
        "prepare",
        "sample",
        lambda rows: rows == 0 or rows >= 100,
        "0 for all rows, or at least 100",
    )
    prepare.require_numbers(
        "prepare",
        "columns",
        lambda columns: isinstance(columns, int) and columns >= 0,
        "a whole number, or 0 for all columns",
    )


def _without_requests(
    toolkit: Toolkit, name: str, method: Method, learner: Component
) -> dict[str, Parameter]:
    """Check what a learner asks of rarefind, and give the parameters that go to its class."""
    assert method.estimator
    kind = toolkit.kind(method.estimator)
    asked = {key: p for key, p in learner.parameters.items() if key in requests(kind)}
    choices = {"input": method.inputs, "eval_set": (False, True)}
    Component(asked).require_names(name, set(asked), choices)
    if "eval_set" in asked and not keywords(kind.fit) & (STOPPING_KEYWORDS - {"stopping"}):
        raise InputError(f"{name}.eval_set needs a `fit` that takes `eval_set`.")
    for key, parameter in part(learner.parameters, "base").items():
        if any(asks_to_stop(key, value) for value in parameter.extremes()):
            raise InputError(f"{name}.base.{key} cannot act: a base gets no rows to stop on.")
    return {key: p for key, p in learner.parameters.items() if key not in asked}


def _check_method(toolkit: Toolkit, name: str, method: Method, parameters: Parameters) -> None:
    for package in method.requires:
        plugins.require_extra(package, f"`{name}`")
    if method.takes_base:
        inner = part(parameters, "base")
        for base in parameters["base"].choices if "base" in parameters else [DEFAULT_BASE]:
            used = {key: p for key, p in inner.items() if base in p.when.get("base", [base])}
            _check_method(toolkit, f"{name}'s base {base}", base_method(base), used)
        parameters = {key: p for key, p in parameters.items() if key.partition(".")[0] != "base"}
    path = method.parameters_of or method.estimator
    kind = toolkit.kind(path) if path else None
    signature = parameters_of(kind) if kind else {}
    names = set(signature)
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.values()):
        names = set(kind().get_params() if kind and method.parameters_of else parameters)
    if refused := sorted(parameters.keys() & set(method.refused)):
        raise InputError(f"{name}.{refused[0]} cannot act in a search. Remove it from the space.")
    Component(dict(parameters)).require_names(name, names, {})
    for key, parameter in parameters.items():
        for value in parameter.extremes():
            _check_value(name, kind, key, value)


def _check_value(name: str, kind: Any, key: str, value: object) -> None:
    if is_dataclass(kind) and kind.__module__.startswith("rarefind."):
        types = {setting.name: setting.type for setting in fields(kind)}
        check_setting(f"{name}.{key}", value, types[key])
    elif hasattr(kind, "fit") and kind.fit.__module__.startswith(("sklearn.", "imblearn.")):
        _check_by_fitting(name, kind, key, value)


def _check_by_fitting(name: str, kind: Any, key: str, value: object) -> None:
    """These libraries check each parameter's range before they look at the data."""
    try:
        kind(**{key: value}).fit(None, None)
    except Exception as error:
        if str(error).startswith(f"The {key!r} parameter of"):
            raise InputError(str(error).replace(kind.__name__, name, 1)) from None


def _check_entry(space: Space, entry: Mapping[str, Any]) -> None:
    for key in entry:
        if str(key).partition(".")[0] not in (*ROLES, "prepare", *SOURCES):
            raise unknown("key in the portfolio:", key, [*ROLES, "learner.NAME", "resampler.NAME"])
    for role in ROLES:
        if role in entry and entry[role] not in space.options(role):
            raise unknown(f"{role} in the portfolio:", entry[role], space.options(role))
        for key in (key for key in entry if str(key).startswith(f"{role}.") and role in entry):
            searched = [f"{role}.{name}" for name in space.options(role)[entry[role]].parameters]
            if key not in searched:
                raise unknown("key in the portfolio:", key, searched)
