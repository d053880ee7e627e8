"""Decision rules: from probabilities to a class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarefind.arrays import Array
from rarefind.decision.truth import Costs


@dataclass(frozen=True)
class CutRule:
    """Two classes: flag a row when its margin reaches the cut.

    The margin is the positive class's probability or, with `costs`, the expected saving.
    """

    positive: int
    cut: float
    costs: Costs | None = None

    def margins(self, probabilities: Array, amounts: Array | None) -> Array:
        if self.costs is None:
            return probabilities[:, self.positive].astype(float)
        expected = self.costs.expected(probabilities, amounts)
        return expected[:, 1 - self.positive] - expected[:, self.positive]

    def decide(self, probabilities: Array, amounts: Array | None = None) -> Array:
        flagged = self.margins(probabilities, amounts) >= self.cut
        return np.where(flagged, self.positive, 1 - self.positive)


@dataclass(frozen=True)
class OffsetRule:
    """Many classes: the one whose utility plus offset is highest.

    The utility is the log probability; with `scales`, the probability times its class's scale; or
    with `costs`, minus the expected cost.
    """

    offsets: Array
    costs: Costs | None = None
    scales: Array | None = None

    def utilities(self, probabilities: Array, amounts: Array | None) -> Array:
        if self.scales is not None:
            return probabilities * self.scales
        if self.costs is None:
            return np.log(np.maximum(probabilities, 1e-30, dtype=float))
        return -self.costs.expected(probabilities, amounts)

    def decide(self, probabilities: Array, amounts: Array | None = None) -> Array:
        return (self.utilities(probabilities, amounts) + self.offsets).argmax(axis=1)


Rule = CutRule | OffsetRule


def rule_to_json(rule: Rule) -> dict[str, Any]:
    written: dict[str, Any] = (
        {"positive": rule.positive, "cut": rule.cut}
        if isinstance(rule, CutRule)
        else {"offsets": rule.offsets.tolist()}
    )
    if isinstance(rule, OffsetRule) and rule.scales is not None:
        written["scales"] = rule.scales.tolist()
    if rule.costs:
        parts = vars(rule.costs).items()
        written["costs"] = {name: part.tolist() for name, part in parts if part is not None}
    return written


def rule_from_json(written: dict[str, Any]) -> Rule:
    parts = {name: np.array(part) for name, part in written.get("costs", {}).items()}
    costs = Costs(**parts) if parts else None
    if "cut" in written:
        return CutRule(written["positive"], written["cut"], costs)
    scales = np.array(written["scales"]) if "scales" in written else None
    return OffsetRule(np.array(written["offsets"]), costs, scales)
