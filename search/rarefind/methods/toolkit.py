"""From the names in a space to estimators, built-in or the user's own."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

from rarefind.config import plugins
from rarefind.config.space import Space
from rarefind.errors import InputError, unknown
from rarefind.methods.catalog import CATALOG, Method

# One trial: `resampler`, `learner`, and keys such as `learner.max_depth` and `prepare.scale`.
Params: TypeAlias = dict[str, Any]

ROLES = ("resampler", "learner")
DEFAULT_BASE = "decision_tree"
_DUTY = {"resampler": "fit_resample", "learner": "fit"}


def part(params: Mapping[str, Any], role: str) -> dict[str, Any]:
    prefix = f"{role}."
    return {key[len(prefix) :]: value for key, value in params.items() if key.startswith(prefix)}


def is_resampled(space: Space, params: Mapping[str, Any]) -> bool:
    return any(describe(space, role, params[role]).resamples for role in ROLES)


def describe(space: Space, role: str, name: str) -> Method:
    if plugin := space.options(role)[name].plugin:
        return Method(plugin, resamples=role == "resampler")
    return CATALOG[role][name]


def base_method(name: str) -> Method:
    if plugins.is_import_path(str(name)):
        return Method(name)
    bases = {key: method for key, method in CATALOG["learner"].items() if not method.takes_base}
    if name not in bases:
        raise unknown("base learner", name, bases)
    return bases[name]


@cache
def keywords(function: Any) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)


@dataclass(frozen=True)
class Toolkit:
    space: Space
    classes: dict[str, Any]  # Plug-ins, imported by the driver so that a notebook's can travel.

    @classmethod
    def for_space(cls, space: Space) -> "Toolkit":
        classes = {}
        for role in ROLES:
            for path in filter(None, (option.plugin for option in space.options(role).values())):
                classes[path] = plugins.load(path)
                if not hasattr(classes[path], _DUTY[role]):
                    raise InputError(f"{path!r} cannot be a {role}: it has no `{_DUTY[role]}`.")
        for learner in space.learners.values():
            bases = learner.parameters["base"].choices if "base" in learner.parameters else ()
            named = (base for base in map(str, bases) if plugins.is_import_path(base))
            classes |= {} if learner.plugin else {base: plugins.load(base) for base in named}
        return cls(space, classes)

    def kind(self, path: str) -> Any:
        return self.classes.get(path) or plugins.load(path)

    def build(self, role: str, params: Mapping[str, Any], **offered: Any) -> Any:
        """The trial's estimator, or None. It gets those of `offered` that it has a use for."""
        return self._built(describe(self.space, role, params[role]), part(params, role), offered)

    def _built(self, method: Method, own: dict[str, Any], offered: dict[str, Any]) -> Any:
        if method.path is None:
            return None
        if method.takes_base:
            base = self._built(
                base_method(own.get("base", DEFAULT_BASE)), part(own, "base"), offered
            )
            own = {k: v for k, v in own.items() if k.partition(".")[0] != "base"} | {
                "estimator": base
            }
        kind = self.kind(method.path)
        if not method.parameters_of:
            offered = {key: value for key, value in offered.items() if key in _parameters(kind)}
        return kind(**{**offered, **method.defaults, **own})


@cache
def _parameters(kind: Any) -> frozenset[str]:
    """XGBoost's own wrapper names most of its parameters only in a base class."""
    bases = kind.__mro__[:2] if "kwargs" in keywords(kind) else [kind]
    return frozenset().union(*(keywords(base.__init__) for base in bases))
