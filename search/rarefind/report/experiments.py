"""What matched trials show, in plain words."""

from collections.abc import Mapping
from typing import Any

from rarefind.errors import listed
from rarefind.record.documents import FeatureEffect, Interval, Verdict
from rarefind.report.sentences import metric_name, number, under_own_rule

OUTCOMES = {
    "helped": "helped",
    "hurt": "did worse",
    "negligible": "made a difference too small to matter",
    "unclear": "made no clear difference",
}


def verdict(summary: dict[str, Any]) -> str:
    sentence = _verdict(summary["verdict"], summary["metric"], len(summary["classes"]))
    if summary["verdict"] and under_own_rule(summary):
        return f"Under the study's own rule, not the one in force: {sentence}"
    return sentence


def _verdict(found: Verdict | None, metric: str, classes: int) -> str:
    if not found:
        return (
            "No verdict on resampling: that needs two trials that differ in the resampler alone, "
            "one with it and one without."
        )
    resampled, plain = found["resampled"], found["plain"]
    name = metric_name(found.get("metric", metric), classes)
    opening = f"Resampling {OUTCOMES[found['outcome']]}"
    if "learner" in found:  # Older studies compared the best trials of any two learners.
        opening += f" for {found['learner']}, with all else the same"
        if found["by_limits"]:
            opening += " (judged by ranking, as a trial misses the limits)"
    picked = f", the best of {count}" if (count := found.get("resamplers", 1)) > 1 else ""
    return (
        f"{opening}: {name} {number(resampled['cv'])} with it ({resampled['title']}{picked}) "
        f"against {number(plain['cv'])} without ({plain['title']}), "
        f"a difference of {difference(found['difference'])}."
    )


def difference(gap: Interval) -> str:
    return f"{gap['value']:+z.3f} (95% interval {gap['low']:+z.3f} to {gap['high']:+z.3f})"


def features(effects: Mapping[str, FeatureEffect]) -> str:
    """The kinds that the model uses, the most helpful first."""
    used = sorted(
        (name for name, effect in effects.items() if effect["share"]),
        key=lambda name: -effects[name]["difference"]["value"],
    )
    parts = []
    for name in used:
        effect = effects[name]
        gain = f"{effect['difference']['value']:+z.3f} average precision"
        gain = gain if effect["outcome"] == "helped" else "no clear gain"
        origin = f" from {listed(effect['columns'], 3)}" if effect["columns"] else ""
        parts.append(f"{effect['kind']}{origin} ({gain})")
    tried = ", ".join(effect["kind"] for effect in effects.values())
    return "; ".join(parts) or f"the columns as they are (tried: {tried})"
