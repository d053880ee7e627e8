"""A comparison as one MLflow run, with its table and ranks as metrics and its page attached."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rarefind.files import read_json
from rarefind.tracking.page_run import log_page
from rarefind.tracking.run_data import unique_names
from rarefind.tracking.store import Store


def log_comparison(store: Store, folder: Path) -> dict[str, str]:
    files = [folder / f"comparison.{suffix}" for suffix in ("json", "html", "csv")]
    comparison = read_json(files[0])
    return log_page(
        store,
        store.experiment_id("comparisons"),
        files,
        role="comparison",
        name=folder.name,
        metrics=dict(_metrics(comparison)),
        params={key: comparison[key] for key in ("metric", "basis", "sets")},
    )


def _metrics(comparison: dict[str, Any]) -> Iterator[tuple[str, float]]:
    yield from ((f"friedman_{name}", v) for name, v in (comparison["friedman"] or {}).items())
    if comparison["critical_difference"]:
        yield "critical_difference", comparison["critical_difference"]
    means, scores = comparison["means"], comparison["scores"]
    for method_key, method in zip(unique_names(means), means, strict=True):
        yield f"mean_rank.{method_key}", comparison["mean_ranks"][method]
        yield f"mean.{method_key}", means[method]
        for data_key, data in zip(unique_names(scores), scores, strict=True):
            cell = f"{data_key}.{method_key}"
            if (score := scores[data][method]) is not None:
                yield f"score.{cell}", score
            if ends := comparison["intervals"].get(data, {}).get(method):
                yield from ((f"score.{cell}.{end}", ends[end]) for end in ("low", "high"))
            if gap := comparison["differences"].get(data, {}).get(method):
                yield f"minus_best.{cell}", gap["value"]
                yield from ((f"minus_best.{cell}.{end}", gap[end]) for end in ("low", "high"))
