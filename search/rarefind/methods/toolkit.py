"""From the names in a space to estimators, built-in or the user's own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from rarefind.config import plugins
from rarefind.config.space import Space
from rarefind.data.labels import Label
from rarefind.errors import InputError, unknown
from rarefind.methods.catalog import CATALOG
from rarefind.methods.learners.one_vs_one import DEFAULT_BASE
from rarefind.methods.method import Method
from rarefind.methods.plugin import constructor_keywords, keywords, plugin_method

# One trial: `resampler`, `learner`, and keys such as `learner.max_depth` and `prepare.scale`.
Params: TypeAlias = dict[str, Any]

ROLES = ("resampler", "learner")
_DUTY = {"resampler": "fit_resample", "learner": "fit"}


def part(params: Mapping[str, Any], role: str) -> dict[str, Any]:
    prefix = f"{role}."
    return {key[len(prefix) :]: value for key, value in params.items() if key.startswith(prefix)}


def is_resampled(space: Space, params: Mapping[str, Any]) -> bool:
    return any(describe(space, role, params[role]).resamples for role in ROLES)


def describe(space: Space, role: str, name: str) -> Method:
    if plugin := space.options(role)[name].plugin:
        return plugin_method(role, plugin)
    return CATALOG[role][name]


def base_method(name: str) -> Method:
    if plugins.is_import_path(str(name)):
        return plugin_method("learner", name)
    bases = {key: method for key, method in CATALOG["learner"].items() if not method.takes_base}
    if name not in bases:
        raise unknown("base learner", name, bases)
    return bases[name]


def takes_weights(space: Space, learner: str) -> bool:
    if plugin := space.learners[learner].plugin:
        return "sample_weight" in keywords(plugins.load(plugin).fit)
    return describe(space, "learner", learner).takes_weights


def stand_in(space: Space, resampler: str, learner: str) -> str | None:
    """The resampler that does nothing, if this one only gives weights that the learner lacks."""
    if not describe(space, "resampler", resampler).only_weighs or takes_weights(space, learner):
        return None
    idle = (name for name in space.resamplers if not describe(space, "resampler", name).estimator)
    return next(idle, None)


def costly_part(space: Space, params: Mapping[str, Any]) -> dict[str, Any]:
    """A trial as far as its resampler's first step, which other resamplers may share."""
    method = describe(space, "resampler", params["resampler"])
    later = {f"resampler.{name}" for name in method.after_first_step}
    kept = {key: value for key, value in params.items() if key not in later}
    return kept | {"resampler": method.first_step or params["resampler"]}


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

    @property
    def counts_columns(self) -> bool:
        """Whether a plug-in or a parameter may refer to columns by their place."""
        methods = (method for role in ROLES for method in CATALOG[role].values())
        by_position = tuple(name for method in methods for name in method.by_position)
        names = (name for option in self.space.components() for name in option.parameters)
        return bool(self.classes) or any(name.endswith(by_position) for name in names)

    def cautions(self, fewest: Mapping[Label, int], *, weighted: bool = False) -> Iterator[str]:
        """What the user should know, given the fewest training rows of each class."""
        for role in ROLES:
            for name in self.space.options(role):
                if caution := describe(self.space, role, name).caution(fewest):
                    yield caution

    def kind(self, estimator: type | str) -> Any:
        if isinstance(estimator, str):
            return self.classes.get(estimator) or plugins.load(estimator)
        return estimator

    def build(self, role: str, params: Mapping[str, Any], **offered: Any) -> Any:
        """The trial's estimator, or None. It gets those of `offered` that it has a use for."""
        return self._built(describe(self.space, role, params[role]), part(params, role), offered)

    def _built(self, method: Method, own: dict[str, Any], offered: dict[str, Any]) -> Any:
        if method.estimator is None:
            return None
        if method.takes_base:
            base = self._built(
                base_method(own.get("base", DEFAULT_BASE)), part(own, "base"), offered
            )
            own = {k: v for k, v in own.items() if k.partition(".")[0] != "base"} | {
                "estimator": base
            }
        kind = self.kind(method.estimator)
        if offered.get("device") == "auto" and not method.chooses_device:
            offered = offered | {"device": "cpu"}
        if not method.parameters_of:
            offered = {k: v for k, v in offered.items() if k in constructor_keywords(kind)}
        return kind(**{**offered, **method.defaults, **own})
