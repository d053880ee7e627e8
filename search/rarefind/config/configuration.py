"""One trial's configuration. It is flat only in the journal, in Optuna and in MLflow."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

# Values of parameters by name: numbers, text, booleans, None, or lists and mappings of those.
type Options = Mapping[str, Any]
# A whole trial: `resampler`, `learner`, and keys such as `learner.max_depth` and `prepare.scale`.
type Params = dict[str, Any]

ROLES = ("resampler", "learner")
ROWS, COLUMNS = "prepare.sample", "prepare.columns"
USE = "use"  # The parameter of a feature source that a trial can do without.


@dataclass(frozen=True)
class Choice:
    """A resampler or a learner."""

    name: str
    options: Options = field(default_factory=dict)


@dataclass(frozen=True)
class Fidelity:
    """How much of the table a trial sees. Both 0 and None mean all of it; None is not recorded."""

    rows: int | None = None  # The most of each class.
    columns: int | None = None


@dataclass(frozen=True, eq=False)
class Config:
    resampler: Choice
    learner: Choice
    prepare: Options = field(default_factory=dict)
    features: Mapping[str, Options] = field(default_factory=dict)  # By feature source.
    fidelity: Fidelity = Fidelity()

    @classmethod
    def of(cls, params: Options) -> Config:
        parts: dict[str, dict[str, Any]] = {}
        for key, value in params.items():
            if key not in (*ROLES, ROWS, COLUMNS):
                part, _, name = key.partition(".")
                parts.setdefault(part, {})[name] = value
        resampler, learner = (Choice(params[role], parts.pop(role, {})) for role in ROLES)
        prepare = parts.pop("prepare", {})
        fidelity = Fidelity(params.get(ROWS), params.get(COLUMNS))
        return cls(resampler, learner, prepare, parts, fidelity)

    @cached_property
    def params(self) -> Params:
        params: Params = {"resampler": self.resampler.name, "learner": self.learner.name}
        parts = {
            **self.features,
            "prepare": self.prepare,
            "resampler": self.resampler.options,
            "learner": self.learner.options,
        }
        for part, options in parts.items():
            params |= {f"{part}.{name}": value for name, value in options.items()}
        fidelity = {ROWS: self.fidelity.rows, COLUMNS: self.fidelity.columns}
        return params | {key: value for key, value in fidelity.items() if value is not None}

    @cached_property
    def used_features(self) -> dict[str, Options]:
        """Those of the sources that are not switched off."""
        return {name: own for name, own in self.features.items() if own.get(USE, True)}

    @cached_property
    def key(self) -> str:
        return key_of(self.params)

    @cached_property
    def preparation_key(self) -> str:
        """The same for trials whose folds are the same before resampling."""
        return key_of(self.features, self.prepare, vars(self.fidelity))

    @cached_property
    def training_key(self) -> str:
        """The same for trials whose learners are fitted on the same rows."""
        return self.preparation_key + key_of(vars(self.resampler))

    @property
    def title(self) -> str:
        resampler, learner = self.resampler.name, self.learner.name
        return learner if resampler == "none" else f"{resampler} + {learner}"

    def with_rows(self, rows: int) -> Config:
        return replace(self, fidelity=replace(self.fidelity, rows=rows))

    def with_columns(self, columns: int | None) -> Config:
        return replace(self, fidelity=replace(self.fidelity, columns=columns))

    def with_features(self, source: str, options: Options) -> Config:
        return replace(self, features={**self.features, source: options})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)


def key_of(*values: object) -> str:
    return json.dumps(values, sort_keys=True)
