"""Choose a study's experiment, so that scores on different data never share a table."""

from mlflow.entities import Experiment

from rarefind.record.documents import Manifest
from rarefind.record.same_rows import are_same_rows, row_marks
from rarefind.tracking.run_data import FINGERPRINT_TAG, NOTE_TAG, ROLE_TAG, as_markdown
from rarefind.tracking.store import Store

_ROWS_TAG = "rarefind.rows"


def experiment_for(store: Store, manifest: Manifest) -> str:
    """The one asked for, or else the data's name, with a digest where other data has that name."""
    if chosen := manifest["budget"].get("experiment"):
        return store.experiment_id(chosen)
    name, marks = manifest["name"], row_marks(manifest)
    origin = manifest["settings"]["data"] or "a table in memory"
    about = f"{manifest['data']['rows']:,} rows, first read from {origin}"
    tags = {_ROWS_TAG: " ".join(marks), NOTE_TAG: as_markdown([about])}
    for candidate in (name, f"{name} ({marks[0][:6]})"):
        if _is_for(store, found := store.experiment(candidate, tags), manifest):
            return found.experiment_id
    return store.experiment(f"{name} ({manifest['fingerprint']})", tags).experiment_id


def _is_for(store: Store, experiment: Experiment, manifest: Manifest) -> bool:
    if marks := experiment.tags.get(_ROWS_TAG):
        return are_same_rows(marks.split(), row_marks(manifest))
    # It was made by hand, or by a release that went by the name alone.
    studies = store.client.search_runs([experiment.experiment_id], f"tags.`{ROLE_TAG}` = 'study'")
    known = {run.data.tags.get(FINGERPRINT_TAG) for run in studies} - {None}
    return not known or manifest["fingerprint"] in known
