"""Refuse a space whose names or values no estimator would accept."""

import inspect
from collections.abc import Mapping
from typing import Any

from rarefind.config.parameter import Parameter
from rarefind.config.space import Component, Space
from rarefind.errors import InputError, unknown
from rarefind.evaluation.toolkit import ROLES, Toolkit, describe
from rarefind.methods import preparation
from rarefind.methods.catalog import CATALOG


def check_space(space: Space) -> None:
    for role in ROLES:
        for name, option in space.options(role).items():
            if not option.plugin and name not in CATALOG[role]:
                raise unknown(role, name, CATALOG[role])
    toolkit = Toolkit.for_space(space)
    _check_component("prepare", space.prepare, set(preparation.OPTIONS), preparation.OPTIONS)
    for role in ROLES:
        for name, option in space.options(role).items():
            method = describe(space, role, name)
            path = method.parameters_of or method.path
            kind = toolkit.kind(path) if path else None
            names = _parameter_names(kind, option, own=bool(option.plugin))
            _check_component(name, option, names, method.choices)
            _check_values(name, option, kind)
    for entry in space.portfolio:
        _check_entry(space, entry)
    components = [space.prepare, *space.resamplers.values(), *space.learners.values()]
    for key, parameter in (item for c in components for item in c.parameters.items()):
        if space.grid and parameter.count == float("inf"):
            raise InputError(
                f"A grid needs a list or a `step` for {key!r}, not a continuous range."
            )


def _parameter_names(kind: Any, option: Component, *, own: bool) -> set[str]:
    if kind is None:
        return set()
    parameters = inspect.signature(kind).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return set(option.parameters if own else kind().get_params())
    return set(parameters)


def _extremes(parameter: Parameter) -> list[Any]:
    return list(parameter.choices) or [
        parameter.nearest(parameter.low),
        parameter.nearest(parameter.high),
    ]


def _check_component(
    name: str, option: Component, names: set[str], choices: Mapping[str, tuple[Any, ...]]
) -> None:
    for key, parameter in option.parameters.items():
        if key not in names:
            raise unknown(f"parameter of {name}:", key, sorted(names))
        for value in _extremes(parameter):
            if value not in choices.get(key, [value]):
                raise unknown(f"{name}.{key}", value, choices[key])
            if (
                key == "ratio"
                and not option.plugin
                and not (isinstance(value, int | float) and 0 < value <= 1)
            ):
                raise InputError(f"{name}.ratio must be above 0 and at most 1, not {value!r}.")


def _check_values(name: str, option: Component, kind: Any) -> None:
    """scikit-learn and imbalanced-learn estimators declare what each parameter may be."""
    if not (constraints := getattr(kind, "_parameter_constraints", None)):
        return
    from sklearn.utils._param_validation import validate_parameter_constraints

    for key, parameter in option.parameters.items():
        for value in _extremes(parameter):
            try:
                validate_parameter_constraints(constraints, {key: value}, name)
            except ValueError as error:
                raise InputError(str(error)) from None


def _check_entry(space: Space, entry: Mapping[str, Any]) -> None:
    for key in entry:
        if str(key).partition(".")[0] not in (*ROLES, "prepare"):
            raise unknown("key in the portfolio:", key, [*ROLES, "learner.NAME", "resampler.NAME"])
    for role in ROLES:
        if role in entry and entry[role] not in space.options(role):
            raise unknown(f"{role} in the portfolio:", entry[role], space.options(role))
        for key in (key for key in entry if str(key).startswith(f"{role}.") and role in entry):
            searched = [f"{role}.{name}" for name in space.options(role)[entry[role]].parameters]
            if key not in searched:
                raise unknown("key in the portfolio:", key, searched)
