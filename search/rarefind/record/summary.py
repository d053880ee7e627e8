"""The state of a study as one JSON object: what `--json` prints."""

import shlex
from collections import Counter
from typing import Any, Final

from rarefind.config.settings import NO_LATENCY
from rarefind.files import read_json
from rarefind.record.device_file import device_notes, devices_used
from rarefind.record.documents import Interval, Manifest, StudyResult
from rarefind.record.folder import StudyFolder
from rarefind.record.headway import headway_of
from rarefind.record.journal import Journal
from rarefind.record.trial import STATES, Trial, best_of

_FROM_THE_RESULT: Final = ("holdout", "classes", "nested", "limits", "verdict", "model")
_MLFLOW_KEYS = ("tracking_uri", "experiment_id", "run_id", "model_uri")


def is_finished(manifest: Manifest, result: StudyResult | None, trials: int) -> bool:
    """Whether the last call got as far as delivering a model."""
    if result is None or result["trials"] != trials:
        return False
    then, now = ({"max_latency": NO_LATENCY} | each["budget"] for each in (result, manifest))
    return all(then[key] == now[key] for key in ("trials", "time", "ensemble", "max_latency"))


def summarise(folder: StudyFolder) -> dict[str, Any]:
    folder.manifest()
    running = folder.is_running()
    pending = read_json(folder.pending_file, []) if running else []
    trials = Journal(folder.journal_file).trials()
    summary = summary_of(folder, trials, folder.result())
    if running:
        unfinished = {entry["proposal"] for entry in pending} - {trial.proposal for trial in trials}
        summary["state"], summary["trials"]["running"] = "running", len(unfinished)
    return summary


def summary_of(
    folder: StudyFolder, trials: list[Trial], result: StudyResult | None
) -> dict[str, Any]:
    manifest, states = folder.manifest(), Counter(trial.state for trial in trials)
    best = best_of(trials, manifest["sign"])
    return {
        "study": str(folder.path),
        "state": "finished" if is_finished(manifest, result, len(trials)) else "stopped",
        "metric": manifest["metric"],
        "data": manifest["data"],
        "trials": {state: states[state] for state in STATES} | {"running": 0},
        "best": best and {"trial": best.number, "cv": best.value, "params": best.params},
        "headway": None if manifest["space"].get("grid") else headway_of(trials),
        **{key: result and result[key] for key in _FROM_THE_RESULT},
        "estimate": result and _estimate_in_force(result),
        "confusion": result and result["confusion"],
        "new_ids": result and result.get("new_ids"),
        "latency": result and result.get("latency"),
        "given_up": result and result.get("given_up"),
        "weight": manifest["settings"].get("weight"),
        "features": result and result.get("features"),
        "images": result and result.get("images"),
        "earlier_rules": max(len(read_json(folder.decisions_file, [])) - 1, 0),
        "model_file": result and str(folder.model_file),
        "report": result and str(folder.report_file),
        "warnings": manifest["warnings"],
        "devices": devices_used(folder),
        "notes": [*(_notes(result) if result else []), *device_notes(folder)],
        "mlflow": dict.fromkeys(_MLFLOW_KEYS) | read_json(folder.mlflow_file, {}),
    }


def _notes(result: StudyResult) -> list[str]:
    if not (found := result.get("new_ids")) or not found["leads"]:
        return result["notes"]
    word = shlex.quote(found["column"])
    return [
        *result["notes"],
        f"{found['column']!r} repeats as an id does, and the model does worse on new ones. If they "
        f"will be new, run again with --group {word}; if they will recur, with --keep {word}.",
    ]


def _estimate_in_force(result: StudyResult) -> Interval | None:
    model = result["model"]
    is_as_searched = model.get("own_rule", True) and not result.get("given_up")
    return result["estimate"] if is_as_searched else model["on_folds"]
