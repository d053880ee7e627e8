"""Search spaces: their YAML form, and how one extends another."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from rarefind.config.configuration import Params
from rarefind.config.parameter import Parameter, parse_parameter
from rarefind.config.plugins import is_import_path, path_of
from rarefind.config.text import read_yaml
from rarefind.config.yes_no import yes_or_no
from rarefind.errors import InputError, unknown

_KEYS = (
    "description",
    "extends",
    "grid",
    "features",
    "images",
    "prepare",
    "resamplers",
    "learners",
    "portfolio",
)


@dataclass(frozen=True)
class Component:
    """A resampler, a learner, the preparation or a feature source, and what is searched in it."""

    parameters: dict[str, Parameter]
    plugin: str | None = None  # The import path of a user's own class.

    def written(self) -> dict[str, Any]:
        parameters = {name: parameter.written() for name, parameter in self.parameters.items()}
        return ({"import": self.plugin} if self.plugin else {}) | parameters

    def combinations(self, descending: str | None = None) -> Iterator[Params]:
        """Every setting of it. The parameter `descending` varies fastest, and from high to low."""
        lists = {name: p.values() for name, p in self.parameters.items() if not p.when}
        if descending in lists:
            lists[descending] = sorted(lists.pop(descending), reverse=True)
        for values in itertools.product(*lists.values()):
            free = dict(zip(lists, values, strict=True))
            rest = {name: p for name, p in self.parameters.items() if p.when and p.applies(free)}
            for more in itertools.product(*(p.values() for p in rest.values())):
                yield free | dict(zip(rest, more, strict=True))

    def require_names(
        self, owner: str, names: Collection[str], choices: Mapping[str, Collection[object]]
    ) -> None:
        """Refuse a parameter that is not in `names`, and a value that is not among its choices."""
        for key, parameter in self.parameters.items():
            if key not in names:
                raise unknown(f"parameter of {owner}:", key, sorted(names))
            for value in parameter.extremes():
                if value not in choices.get(key, [value]):
                    raise unknown(f"{owner}.{key}", value, choices[key])

    def require_numbers(
        self, owner: str, key: str, fits: Callable[[float], bool], demand: str
    ) -> None:
        for value in self.parameters[key].extremes() if key in self.parameters else ():
            if not isinstance(value, int | float) or not fits(value):
                raise InputError(f"{owner}.{key} must be {demand}, not {value!r}.")


@dataclass(frozen=True)
class Space:
    prepare: Component
    resamplers: dict[str, Component]
    learners: dict[str, Component]
    portfolio: list[dict[str, Any]]  # The trials to start with.
    grid: bool
    features: dict[str, Component]  # By source. In a study, only those that suit its table.

    def options(self, role: str) -> dict[str, Component]:
        return self.resamplers if role == "resampler" else self.learners

    def components(self) -> list[Component]:
        return [
            *self.features.values(),
            self.prepare,
            *self.resamplers.values(),
            *self.learners.values(),
        ]

    def written(self) -> dict[str, Any]:
        """The whole space, with nothing left to inherit, in the form that `load_space` reads."""
        features = {name: part.written() for name, part in self.features.items()}
        sections = {"images": features.pop("image", None), "features": features}
        return {
            "grid": self.grid,
            **{name: section for name, section in sections.items() if section},
            "prepare": self.prepare.written(),
            "resamplers": {name: part.written() for name, part in self.resamplers.items()},
            "learners": {name: part.written() for name, part in self.learners.items()},
            "portfolio": self.portfolio,
        }


def shipped_spaces() -> dict[str, Path]:
    folder = Path(str(resources.files("rarefind_spaces")))
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def load_space(source: str | Mapping[str, Any]) -> Space:
    """Read a space from a shipped name, a YAML file or a mapping."""
    written = _inherited(source, Path(), ())
    if not written["learners"]:
        raise InputError("The space has no `learners`. Name some, or add `extends: default`.")
    portfolio = written.get("portfolio") or []
    if not isinstance(portfolio, list) or not all(isinstance(row, Mapping) for row in portfolio):
        raise InputError("`portfolio` must be a list of entries such as {learner: xgboost}.")
    return Space(
        prepare=_component("prepare", written["prepare"]),
        features={k: _component(k, v) for k, v in written["features"].items() if v},
        resamplers={
            k: _component(k, v) for k, v in (written["resamplers"] or {"none": {}}).items()
        },
        learners={k: _component(k, v) for k, v in written["learners"].items()},
        portfolio=[dict(entry) for entry in portfolio],
        grid=bool(yes_or_no(written.get("grid"))),
    )


def _inherited(source: Any, folder: Path, chain: tuple[Path, ...]) -> dict[str, Any]:
    if not isinstance(source, Mapping):
        file = _space_file(str(source), folder)
        if file in chain:
            raise InputError(f"The space {file} extends itself.")
        return _inherited(read_yaml(file), file.parent, (*chain, file))
    for key in source.keys() - set(_KEYS):
        raise unknown("key in the space:", key, _KEYS)
    base = _inherited(source["extends"], folder, chain) if source.get("extends") else {}
    merged = base | dict(source)
    merged["prepare"] = base.get("prepare", {}) | _mapping("prepare", source.get("prepare"))
    merged["features"] = dict(base.get("features", {}))
    # Images have a section of their own, as the one source that most of a space is chosen for.
    given = {"image": source.get("images")} | _mapping("features", source.get("features"))
    for name, spec in given.items():
        switch = None if isinstance(spec, Mapping) else yes_or_no(spec)
        own = _mapping(name, spec) if switch is None else {"use": switch}
        merged["features"][name] = merged["features"].get(name, {}) | own
    for section in ("resamplers", "learners"):
        merged[section] = _merged(section, base.get(section, {}), source.get(section))
    if "portfolio" not in source:
        merged["portfolio"] = list(_adapted(base.get("portfolio") or [], merged))
    return merged


def _adapted(portfolio: list[Any], space: Mapping[str, Any]) -> Iterator[Any]:
    """The inherited starting trials, without the learners and resamplers that were removed."""
    for entry in portfolio:
        if isinstance(entry, Mapping) and entry.get("learner") in space["learners"]:
            kept = entry.get("resampler") in space["resamplers"]
            yield {k: v for k, v in entry.items() if kept or not k.startswith("resampler")}


def _merged(section: str, base: dict[str, Any], own: Any) -> dict[str, Any]:
    """A mapping changes or adds entries, and `false` removes one. A list keeps only its names."""
    if isinstance(own, str | list | tuple):
        entries = [own] if isinstance(own, str) else own
        own = {}
        for entry in entries:
            own |= entry if isinstance(entry, Mapping) else {str(entry or "none"): None}
        base = {name: spec for name, spec in base.items() if name in own}
    merged = dict(base)
    for name, spec in _mapping(section, own).items():
        if yes_or_no(spec) is False:
            if merged.pop(name, None) is None:
                raise unknown(section[:-1], name, base)
        else:
            merged[name] = merged.get(name, {}) | _mapping(name, None if yes_or_no(spec) else spec)
    return merged


def _mapping(name: str, value: Any) -> dict[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise InputError(f"`{name}` in the space must hold `key: value` lines, not {value!r}.")
    return {str(key): item for key, item in (value or {}).items()}


def _space_file(name: str, folder: Path) -> Path:
    if name in (shipped := shipped_spaces()):
        return shipped[name]
    file = folder / Path(name).expanduser()
    if not file.suffix and not file.is_file():
        raise unknown("space", name, shipped)
    return file.resolve()


def _component(name: str, written: Mapping[str, Any]) -> Component:
    parameters = {
        key: parse_parameter(f"{name}.{key}", spec)
        for key, spec in written.items()
        if key != "import"
    }
    free = {key: parameter for key, parameter in parameters.items() if not parameter.when}
    for key, parameter in parameters.items():
        for parent in parameter.when.keys() - free.keys():
            raise unknown(f"unconditional parameter in `when` of {name}.{key}:", parent, free)
    plugin = written.get("import") or (name if is_import_path(name) else None)
    # Conditions come last, so that what they depend on has a value by then.
    return Component(
        free | parameters, path_of(plugin) if callable(plugin) else plugin and str(plugin)
    )


def own_layers(source: Any, folder: Path = Path()) -> dict[str, Any] | None:
    """What a user wrote on top of a shipped space, which later releases may change. Else None."""
    if not isinstance(source, Mapping):
        if source in shipped_spaces():
            return {"shipped": source}
        return own_layers(read_yaml(file := _space_file(str(source), folder)), file.parent)
    base = source.get("extends") and own_layers(source["extends"], folder)
    return {**source, "description": None, "extends": base} if base else None
