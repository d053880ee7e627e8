"""An evaluation as one MLflow run, in its study's experiment, with its page attached."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from rarefind.decision.intervals import Interval
from rarefind.files import read_json
from rarefind.monitoring.evaluation import Evaluation
from rarefind.record.folder import StudyFolder
from rarefind.tracking.experiments import experiment_for
from rarefind.tracking.page_run import log_page
from rarefind.tracking.run_data import owner_tags, safe_name, unique_names
from rarefind.tracking.store import Store

_MOST_COLUMNS = 50


def log_evaluation(store: Store, folder: Path) -> dict[str, str]:
    files = [folder / "evaluation.json", folder / "evaluation.html"]
    found: Evaluation = read_json(files[0])
    study = StudyFolder(found["study"])
    manifest = study.manifest()
    params = {"evaluation.data": found["data"], "evaluation.revision": found["revision"]}
    if found["rival"]:
        params["evaluation.against"] = found["rival"]["study"]
    return log_page(
        store,
        experiment_for(store, manifest),
        files,
        role="evaluation",
        name=f"{study.path.name} on {found['data']}"[:200],
        metrics=dict(_metrics(found)),
        params=params,
        tags=owner_tags(manifest, study.path.name),
    )


def _metrics(found: Evaluation) -> Iterator[tuple[str, float]]:
    yield "rows", found["rows"]
    yield "rows_trained_on", found["trained_on"]
    yield "alert_rate", found["alert_rate"]["now"]["value"]
    yield "columns_moved", len(found["drift"])
    yield from _with_ends("evaluation", found["scores"] or {})
    yield from _with_ends("against", found["against"] or {})
    if found["limits"]:
        yield "limits_broken", sum(limit["status"] == "broken" for limit in found["limits"])
    if check := (found["calibration"] or {}).get(found["positive"] or ""):
        fits = {"slope": check["slope"], "intercept": check["intercept"]}
        yield from _with_ends("calibration", {name: fit for name, fit in fits.items() if fit})
    columns = found["columns"][:_MOST_COLUMNS]
    for name, column in zip(unique_names(c["column"] for c in columns), columns, strict=True):
        yield f"psi.{name}", column["psi"]


def _with_ends(prefix: str, scores: Mapping[str, Interval]) -> Iterator[tuple[str, float]]:
    for metric, interval in scores.items():
        name = f"{prefix}_{safe_name(metric)}"
        yield name, interval["value"]
        yield f"{name}.low", interval["low"]
        yield f"{name}.high", interval["high"]
