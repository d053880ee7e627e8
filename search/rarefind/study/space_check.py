"""Refuse a space whose names or values no estimator would accept."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from rarefind.config import plugins
from rarefind.config.parameter import Parameter
from rarefind.config.space import Space
from rarefind.errors import InputError, unknown
from rarefind.features import preparation
from rarefind.features.images.backbones import POOLINGS
from rarefind.methods.catalog import CATALOG
from rarefind.methods.method import Method, check_setting
from rarefind.methods.toolkit import DEFAULT_BASE, ROLES, Toolkit, base_method, describe, part

Parameters = Mapping[str, Parameter]
_MOST_IMAGE_CHOICES = 30


def check_space(space: Space) -> None:
    for role in ROLES:
        for name, option in space.options(role).items():
            if not option.plugin and name not in CATALOG[role]:
                raise unknown(role, name, CATALOG[role])
    toolkit = Toolkit.for_space(space)
    _check_names(
        "prepare",
        space.prepare.parameters,
        {*preparation.CHOICES, "outliers", "sample", "columns"},
        preparation.CHOICES,
    )
    _check_share(
        "prepare",
        space.prepare.parameters,
        "outliers",
        lambda share: 0 <= share <= 0.5,
        "from 0 to 0.5",
    )
    _check_share(
        "prepare",
        space.prepare.parameters,
        "sample",
        lambda rows: rows == 0 or rows >= 100,
        "0 for all rows, or at least 100",
    )
    _check_share(
        "prepare",
        space.prepare.parameters,
        "columns",
        lambda columns: isinstance(columns, int) and columns >= 0,
        "a whole number, or 0 for all columns",
    )
    for role in ROLES:
        for name, option in space.options(role).items():
            _check_method(toolkit, name, describe(space, role, name), option.parameters)
    for entry in space.portfolio:
        _check_entry(space, entry)
    _check_images(space.images.parameters)
    for key, parameter in (item for c in space.components() for item in c.parameters.items()):
        if space.grid and parameter.count == float("inf"):
            raise InputError(
                f"A grid needs a list or a `step` for {key!r}, not a continuous range."
            )


def _check_images(parameters: Parameters) -> None:
    choices = {"pooling": POOLINGS, "flip": (False, True)}
    _check_names("images", parameters, {"backbone", "size", *choices}, choices)
    for key, parameter in parameters.items():
        if parameter.count > _MOST_IMAGE_CHOICES or (key == "backbone" and parameter.when):
            raise InputError(f"images.{key} needs one value or a short list, as each costs a pass.")
    _check_share(
        "images",
        parameters,
        "size",
        lambda size: isinstance(size, int) and 16 <= size <= 2048,
        "a whole number from 16 to 2048",
    )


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
    signature = inspect.signature(kind).parameters if kind else {}
    names = set(signature)
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.values()):
        names = set(kind().get_params() if kind and method.parameters_of else parameters)
    for key in sorted(parameters.keys() & set(method.refused)):
        raise InputError(f"{name}.{key} would do nothing here. Remove it from the space.")
    _check_names(name, parameters, names, {})
    for key, parameter in parameters.items():
        for value in _extremes(parameter):
            _check_value(name, kind, key, value)


def _extremes(parameter: Parameter) -> list[Any]:
    return list(parameter.choices) or [
        parameter.nearest(end) for end in (parameter.low, parameter.high)
    ]


def _check_names(
    name: str, parameters: Parameters, names: set[str], choices: Mapping[str, tuple[Any, ...]]
) -> None:
    for key, parameter in parameters.items():
        if key not in names:
            raise unknown(f"parameter of {name}:", key, sorted(names))
        for value in _extremes(parameter):
            if value not in choices.get(key, [value]):
                raise unknown(f"{name}.{key}", value, choices[key])


def _check_share(
    name: str, parameters: Parameters, key: str, fits: Callable[[float], bool], span: str
) -> None:
    for value in _extremes(parameters[key]) if key in parameters else ():
        if not isinstance(value, int | float) or not fits(value):
            raise InputError(f"{name}.{key} must be {span}, not {value!r}.")


def _check_value(name: str, kind: Any, key: str, value: object) -> None:
    if is_dataclass(kind) and kind.__module__.startswith("rarefind."):  # type: ignore[union-attr]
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
        if str(key).partition(".")[0] not in (*ROLES, "prepare", "image"):
            raise unknown("key in the portfolio:", key, [*ROLES, "learner.NAME", "resampler.NAME"])
    for role in ROLES:
        if role in entry and entry[role] not in space.options(role):
            raise unknown(f"{role} in the portfolio:", entry[role], space.options(role))
        for key in (key for key in entry if str(key).startswith(f"{role}.") and role in entry):
            searched = [f"{role}.{name}" for name in space.options(role)[entry[role]].parameters]
            if key not in searched:
                raise unknown("key in the portfolio:", key, searched)
