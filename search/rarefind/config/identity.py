"""What makes two studies the same one, and the folder name that follows from it."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rarefind.config import plugins
from rarefind.config.settings import RUNS_FOLDER, CallSettings, ReadSettings, Settings, Trait
from rarefind.config.space import load_space, own_layers, shipped_spaces

# Stored identities and folder names hold these settings even at their defaults, so this set can
# never change. Any other setting counts only when it is not at its default, which is why a new
# setting leaves stored studies alone.
_ALWAYS_WRITTEN = {
    *("positive", "drop", "keep", "categorical", "weight", "group", "time_column"),
    *("holdout", "folds", "repeats", "duplicates", "nested"),
    *("metric", "min_precision", "min_recall", "max_fpr", "alert_budget", "confidence"),
    *("costs", "rule", "cost_column", "space", "seed", "pruning"),
}


def identity_of(settings: Settings, metric: str, weights: Mapping[str, str]) -> dict[str, Any]:
    """The settings that a resumed study must share with the stored one, as JSON values.

    `metric` is the one in effect, and `weights` the digest of each backbone's weights.
    """
    # How much a call spends is no part of it. Nor is how a file is read: its rows are compared.
    incidental = {*CallSettings.model_fields, *ReadSettings.model_fields}
    incidental.update(settings.having(Trait.NOT_IDENTITY))
    changed = settings.model_dump(exclude=incidental, exclude_defaults=True)
    identity = settings.model_dump(include={*_ALWAYS_WRITTEN, *changed}) | {"metric": metric}
    space = settings.space
    if not (isinstance(space, str) and space in shipped_spaces()):
        identity["space"] = own_layers(space) or load_space(space).written()
    if weights:
        identity["weights"] = dict(weights)
    return json.loads(json.dumps(identity, default=_as_json))


def default_folder(name: str, identity: Mapping[str, Any], fingerprints: Mapping[str, str]) -> Path:
    """Where a study goes without `study`: the same data and settings find the same folder."""
    content = json.dumps([identity, fingerprints], sort_keys=True)
    digest = hashlib.sha256(content.encode()).hexdigest()[:6]
    return Path(RUNS_FOLDER) / re.sub(r"[^\w+-]", "_", f"{name}-{digest}")


def differences(before: Any, after: Any, name: str = "") -> Iterator[str]:
    """A phrase for each way in which two identities differ."""
    if name.startswith("space.") and isinstance(before or after, dict):
        before, after = before or {}, after or {}
    is_limit = name in Settings.having(Trait.LIMIT)
    if isinstance(before, dict) and isinstance(after, dict) and not is_limit:
        for key in before | after:
            yield from differences(before.get(key), after.get(key), f"{name}.{key}".lstrip("."))
    elif before != after:
        yield f"`{name}` was {_shown(before)} and is now {_shown(after)}"


def _shown(value: Any) -> str:
    if isinstance(value, dict) and set(value) == {""}:  # One floor for every rare class.
        value = value[""]
    return "not set" if value in (None, [], {}) else f"{value!r:.60}"


def _as_json(value: Any) -> Any:
    """A space in Python may hold classes, ranges and NumPy's numbers."""
    if callable(value):
        return plugins.path_of(value)
    return value.tolist() if hasattr(value, "tolist") else list(value)
