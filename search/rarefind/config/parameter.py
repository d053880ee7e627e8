"""One searchable parameter: a fixed value, a list of choices or a range."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeGuard

from rarefind.config.yes_no import yes_or_no
from rarefind.errors import InputError, unknown

_KEYS = ("low", "high", "log", "step", "choices", "value", "when")


@dataclass(frozen=True)
class Parameter:
    choices: tuple[Any, ...] = ()  # Empty for a range. One choice is a fixed value.
    low: Any = None
    high: Any = None
    log: bool = False
    step: Any = None
    when: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def is_integer(self) -> bool:
        return all(isinstance(end, int) for end in (self.low, self.high, self.step or 1))

    @property
    def count(self) -> float:
        """How many values there are: infinite for a continuous range."""
        if self.choices:
            return len(self.choices)
        if not self.step and not self.is_integer:
            return math.inf
        return math.floor((self.high - self.low) / (self.step or 1) + 1e-9) + 1

    def values(self) -> list[Any]:
        return list(self.choices) or [self._stepped(i) for i in range(int(self.count))]

    def extremes(self) -> list[Any]:
        """All choices, or both ends of a range."""
        return list(self.choices) or [self.nearest(end) for end in (self.low, self.high)]

    def applies(self, siblings: Mapping[str, Any]) -> bool:
        return all(key in siblings and siblings[key] in ok for key, ok in self.when.items())

    def middle(self) -> Any:
        if self.choices:
            numeric = all(map(_is_number, self.choices))
            return self.choices[(len(self.choices) - 1) // 2 if numeric else 0]
        centre = math.sqrt(self.low * self.high) if self.log else (self.low + self.high) / 2
        return self.nearest(centre)

    def nearest(self, value: Any) -> Any:
        if value in self.choices:
            return self.choices[self.choices.index(value)]
        numbers = [choice for choice in self.choices if _is_number(choice)]
        if not _is_number(value) or (self.choices and not numbers):
            return self.middle()
        if numbers:
            return min(numbers, key=lambda choice: abs(choice - value))
        value = min(max(value, self.low), self.high)
        if math.isinf(self.count):
            return float(value)
        return self._stepped(min(round((value - self.low) / (self.step or 1)), int(self.count) - 1))

    def within(self, low: float, high: float) -> Parameter:
        """The part of this parameter between two bounds, or else the value closest to them."""
        closest = Parameter((self.nearest(high if high < math.inf else low),), when=self.when)
        if math.isinf(self.count):
            low, high = float(max(low, self.low)), float(min(high, self.high))
            return replace(self, low=low, high=high) if low < high else closest
        kept = [value for value in self.values() if not _is_number(value) or low <= value <= high]
        if not kept:
            return closest
        if self.choices or len(kept) == 1:
            return Parameter(tuple(kept), when=self.when)
        return replace(self, low=kept[0], high=kept[-1])

    def written(self) -> Any:
        """The form that `parse_parameter` reads."""
        spec = {"choices": list(self.choices), "log": self.log, "step": self.step}
        ends = {} if self.choices else {"low": self.low, "high": self.high}
        spec = ends | {key: value for key, value in (spec | {"when": self.when}).items() if value}
        if set(spec) != {"choices"}:
            return spec
        plain = len(self.choices) == 1 and not isinstance(self.choices[0], list | dict)
        return self.choices[0] if plain else spec["choices"]

    def _stepped(self, index: int) -> Any:
        return round(self.low + index * (self.step or 1), 12)


def parse_parameter(name: str, spec: Any) -> Parameter:
    if not isinstance(spec, Mapping):
        spec = {"choices": spec} if isinstance(spec, list | tuple | range) else {"value": spec}
    for key in spec.keys() - set(_KEYS):
        raise unknown(f"key in {name}:", key, _KEYS)
    if not isinstance(conditions := spec.get("when", {}), Mapping):
        raise InputError(f"`when` in {name} must look like {{kernel: rbf}}.")
    when = {
        key: list(ok) if isinstance(ok, list | tuple) else [ok] for key, ok in conditions.items()
    }
    form = spec.keys() - {"when"}
    if form == {"value"}:
        return Parameter((_plain(name, spec["value"]),), when=when)
    if (
        form == {"choices"}
        and isinstance(spec["choices"], list | tuple | range)
        and spec["choices"]
    ):
        choices = [_plain(name, choice) for choice in spec["choices"]]
        return Parameter(tuple({repr(choice): choice for choice in choices}.values()), when=when)
    low, high, step = spec.get("low"), spec.get("high"), spec.get("step")
    log = bool(yes_or_no(spec.get("log")))
    if form & {"value", "choices"} or not (_is_number(low) and _is_number(high)):
        raise InputError(f"{name} needs one value, a list of choices, or numbers `low` and `high`.")
    if low > high:
        raise InputError(f"{name} has `low` ({low}) above `high` ({high}).")
    if step is not None and (log or not _is_number(step) or step <= 0):
        raise InputError(f"`step` in {name} must be above 0, and cannot be used with `log`.")
    if log and low <= 0:
        raise InputError(f"{name} has `log`, so `low` must be above 0.")
    if low == high:
        return Parameter((low,), when=when)
    return Parameter(low=low, high=high, log=log, step=step, when=when)


def _is_number(value: Any) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _plain(name: str, value: Any) -> Any:
    """The value as JSON holds it, so that a resumed study sees exactly the same."""
    if isinstance(value, list | tuple):
        return [_plain(name, item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _plain(name, item) for key, item in value.items()}
    value = value.item() if hasattr(value, "item") else value
    if value is not None and not isinstance(value, str | int | float):
        raise InputError(f"{name} holds {value!r}. Use numbers, text, booleans, null or lists.")
    return value
