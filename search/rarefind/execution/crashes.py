"""Remember which task was running in this process when it died, so that a resume can skip it."""

from collections import Counter
from pathlib import Path

from rarefind.files import read_json, write_json


class CrashRecord:
    """Its file lists the tasks that never returned, counting the one that is running now."""

    def __init__(self, file: Path) -> None:
        self._file = file
        try:
            self._earlier: Counter[str] = Counter(read_json(file, []))
        except ValueError:  # It is not synced, so a power cut may leave it empty.
            self._earlier = Counter()

    def count(self, name: str) -> int:
        return self._earlier[name]

    def starting(self, name: str) -> None:
        write_json(self._file, [*self._earlier.elements(), name], durable=False)

    def survived(self) -> None:
        if self._earlier:
            write_json(self._file, list(self._earlier.elements()), durable=False)
        else:
            self._file.unlink(missing_ok=True)
