"""Find a study's run. Copies of a study share its id, and may have gone their own ways since."""

import time
from typing import NamedTuple

from rarefind.record.folder import StudyFolder
from rarefind.record.journal import Journal
from rarefind.tracking.children import ClientChildren, SqliteChildren, children_of
from rarefind.tracking.run_data import FOLDER_TAG, ROLE_TAG, STUDY_TAG, started
from rarefind.tracking.store import Store


class Parent(NamedTuple):
    run_id: str
    children: ClientChildren | SqliteChildren
    written: set[int]


def open_parent(
    store: Store, experiment: str, folder: StudyFolder, journal: Journal, name: str
) -> Parent:
    """The run whose trials are all this folder's, set RUNNING. Failing that, a new one."""
    client, study = store.client, folder.manifest()["id"]
    tags = {STUDY_TAG: study, ROLE_TAG: "study"}
    query = " and ".join(f"tags.`{key}` = '{value}'" for key, value in tags.items())
    starts = {trial.number: started(trial) for trial in journal.trials()}
    fitting, never_used = [], set()
    for run in client.search_runs([experiment], query):
        if not _belongs_to_a_copy(run.data.tags.get(FOLDER_TAG), folder, study):
            children = children_of(store, experiment, run.info.run_id)
            if (written := children.written()).items() <= starts.items():
                fitting.append(Parent(run.info.run_id, children, set(written)))
            if not run.data.params and not written:
                never_used.add(run.info.run_id)
    if fitting:
        parent = max(fitting, key=lambda p: (len(p.written), p.run_id not in never_used))
        for twin in never_used - {parent.run_id}:
            store.discard(twin)
        client.update_run(parent.run_id, "RUNNING")
        return parent
    start = starts.get(0, int(time.time() * 1000)) - 1
    created = client.create_run(experiment, start, tags | {FOLDER_TAG: str(folder.path)}, name)
    return Parent(created.info.run_id, children_of(store, experiment, created.info.run_id), set())


def _belongs_to_a_copy(place: str | None, folder: StudyFolder, study: str) -> bool:
    if place is None or (other := StudyFolder(place)).path == folder.path:
        return False
    try:
        return other.exists() and other.manifest()["id"] == study
    except OSError:
        return False
