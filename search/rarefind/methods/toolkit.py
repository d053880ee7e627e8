"""From the names in a space to estimators, built-in or the user's own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rarefind.config import plugins
from rarefind.config.configuration import ROLES, Choice, Options
from rarefind.config.space import Space
from rarefind.data.labels import Label
from rarefind.errors import InputError, unknown
from rarefind.methods.catalog import CATALOG
from rarefind.methods.learners.one_vs_one import DEFAULT_BASE
from rarefind.methods.method import Input, Method
from rarefind.methods.plugin import constructor_keywords, keywords, plugin_method

_DUTY = {"resampler": "fit_resample", "learner": "fit"}
STOPPING_KEYWORDS = frozenset({"stopping", "eval_set", "X_val"})  # Of a `fit` that takes such rows.
_PATIENCE = ("early_stopping", "od_wait", "eval_set")  # How the names start that ask for them.
_OTHER_SEEDS = {"seed", "random_seed"}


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
class Needs:
    """What a trial's learner asks of a fold."""

    input: Input
    stops_early: bool


def requests(kind: type) -> frozenset[str]:
    """The keys of a learner in a space that speak to rarefind, and not to its class."""
    return frozenset({"input", "eval_set"}) - constructor_keywords(kind)


def asks_to_stop(name: str, value: object) -> bool:
    return name.startswith(_PATIENCE) and bool(value)


@dataclass(frozen=True)
class Toolkit:
    space: Space
    classes: dict[str, Any]  # Plug-ins, imported by the driver so that a notebook's can travel.

    @classmethod
    def for_space(cls, space: Space) -> Toolkit:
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
        for name, option in self.space.learners.items():
            if option.plugin and not takes_weights(self.space, name):
                for outcome in self._without_weights(name, weighted=weighted):
                    yield f"The `fit` of {name} takes no `sample_weight`, so {outcome}."

    def _without_weights(self, learner: str, *, weighted: bool) -> Iterator[str]:
        for resampler in self.space.resamplers:
            if stand_in(self.space, resampler, learner):
                yield f"it is not tried with `{resampler}`"
            elif describe(self.space, "resampler", resampler).only_weighs:
                yield f"`{resampler}` repeats and drops its rows instead"
        if weighted:
            yield "its rows are drawn in proportion to their weights"

    def needs(self, learner: Choice) -> Needs:
        method, own = describe(self.space, "learner", learner.name), learner.options
        assert method.estimator
        kind = self.kind(method.estimator)
        form = "frame" if own.get("cat_features") else method.inputs[0]
        if "input" in requests(kind):
            form = own.get("input", form)
        asks = any(asks_to_stop(name, value) for name, value in own.items())
        return Needs(form, asks and bool(keywords(kind.fit) & STOPPING_KEYWORDS))

    def kind(self, estimator: type | str) -> Any:
        if isinstance(estimator, str):
            return self.classes.get(estimator) or plugins.load(estimator)
        return estimator

    def build(self, role: str, choice: Choice, **offered: object) -> Any:
        """The trial's estimator, or None. It gets those of `offered` that it has a use for."""
        return self._built(describe(self.space, role, choice.name), choice.options, offered)

    def _built(self, method: Method, own: Options, offered: dict[str, object]) -> Any:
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
        named = constructor_keywords(kind)
        if method.parameters_of:
            named = constructor_keywords(self.kind(method.parameters_of)) - set(method.refused)
        if own.keys() & _OTHER_SEEDS:
            named -= {"random_state"}
        taken = {key: value for key, value in offered.items() if key in named}
        given = {key: value for key, value in own.items() if key not in requests(kind)}
        return kind(**{**taken, **method.defaults, **given})
