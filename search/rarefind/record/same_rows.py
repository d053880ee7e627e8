"""Whether two studies are of the same rows, though their columns or settings may differ."""

from rarefind.record.documents import Manifest

_MOST_COLUMNS = 400


def row_marks(manifest: Manifest) -> list[str]:
    """Short digests: that of the labels, and then those of the columns."""
    return [digest[:8] for digest in manifest["fingerprints"].values()][: _MOST_COLUMNS + 1]


def are_same_rows(first: list[str], second: list[str]) -> bool:
    """Labels alone do not tell: two tables that are sorted by class may have the same."""
    return first[0] == second[0] and not set(first[1:]).isdisjoint(second[1:])
