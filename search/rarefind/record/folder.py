"""The layout of a study folder, and its lock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rarefind.errors import InputError
from rarefind.files import PARTIAL_SUFFIX, read_json
from rarefind.record.documents import Manifest, StudyResult

FORMAT = 4


class StudyFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = root = Path(path).expanduser().resolve()
        self.manifest_file = root / "study.json"  # Written last on creation.
        self.table_file = root / "table.npz"
        self.features_folder = root / "features"
        self.journal_file = root / "journal.log"
        self.log_file = root / "rarefind.log"
        self.devices_file = root / "devices.json"
        self.pending_file = root / "pending.json"
        self.crashes_file = root / "crashes.json"
        self.decisions_file = root / "decisions.json"
        self.model_file = root / "model.npz"
        self.outputs_file = root / "scores" / "model.npz"
        # With `max_latency`: the members that the model stands in for, and the times it chose by.
        self.ensemble_file = root / "scores" / "ensemble.npz"
        self.timings_file = root / "timings.json"
        self.result_file = root / "result.json"  # Written last on delivery.
        self.holdout_file = root / "holdout.parquet"
        self.report_file = root / "report.html"
        self.subgroups_file = root / "subgroups.json"
        self.evaluations_folder = root / "evaluations"
        self.mlflow_file = root / "mlflow.json"
        self.mlflow_lock_file = root / ".mlflow.lock"
        self._lock_file = root / ".lock"

    def scores_file(self, trial: int) -> Path:
        return self.path / "scores" / f"{trial}.npz"

    def with_outer(self) -> list[StudyFolder]:
        """The outer studies, if any, and then this one."""
        return [*map(self.outer, range(self.manifest()["settings"]["nested"] or 0)), self]

    def outer(self, fold: int) -> StudyFolder:
        """The study of one outer fold of nested cross-validation."""
        return StudyFolder(self.path / "nested" / str(fold + 1))

    def exists(self) -> bool:
        return self.manifest_file.is_file()

    def manifest(self) -> Manifest:
        if not self.exists():
            raise InputError(f"There is no study in {self.path}.")
        manifest = read_json(self.manifest_file)
        if manifest["format"] > FORMAT:
            raise InputError(f"{self.path} was written by a newer rarefind. Upgrade to open it.")
        return manifest

    def tracking_uri(self) -> str | None:
        """That of the last call, with any password hidden. None means the embedded store."""
        return self.manifest()["budget"].get("tracking_uri")

    def result(self) -> StudyResult | None:
        return read_json(self.result_file)

    def finished_result(self) -> StudyResult:
        self.manifest()
        if (result := self.result()) is None:
            raise InputError(
                f"The study in {self.path} has no model yet. Finish it with `rarefind resume`."
            )
        return result

    def require_usable(self) -> None:
        """Refuse to start a study among someone's files, which it might overwrite."""
        ours = {self._lock_file.name, self.table_file.name, self.journal_file.name, "nested"}
        if self.path.is_file():
            raise InputError(f"The study folder {self.path} is a file.")
        for entry in self.path.glob("*") if not self.exists() else ():
            if entry.name not in ours and not entry.name.endswith((PARTIAL_SUFFIX, ".DS_Store")):
                raise InputError(
                    f"{self.path} holds other files ({entry.name}) and no study. "
                    "Give --study a new or empty folder."
                )

    @contextmanager
    def driving(self) -> Iterator[None]:
        """Hold the lock that makes this process the study's only writer, until it ends or dies."""
        lock = FileLock(self._lock_file)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=1)  # `is_running` holds it for an instant.
        except Timeout:
            raise InputError(f"Another process is already running the study {self.path}.") from None
        except OSError as error:
            raise InputError(f"Cannot write to {self.path}: {error.strerror}.") from None
        try:
            yield
        finally:
            lock.release()

    def is_running(self) -> bool:
        try:
            with FileLock(self._lock_file, timeout=0.1):
                return False
        except Timeout:
            return True
        except OSError:  # A read-only copy.
            return False
